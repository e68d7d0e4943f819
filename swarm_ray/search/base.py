"""The ask and tell contract that every algorithm meets."""

from abc import ABC, abstractmethod
from collections.abc import Generator

import numpy as np

from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.search.front import Front, Point

# Yields each batch of candidates, and is sent back its scores.
Rounds = Generator[np.ndarray, Scores, None]


class Search(ABC):
    """Proposes candidates and learns from their scores, never knowing who computes them.

    A search is deterministic given its seed and the scores that it was told. That is how a run
    resumes: the calls are replayed against the saved scores.
    """

    generation: int = 0  # of the batch last asked for; one generation may take several batches
    planned_evaluations: int = 0  # an estimate, for the progress bar and the choice of back end
    has_even_costs = False  # whether the candidates of a batch take about equally long to score
    cost = Cost()  # by which its front is kept

    @abstractmethod
    def ask(self) -> np.ndarray:
        """The next batch, one bool mask or one position a row. No rows: the search is over."""

    @abstractmethod
    def tell(self, scores: Scores) -> None:
        """Take the scores of the whole batch last asked for."""

    def forecast(self) -> np.ndarray | None:
        """A small batch that will probably follow the one last asked for, so that the engine can
        score the two together. Whether this is called, and is right, changes only the time taken.
        """
        return None

    def prepare(self) -> None:  # noqa: B027
        """Do some of the next `ask`'s work now, while a core is idle. This changes no result."""

    def fitness(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        """What this search maximises, for each candidate."""
        return scores.score

    def choose(self, front: Front) -> Point:
        """The answer, out of the best candidates seen at each cost."""
        return front.best

    def close(self) -> None:  # noqa: B027
        """Let go of whatever an unfinished search holds."""


class RoundSearch(Search):
    """A search written as one loop, in which `scores = yield candidates` is an ask and a tell."""

    _rounds: Rounds | None = None
    _scores: Scores | None = None
    _batch: np.ndarray | None = None

    @abstractmethod
    def rounds(self) -> Rounds:
        """The algorithm. It never yields an empty batch."""

    def ask(self) -> np.ndarray:
        if self._batch is None:
            try:
                self._batch = self._advance()
            except StopIteration:
                self._batch = np.empty((0, 0), bool)
        return self._batch

    def tell(self, scores: Scores) -> None:
        self._scores, self._batch = scores, None

    def close(self) -> None:
        if self._rounds is not None:
            self._rounds.close()

    def _advance(self) -> np.ndarray:
        if self._rounds is None or self._scores is None:
            self._rounds = self.rounds()
            return next(self._rounds)
        return self._rounds.send(self._scores)
