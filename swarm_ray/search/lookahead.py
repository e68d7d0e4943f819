"""A random generator that can draw a generation's large arrays before they are needed.

With 30 particles and 58,000 terms, drawing them is most of the time in which the workers wait.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np


class LookaheadGenerator(np.random.Generator):
    """Gives the numbers of a plain `Generator`, whatever it has drawn ahead."""

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._requests: list[tuple[Any, ...]] = []  # this generation's calls of `array`
        # By the state before a draw and its request: the numbers, and the state after.
        self._drawn: dict[tuple[Any, ...], tuple[np.ndarray, Any]] = {}

    def start_generation(self) -> None:
        self._requests = []

    def array(
        self, method: Literal["random", "standard_normal"], shape: tuple[int, ...], dtype: Any
    ) -> np.ndarray:
        self._requests.append((method, shape, dtype))
        key = self._drawn and (str(self.bit_generator.state), method, shape, dtype)
        if not key or key not in self._drawn:
            return getattr(self, method)(shape, dtype)
        numbers, self.bit_generator.state = self._drawn.pop(key)
        return numbers

    def draw_ahead(self) -> None:
        """Guess that the next generation asks for the same arrays. Call it while `rewinding`."""
        self._drawn = {}
        for method, shape, dtype in self._requests:
            key = str(self.bit_generator.state), method, shape, dtype
            self._drawn[key] = getattr(self, method)(shape, dtype), self.bit_generator.state

    @contextmanager
    def rewinding(self) -> Iterator[None]:
        """What is drawn inside this block will be drawn again after it."""
        state = self.bit_generator.state
        yield
        self.bit_generator.state = state
