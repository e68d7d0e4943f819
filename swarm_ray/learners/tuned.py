"""Scores masks on a tuned path."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.learners.base import Validator
from swarm_ray.learners.empty_rows import EmptyRowRule
from swarm_ray.learners.scorer import FoldScorer

PREDICTION_BYTES = 16 << 20  # a longer batch is scored in parts


@dataclass(frozen=True)
class TunedPath:
    validator: Validator
    scorer: FoldScorer
    empty_rows: EmptyRowRule | None

    @property
    def memory_bytes(self) -> int:
        return self.validator.memory_bytes + max(PREDICTION_BYTES, self.scorer.bytes_per_mask)

    def score(self, masks: np.ndarray) -> np.ndarray:
        step = max(1, PREDICTION_BYTES // self.scorer.bytes_per_mask)
        parts = [self._score(masks[at : at + step]) for at in range(0, len(masks), step)]
        return np.concatenate(parts)

    def _score(self, masks: np.ndarray) -> np.ndarray:
        predictions = self.scorer.allocate(len(masks))
        self.validator.predict(masks, predictions)
        if self.empty_rows is not None:
            self.empty_rows.apply(masks, predictions)
        return self.scorer.score(predictions)
