"""What a value's words say of the target: the score of a ridge model on their tf-idf weights.

It serves sentences, and also titles, addresses and lists such as `Action|Horror`.
"""

from itertools import chain, count
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.data.cells import Cells
from swarm_ray.features.analyzer import UNSPACED_SCRIPTS, Analyzer
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Component, Fitted, numbered
from swarm_ray.features.blocks.cross_fitting import LIKELY, CrossFitting, Totals
from swarm_ray.features.columns import LEAST_ROWS, MAX_LEVELS, is_missing, lowered_spellings
from swarm_ray.features.counts import TermCounts, count_terms

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

# Single words and pairs, as they are written. A lone digit counts, as in "2 bedrooms".
WORDS = Analyzer(language="none", stop_words=(), stem=False, ngrams=2, shortest=1)
# The same words for RE2, which cannot subtract classes: what is no space, sign or control code.
_ONNX_WORD = rf"[{UNSPACED_SCRIPTS}]\pM*|(?:[^\pZ\pP\pS\pC{UNSPACED_SCRIPTS}]|_)+"
LEAST_SHARE = 0.1  # of the distinct values, that must have several words
LARGE_LEVEL = 30  # rows
MOST_TERMS = 50_000
PENALTIES = (0.3, 3.0)  # of which the one with the least error out of fold is taken
STEPS = 20  # of conjugate gradients


class WordScores(Component):
    kind: Literal["word scores"] = "word scores"
    terms: list[str]
    idf: list[float]
    slopes: list[list[float]]  # (outputs, terms)

    @classmethod
    def fit(cls, column: Column, target: CrossFitting) -> Fitted | None:
        cells = column.levels
        if not _has_words(cells) or (column.role != "text" and _means_suffice(cells)):
            return None
        counted = _terms_by_level(cells)
        n_rows = (counted.counts > 0).T @ cells.counts()
        common = np.sort(np.argsort(-n_rows, kind="stable")[:MOST_TERMS])
        common = common[n_rows[common] >= LEAST_ROWS]
        if not len(common):
            return None
        idf = 1 + np.log(len(cells.codes) / n_rows[common])
        weights = _tf_idf(counted.counts[:, common], idf)
        totals = target.totals(cells.codes, len(cells.values))

        def fitted(penalty: float) -> tuple[np.ndarray, np.ndarray]:
            slopes = _ridge(weights, totals, penalty)
            tables = np.stack([weights @ each for each in slopes])
            return slopes, target.out_of_fold(tables, cells.codes)

        slopes, scores = min(
            map(fitted, PENALTIES), key=lambda fit: target.squared_error(fit[1] - target.deviations)
        )
        lengths = _lengths(counted)[cells.codes]
        if max(target.z_of_scores(scores), target.z_of_numbers(lengths)) < LIKELY:
            return None
        component = cls.model_construct(
            terms=counted.lexicon.spell(common), idf=idf.tolist(), slopes=slopes[-1].T.tolist()
        )
        return component, np.column_stack([scores, lengths])

    @property
    def description(self) -> str:
        return f"a score from {len(self.terms):,} words and pairs of words, and its length"

    def telling_terms(self, most: int) -> list[str]:
        """Those that move the score most over all the rows that have them."""
        idf = np.array(self.idf)
        moves = np.linalg.norm(self.slopes, axis=0) * idf * np.exp(-idf / 2)
        return [self.terms[place] for place in np.argsort(-moves, kind="stable")[:most]]

    @property
    def labels(self) -> list[str]:
        return [*numbered("score of its words", len(self.slopes)), "log of its number of words"]

    def transform(self, column: Column) -> np.ndarray:
        cells = column.levels
        counted = _terms_by_level(cells)
        places = counted.lexicon.find(self.terms)
        found = np.flatnonzero(places >= 0)
        weights = _tf_idf(counted.counts[:, places[found]], np.array(self.idf)[found])
        scores = weights @ np.array(self.slopes).T[found]
        return np.column_stack([scores, _lengths(counted)])[cells.codes]

    def to_onnx(self, graph: "Graph", name: str, schema: Schema) -> "Tensor":
        texts, idf, n_scores = graph.string_input(name), np.array(self.idf), len(self.slopes)
        table = np.vstack([self.slopes * idf, idf**2]).T
        sums = texts.composite("SumOverTerms", _sum_over_terms, terms=self.terms, table=table)
        squares, n_words = (sums.take([n_scores + at], axis=1) for at in range(2))
        scores = sums.take(np.arange(n_scores), axis=1) / squares.op("Sqrt").op("Max", 1.0)
        return is_missing(texts, schema).where(0.0, graph.join([scores, (n_words + 1.0).op("Log")]))


def _sum_over_terms(texts: "Tensor", terms: list[str], table: np.ndarray) -> "Tensor":
    """The sum of the table's rows for the terms in each text, and then its number of words."""
    graph, split = texts.graph, [term.split(" ") for term in terms]
    words = {word: at for at, word in enumerate(sorted({*chain.from_iterable(split)}), start=1)}
    spellings = {each: at for word, at in words.items() for each in lowered_spellings(word)}
    tokens = texts.lowered().matches(_ONNX_WORD)
    codes = tokens.look_up(spellings, 0)
    # A term's key has its words' codes as digits, in this base.
    base = len(words) + 1
    keys = [words[first] + base * sum(map(words.__getitem__, rest)) for first, *rest in split]
    firsts, seconds = codes.op("Slice", [0], [-1], [1]), codes.op("Slice", [1], [2**31], [1])
    pairs = seconds.op("Greater", 0).where(firsts + seconds * base, 0)
    places = graph.join([codes, pairs]).look_up(dict(zip(keys, count())), len(terms))
    rows = graph.constant(np.pad(table, ((0, 1), (0, 0)))).take(places, axis=0)
    return graph.join([rows.sum(1, keepdims=False), tokens.look_up({"": 0}, 1).cast().sum(1)])


def _has_words(cells: Cells) -> bool:
    sample = cells.values[:: len(cells.values) // 200 + 1]
    return sum(len(WORDS.tokens(value)) > 1 for value in sample) >= LEAST_SHARE * len(sample)


def _means_suffice(cells: Cells) -> bool:
    """Words tell of a level what others like it show. A large level shows that by itself."""
    counts = cells.counts()
    return len(counts) <= MAX_LEVELS or counts[counts < LARGE_LEVEL].sum() < 0.02 * counts.sum()


def _terms_by_level(cells: Cells) -> TermCounts:
    return count_terms(Cells(cells.values, np.arange(len(cells.values))), WORDS)


def _lengths(counted: TermCounts) -> np.ndarray:
    """A text of n words has n - 1 pairs."""
    return np.log1p(np.ceil(np.asarray(counted.counts.sum(axis=1)).ravel() / 2))


def _tf_idf(counts: Any, idf: np.ndarray) -> Any:
    """Rows of length 1, as if no term came twice. That is a plain sum, which ONNX can take."""
    lengths = np.sqrt(counts @ idf**2)
    return counts.multiply(idf).multiply(1 / np.maximum(lengths, 1)[:, None]).tocsr()


def _ridge(values: Any, totals: Totals, penalty: float) -> np.ndarray:
    """(fits, terms, outputs). `values` has a row for each level. All are solved side by side."""
    n_fits, n_levels, n_outputs = totals.sums.shape
    values, transposed = values.astype(np.float32), values.T.tocsr().astype(np.float32)
    weights = np.repeat(totals.weights.T, n_outputs, axis=1).astype(np.float32)
    residual = transposed @ totals.sums.transpose(1, 0, 2).reshape(n_levels, -1).astype(np.float32)
    diagonal = transposed.power(2) @ weights + np.float32(penalty)
    slopes, direction, last = np.zeros_like(residual), np.zeros_like(residual), np.inf
    for _ in range(STEPS):
        scaled = residual / diagonal
        size = np.einsum("ij,ij->j", residual, scaled) + np.float32(1e-30)
        direction = scaled + direction * (size / last)
        change = transposed @ (weights * (values @ direction)) + np.float32(penalty) * direction
        step = size / (np.einsum("ij,ij->j", direction, change) + np.float32(1e-30))
        slopes += step * direction
        residual -= step * change
        last = size
    return slopes.reshape(-1, n_fits, n_outputs).transpose(1, 0, 2).astype(float)
