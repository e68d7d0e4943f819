"""The text pipeline as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from swarm_ray.config.data import DataOptions, TermOptions
from swarm_ray.config.loading import validate
from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.errors import InputError
from swarm_ray.features.analyzer import Analyzer
from swarm_ray.features.counts import count_terms
from swarm_ray.features.terms import Terms

_DEFAULTS = TermOptions()


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Texts to sublinear tf-idf of stemmed words and runs of words, as `swarm-ray run` makes them.

    Parameters
    ----------
    language : str
        Chooses the stemmer and the stop words: "english", "persian", another Snowball language,
        or "none".
    stop_words, stem : bool
        Whether to drop stop words, and to reduce words to their stems.
    ngrams : int
        The longest run of words that makes a term, from 1 to 3.
    min_documents : int
        The fewest training documents that a term must be in.
    norm : "l2", "l1" or None
        Scales each row to unit length.
    stemmer : "porter", "snowball", "lancaster" or None
        One of nltk's stemmers, in place of the built-in one.

    Examples
    --------
    >>> texts = ["Shares rose", "The share price rose", "Oil prices fell"]
    >>> TextVectorizer(ngrams=1).fit(texts).get_feature_names_out().tolist()
    ['price', 'rose', 'share']
    """

    def __init__(
        self,
        language: str = "english",
        stop_words: bool = _DEFAULTS.stop_words,
        stem: bool = _DEFAULTS.stem,
        ngrams: int = _DEFAULTS.ngrams,
        min_documents: int = _DEFAULTS.min_documents,
        norm: str | None = "l2",
        stemmer: str | None = _DEFAULTS.stemmer,
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.stem = stem
        self.ngrams = ngrams
        self.min_documents = min_documents
        self.norm = norm
        self.stemmer = stemmer

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        given = {name: getattr(self, name) for name in TermOptions.model_fields}
        terms = validate(TermOptions, given)
        options = validate(DataOptions, {"language": self.language, "terms": terms})
        analyzer = Analyzer.from_options(options)
        fitted, matrix = Terms.fit(count_terms(_texts(X), analyzer), terms.min_documents)
        if not fitted.terms:
            raise InputError(
                f"no term occurs in {terms.min_documents} or more documents; lower min_documents"
            )
        self.terms_ = fitted
        return self._scaled(matrix)

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        return self._scaled(self.terms_.weigh(count_terms(_texts(X), self.terms_.analyzer)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.terms_.names, dtype=object)

    def _scaled(self, matrix: Any) -> Any:
        return normalize(matrix, self.norm, copy=False) if self.norm else matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _texts(documents: Any) -> Cells:
    """From any sequence of strings, or a table of one column. A missing text is empty."""
    shape = getattr(documents, "shape", ())
    if isinstance(documents, str | bytes) or (len(shape) > 1 and shape[1:] != (1,)):
        raise InputError("expected a sequence of texts, one for each document")
    return Cells.of(map(spell_value, np.asarray(documents).ravel() if shape[1:] else documents))
