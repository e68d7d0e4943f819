"""One search as the driver runs it: its batch, cache, front, history and stopping rules."""

import math

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.engine.cache import ScoreCache, keys_of
from swarm_ray.engine.jobs import Outcome, Record, SearchJob, Stop
from swarm_ray.engine.tasks import Packed
from swarm_ray.search import Front, Point


class Tracker:
    def __init__(self, job: SearchJob, restored: list[Record], scores_ahead: bool) -> None:
        """`scores_ahead` adds the search's `forecast` to a batch, where a few more cost little."""
        self.job, self._scores_ahead = job, scores_ahead
        self.search = job.make_search()
        self.cache = ScoreCache(restored)
        self.front = Front(self.search.cost)
        self.stop: Stop | None = None
        self.unscored = 0  # of the current batch
        self._evaluations = 0
        self._batch = np.empty((0, 0), bool)
        self._keys: list[bytes] = []
        self._missing: list[bytes] = []
        self._is_truncated = self._may_prepare = False
        self._history: list[dict[str, float]] = []
        self._generation = 0
        self._generation_scores: list[np.ndarray] = []
        self._best: Point | None = None
        self._best_score = math.nan
        self._idle_generations = 0

    @property
    def evaluations(self) -> int:
        return self._evaluations + max(len(self._keys) - self.unscored, 0)

    @property
    def planned(self) -> int:
        limits = filter(None, (self.search.planned_evaluations, self.job.max_evaluations))
        return max(min(limits, default=0), self._evaluations + len(self._keys))

    @property
    def has_result(self) -> bool:
        return len(self.front) > 0 or any(key in self.cache for key in self._keys)

    def step(self) -> Packed | None:
        """Tell the search its scored batch and ask for the next. Gives what the cache lacks."""
        if self._keys:
            scores = self._record(self._batch, self._keys)
            if self._is_truncated:
                self.stop = "evaluations"
                return None
            self.search.tell(scores)
        batch = self.search.ask()
        if not len(batch):
            self.stop = "finished"
            return None
        if self.search.generation != self._generation:
            self._end_generation()
            self._generation = self.search.generation
        room = (self.job.max_evaluations or math.inf) - self._evaluations
        if not room or self._idle_generations == self.job.stall:
            self.stop = "stall" if room else "evaluations"
            return None
        self._is_truncated = len(batch) > room
        self._batch = batch[: int(room)] if self._is_truncated else batch
        packed = Packed.of(self._batch)
        self._keys = keys_of(packed.rows)
        missing = self.cache.request(self._keys)
        if missing and self._scores_ahead and (forecast := self.search.forecast()) is not None:
            packed = Packed.of(np.concatenate([self._batch, forecast]))
            for row, key in enumerate(keys_of(packed.rows[len(self._keys) :]), len(self._keys)):
                if key not in missing and key not in self.cache:
                    missing[key] = row
                    self.cache.unrequested.add(key)
        self._missing, self.unscored = list(missing), len(missing)
        self._may_prepare = self._scores_ahead
        if not missing:
            return None
        return packed if len(missing) == len(packed) else packed[list(missing.values())]

    def prepare(self) -> None:
        """Use an idle core, once for each batch."""
        if self._may_prepare:
            self._may_prepare = False
            self.search.prepare()

    def receive(self, start: int, values: np.ndarray) -> None:
        """Take scores for what `step` gave, from its position `start` on."""
        self.cache.add(self._missing[start : start + len(values)], values)
        self.unscored -= len(values)

    def conclude(self, stop: Stop) -> Outcome | None:
        """End the search, with whatever part of its batch is scored. None: nothing has a score."""
        if scored := [row for row, key in enumerate(self._keys) if key in self.cache]:
            self._record(self._batch[scored], [self._keys[row] for row in scored])
        self._keys, self.unscored = [], 0
        self._end_generation()
        if not len(self.front):
            return None
        chosen, points = self.search.choose(self.front), self.front.points()
        return Outcome(chosen, points, self._history, self._evaluations, self.cache.hits, stop)

    def _record(self, candidates: np.ndarray, keys: list[bytes]) -> Scores:
        scores = Scores(self.cache.values_of(keys))
        self.front.add(candidates, scores, self.search.fitness(candidates, scores))
        self._generation_scores.append(scores.folds)
        self._keys, self._evaluations = [], self._evaluations + len(keys)
        return scores

    def _end_generation(self) -> None:
        batches, self._generation_scores = self._generation_scores, []
        if not batches or not len(self.front):
            return
        best = self.front.best
        improved = self._best is None or best.fitness > self._best.fitness
        self._idle_generations = 0 if improved else self._idle_generations + 1
        if best is not self._best:
            self._best, self._best_score = best, best.score
        folds = np.concatenate(batches)
        finite = folds[np.isfinite(folds)]
        self._history.append(
            {
                "generation": self._generation,
                "evaluations": self._evaluations,
                "best_merit": best.fitness,
                "best_score": self._best_score,
                "best_size": best.size,
                "mean_score": float(finite.sum()) / finite.size if finite.size else math.nan,
            }
        )
