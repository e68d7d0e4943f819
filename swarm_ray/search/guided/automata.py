"""One learning automaton for each feature: it decides how soon the feature is tried again."""

import numpy as np


class Automata:
    """A feature's action is to be in or out. A flip that hurts rewards that action, and moves the
    automaton one state inward; each state doubles the wait. A flip that helps sends it back to the
    boundary. Features are numbered by their rank, so the best ranked are tried first.
    """

    def __init__(self, count: int, depth: int, rng: np.random.Generator) -> None:
        self._deepest, self._rng = depth, rng
        self._depth = np.zeros(count, int)
        self._due = np.arange(count) * rng.uniform(0.8, 1.25, count) / max(count, 1)
        self._now = 0.0

    def next_due(self, among: np.ndarray, count: int) -> np.ndarray:
        due = among[np.argsort(self._due[among], kind="stable")[:count]]
        self._now = self._due[due].max(initial=self._now)
        return due

    def learn(self, features: np.ndarray, hurt: np.ndarray) -> None:
        depth = np.where(hurt, np.minimum(self._depth[features] + 1, self._deepest), 0)
        self._depth[features] = depth
        self._due[features] = self._now + 0.25 * 2.0**depth * self._rng.uniform(1, 1.25, len(depth))
