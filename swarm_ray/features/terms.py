"""Text as sublinear tf-idf. Rows are not scaled here: that follows the choice of terms."""

from typing import Any, Literal

import numpy as np

from swarm_ray.data import Dataset
from swarm_ray.features.analyzer import Analyzer
from swarm_ray.features.columns import Transformer, pick
from swarm_ray.features.counts import TermCounts, count_terms


class Terms(Transformer):
    kind: Literal["terms"] = "terms"
    column: str
    prefix: str  # of feature names, where terms are not the only features
    analyzer: Analyzer
    terms: list[str]
    idf: list[float]
    words: dict[str, str]  # the readable word for each stem that differs from it

    @classmethod
    def fit(
        cls, counted: TermCounts, min_documents: int, column: str = "", prefix: str = ""
    ) -> tuple["Terms", Any]:
        counts, lexicon = counted.counts, counted.lexicon
        documents = np.bincount(counts.indices, minlength=counts.shape[1])
        columns = np.flatnonzero(documents >= min_documents)
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + documents[columns]))
        transformer = cls.model_construct(
            column=column,
            prefix=prefix,
            analyzer=lexicon.analyzer,
            terms=lexicon.spell(columns),
            idf=idf.tolist(),
            words=lexicon.readable,
        )
        return transformer, _weigh(counts, columns, idf)

    @property
    def names(self) -> list[str]:
        return [self.prefix + term for term in self.terms] if self.prefix else self.terms

    @property
    def display_names(self) -> list[str]:
        return [
            self.prefix + " ".join(self.words.get(stem, stem) for stem in term.split(" "))
            for term in self.terms
        ]

    @property
    def source_columns(self) -> list[str]:
        return [self.column]

    @property
    def description(self) -> str:
        return f"{len(self.terms):,} terms, each a feature"

    def transform(self, dataset: Dataset) -> Any:
        counted = dataset.extracted.get(self.column)
        if counted is None or counted.lexicon.analyzer != self.analyzer:
            counted = count_terms(dataset.cells[self.column], self.analyzer)
        return self.weigh(counted)

    def weigh(self, counted: TermCounts) -> Any:
        return _weigh(counted.counts, counted.lexicon.find(self.terms), np.array(self.idf))

    def select(self, kept: np.ndarray) -> "Terms":
        terms = pick(self.terms, kept)
        stems = sorted({stem for term in terms for stem in term.split(" ")} & self.words.keys())
        words = {stem: self.words[stem] for stem in stems}
        return self.model_copy(update={"terms": terms, "idf": pick(self.idf, kept), "words": words})

    def term_for(self, text: str) -> str:
        """The name that these words would have as a feature."""
        words = self.analyzer.tokens(text.removeprefix(self.prefix))
        kept = [word for word in words if word not in self.analyzer.stop_words]
        return self.prefix + " ".join(self.analyzer.stems(kept))


def _weigh(counts: Any, columns: np.ndarray, idf: np.ndarray) -> Any:
    """The tf-idf of these columns of `counts`, which rise; a column of -1 is all zeros."""
    from scipy.sparse import csr_matrix

    place = np.full(counts.shape[1] + 1, -1, np.int32)
    place[columns] = np.arange(len(columns))
    places = place[counts.indices]
    kept = np.flatnonzero(places >= 0)
    places = places[kept]
    values = (1 + np.log(counts.data[kept])) * idf[places]
    ends = np.searchsorted(kept, counts.indptr)
    return csr_matrix((values, places, ends), shape=(counts.shape[0], len(columns)))
