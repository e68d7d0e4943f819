"""Words to stems: normalise, lower-case, tokenise, drop stop words, stem."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ConfigDict

from swarm_ray.config.data import DataOptions, StemmerName
from swarm_ray.data.languages import find_language
from swarm_ray.errors import InputError

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ASCII_TOKENS = {1: re.compile(r"\w+").findall, 2: re.compile(r"\w\w+").findall}
# Arabic letter forms become Persian ones, both kinds of digit become ASCII, and vowel signs and
# the stretching stroke go. A zero-width non-joiner becomes the space that is often typed for it.
_PERSIAN = str.maketrans(
    "يىكةۀأإٱؤ٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹\u200c",
    "ییکههاااو01234567890123456789 ",
    "ـ\u200d\u0670" + "".join(map(chr, range(0x064B, 0x0656))),
)
_PERSIAN_AFFIXES = frozenset({"می", "نمی", "ها", "های", "هایی", "ای", "تر", "ترین", "اند", "ام"})
_INVISIBLE = str.maketrans("", "", "\u00ad\u200c\u200d\u200e\u200f\ufeff")
# Snowball's Porter stemmer undoubles only some consonants before -ed and -ing; Porter's paper,
# which nltk follows, undoubles all but l, s and z.
_RARE_DOUBLE = re.compile(r"(.*(?:[aeiou]|[^aeiou]y).*?)([^aeiouybdfgmnprtlsz])\2(?:ed|ing)s?")


@cache
def _any_script_tokens(shortest: int) -> Callable[[str], list[str]]:
    """Vowel signs belong to their word. Scripts without spaces give a token for each letter."""
    import regex

    unspaced = f"[{UNSPACED_SCRIPTS}]"
    return regex.compile(
        rf"(?V1){unspaced}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}_]--{unspaced}]{{{shortest},}}"
    ).findall


class Analyzer(BaseModel):
    """Carries its stop words, so that a saved model outlasts changes to the lists."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    language: str
    stop_words: tuple[str, ...]
    stem: bool
    stemmer: StemmerName | None = None  # one of nltk's; by default PyStemmer's, which is quicker
    ngrams: int
    shortest: Literal[1, 2] = 2  # letters or digits in a word

    @classmethod
    def from_options(cls, options: DataOptions) -> "Analyzer":
        language, terms = find_language(options.language).name, options.terms
        stop_words = _stop_words(language) if terms.stop_words else ()
        if terms.stemmer and not terms.stem:
            raise InputError(
                f"stemmer is {terms.stemmer!r}, but stem is off; leave one of them out"
            )
        return cls(
            language=language,
            stop_words=stop_words,
            stem=terms.stem,
            stemmer=terms.stemmer,
            ngrams=terms.ngrams,
        )

    def tokens(self, text: str) -> list[str]:
        """Runs of letters or digits, in lower case."""
        if text.isascii() and self.language != "turkish":
            return _ASCII_TOKENS[self.shortest](text.lower())
        return _any_script_tokens(self.shortest)(_normalise(text, self.language))

    def stems(self, words: list[str]) -> list[str]:
        if self.stemmer:
            stems = list(map(_nltk_stemmer(self.stemmer, self.language), words))
        elif self.stem and self.language != "none":
            stems = _built_in_stems(words, self.language)
        else:
            return words
        return [stem or word for word, stem in zip(words, stems, strict=True)]


def _built_in_stems(words: list[str], language: str) -> list[str]:
    """Porter's original algorithm for English, and Snowball's for other languages."""
    import Stemmer

    stemmer = Stemmer.Stemmer("porter" if language == "english" else language, 0)
    stems = stemmer.stemWords(words)
    for index, stem in enumerate(stems if language == "english" else ()):
        if stem[-2:-1] == stem[-1:] and (found := _RARE_DOUBLE.fullmatch(words[index])):
            stems[index] = stemmer.stemWord(found[1] + found[2])
    return stems


def _nltk_stemmer(name: StemmerName, language: str) -> Callable[[str], str]:
    """With nltk's own defaults. It takes seconds to import, so only this function does."""
    from nltk.stem import LancasterStemmer, PorterStemmer, SnowballStemmer

    if name == "snowball" and language in SnowballStemmer.languages:
        return SnowballStemmer(language).stem
    if language != "english":
        raise InputError(
            f"nltk has no {name} stemmer for the language {language!r}; leave the stemmer unset"
        )
    return PorterStemmer().stem if name == "porter" else LancasterStemmer().stem


def _normalise(text: str, language: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if language == "persian":
        text = text.translate(_PERSIAN)
    elif language == "turkish":
        text = text.replace("İ", "i").replace("I", "ı")
    return text.translate(_INVISIBLE).lower()


@cache
def _stop_words(language: str) -> tuple[str, ...]:
    if language == "english":
        # A copy, because importing scikit-learn takes longer than reading most corpora.
        listing = files(__package__).joinpath("english_stop_words.txt").read_text("utf-8")
        return tuple(listing.partition("\n")[2].split())
    from stopwordsiso import stopwords

    words = {_normalise(word, language) for word in stopwords(find_language(language).code)}
    return tuple(sorted(words | _PERSIAN_AFFIXES if language == "persian" else words))
