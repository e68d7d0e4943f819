"""How often each term occurs in each document. Counted once, before any split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, new_coder
from swarm_ray.errors import InputError
from swarm_ray.features.analyzer import Analyzer

PACKED_BITS = 63


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Every term of a corpus, in alphabetical order.

    A term is one integer whose digits, in base `len(stems)`, are its stems. Most terms occur once
    and are never spelled out.
    """

    analyzer: Analyzer
    stems: np.ndarray  # sorted strings; the first is empty, and pads short terms
    readable: dict[str, str]  # the word that a stem came from most often, if not the stem itself
    keys: np.ndarray  # sorted

    def spell(self, columns: np.ndarray) -> list[str]:
        first, *rest = np.unravel_index(self.keys[columns], self._shape)
        terms = self.stems[first]
        for digits in rest:
            longer = np.flatnonzero(digits)
            terms[longer] += " " + self.stems[digits[longer]]
        return terms.tolist()

    def find(self, terms: Sequence[str]) -> np.ndarray:
        """The column of each term, or -1."""
        length = self.analyzer.ngrams
        padded = chain.from_iterable((term.split(" ") + [""] * length)[:length] for term in terms)
        digits = np.array([self._digits.get(stem, -1) for stem in padded], np.int64)
        digits = digits.reshape(-1, length).T
        keys = np.ravel_multi_index(tuple(digits), self._shape, mode="clip")
        columns = np.searchsorted(self.keys, keys)
        present = (digits >= 0).all(axis=0) & (np.append(self.keys, -1)[columns] == keys)
        return np.where(present, columns, -1)

    @property
    def _shape(self) -> tuple[int, ...]:
        return (len(self.stems),) * self.analyzer.ngrams

    @cached_property
    def _digits(self) -> dict[str, int]:
        return {stem: digit for digit, stem in enumerate(self.stems.tolist())}


@dataclass(frozen=True, eq=False)
class TermCounts:
    lexicon: Lexicon
    counts: Any  # CSR, documents by the lexicon's terms

    def take(self, rows: np.ndarray) -> "TermCounts":
        return TermCounts(self.lexicon, self.counts[rows])


def count_terms(texts: Cells, analyzer: Analyzer) -> TermCounts:
    """Each distinct text, each distinct run of non-spaces and each word is analysed only once."""
    texts = texts.compact()
    words, word_ids, lengths = _read_words(texts.values, analyzer)
    stems, readable, stem_of_word = _stem(words, np.bincount(word_ids), analyzer)
    if len(stems) ** analyzer.ngrams >= 2**63:
        raise InputError(
            f"{len(stems):,} different words are too many for runs of three; set terms.ngrams=2"
        )
    keys, owners = _occurrences(stem_of_word[word_ids], lengths, len(stems), analyzer.ngrams)
    keys, counts = _tally(keys, owners, len(lengths))
    in_order = len(texts.codes) == len(lengths) and (np.diff(texts.codes) == 1).all()
    lexicon = Lexicon(analyzer, stems, readable, keys)
    return TermCounts(lexicon, counts if in_order else counts[texts.codes])


def _occurrences(
    digits: np.ndarray, lengths: np.ndarray, base: int, ngrams: int
) -> tuple[np.ndarray, np.ndarray]:
    """For every run of up to `ngrams` stems within a text, its key and its text."""
    texts = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    key = digits * base ** (ngrams - 1)
    keys, owners = [key], [texts]
    for extra in range(1, ngrams):
        key = key[:-1] + digits[extra:] * base ** (ngrams - 1 - extra)
        inside = texts[:-extra] == texts[extra:]
        keys.append(key[inside])
        owners.append(texts[extra:][inside])
    return np.concatenate(keys), np.concatenate(owners)


def _tally(keys: np.ndarray, owners: np.ndarray, n_texts: int) -> tuple[np.ndarray, Any]:
    """The distinct keys, and a CSR matrix of each text's counts. Overwrites `keys`."""
    from scipy.sparse import csc_matrix

    bits = n_texts.bit_length()
    if int(keys.max(initial=0)) >> (PACKED_BITS - bits):
        distinct, ranks = np.unique(keys, return_inverse=True)
        return distinct, _tally(ranks, owners, n_texts)[1]
    # Key and text in one integer: sorting values is many times faster than sorting indices.
    keys <<= bits
    keys |= owners
    keys.sort()
    starts = _run_starts(keys)
    counts = np.diff(starts).astype(np.int32)
    keys = keys[starts[:-1]]
    owners = (keys & (2**bits - 1)).astype(np.int32)
    keys >>= bits
    starts = _run_starts(keys)
    by_term = csc_matrix((counts, owners, starts), shape=(n_texts, len(starts) - 1))
    return keys[starts[:-1]], by_term.tocsr()


def _run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and then the end."""
    changes = np.ones(len(values) + 1, bool)
    changes[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(changes)


def _read_words(texts: list[str], analyzer: Analyzer) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct words; all texts as one run of their numbers; and each text's length in it."""
    run_coder, run_counts = new_coder(), [0]

    def split(text: str) -> list[str]:
        runs = text.split()
        run_counts.append(len(runs))
        return runs

    runs = np.fromiter(map(run_coder.__getitem__, chain.from_iterable(map(split, texts))), np.int32)
    stop_words = frozenset(analyzer.stop_words)
    tokens = [
        [word for word in analyzer.tokens(run) if word not in stop_words] for run in run_coder
    ]
    words = Cells.of(chain.from_iterable(tokens))
    sizes = np.fromiter(map(len, tokens), np.int64, len(tokens))
    ends = np.concatenate([[0], np.cumsum(sizes[runs])])
    shifts = np.repeat(np.cumsum(sizes)[runs] - ends[1:], sizes[runs])
    word_ids = words.codes[np.arange(ends[-1]) + shifts]
    return words.values, word_ids, np.diff(ends[np.cumsum(run_counts)])


def _stem(
    words: list[str], uses: np.ndarray, analyzer: Analyzer
) -> tuple[np.ndarray, dict[str, str], np.ndarray]:
    """The sorted stems, a readable word for each, and each word's stem."""
    stem_of = analyzer.stems(words)
    commonest = {stem_of[word]: words[word] for word in np.argsort(uses, kind="stable").tolist()}
    stems = ["", *sorted(commonest)]
    digit = {stem: place for place, stem in enumerate(stems)}
    return (
        np.array(stems, dtype=object),
        {stem: word for stem, word in commonest.items() if word != stem},
        np.array([digit[stem] for stem in stem_of], dtype=np.int64),
    )
