"""`minimize`: the continuous algorithms, on the same engine as feature selection."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarm_ray.config.engine import EngineOptions, for_n_jobs
from swarm_ray.config.loading import validate
from swarm_ray.config.search import SearchOptions
from swarm_ray.core.objective import Scores
from swarm_ray.engine import Engine, SearchJob
from swarm_ray.errors import InputError
from swarm_ray.search import Box, search_factory

SECTIONS = ("pso", "island", "plugin")


@dataclass(frozen=True)
class Minimum:
    x: np.ndarray
    fun: float
    evaluations: int
    history: np.ndarray  # a row for each iteration: evaluations so far, and the lowest value


@dataclass(frozen=True)
class FunctionObjective:
    """A function to minimise, as scores to maximise."""

    function: Callable[[np.ndarray], Any]
    vectorized: bool = False
    memory_bytes: int = 0

    def evaluate(self, candidates: np.ndarray) -> Scores:
        positions = candidates.copy()  # the function may write to its argument
        values = self.function(positions) if self.vectorized else [*map(self.function, positions)]
        if np.size(values) != len(positions) or np.asarray(values).dtype.kind not in "biuf":
            raise InputError("the function must return one real number for each position")
        return Scores(np.repeat(-np.asarray(values, float).reshape(-1, 1, 1), 2, axis=1))


def minimize(
    function: Callable[[np.ndarray], Any],
    bounds: ArrayLike,
    algorithm: str = "iagm",
    population: int = 100,
    iterations: int = 200,
    seed: int = 0,
    *,
    max_evaluations: int | None = None,
    stall: int | None = None,
    time_limit: float | str | None = None,
    vectorized: bool = False,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    n_jobs: int = 1,
    address: str | None = None,
) -> Minimum:
    """Search a box for the lowest value of `function`. A NaN counts as the worst value.

    `bounds` is one (low, high) for each dimension. `algorithm` is "iagm", "ia", "pso" or
    "FILE.py:NAME", and `settings` holds its sections of the config file, such as
    `{"pso": {"neighborhood": "ring"}}`. A `vectorized` function takes one position a row.
    With `n_jobs` other than 1 (-1: every CPU), or an `address`, Ray workers call the function;
    the result is the same.

    >>> best = minimize(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3)
    >>> best.x.round(3)
    array([1., 1., 1.])
    """
    if unknown := set(settings or {}).difference(SECTIONS):
        raise InputError(f"settings has {min(unknown)!r}; its sections are {', '.join(SECTIONS)}")
    options = validate(
        SearchOptions,
        {
            "algorithm": algorithm,
            "seed": seed,
            "evaluations": max_evaluations,
            "stall": stall,
            "population": {"size": population, "iterations": iterations},
            **(settings or {}),
        },
    )
    computing = for_n_jobs(n_jobs, address) | {"time_limit": time_limit}
    objective = FunctionObjective(function, vectorized)
    search = search_factory(options, to_box(bounds))
    job = SearchJob("minimize", objective, search, options.evaluations, options.stall)
    with Engine(validate(EngineOptions, computing)) as engine:
        (outcome,) = engine.run([job])
    history = np.array([(row["evaluations"], -row["best_score"]) for row in outcome.history])
    best = outcome.chosen
    return Minimum(best.candidate.copy(), -best.score, outcome.evaluations, history)


def to_box(bounds: ArrayLike) -> Box:
    try:
        low, high = np.array(bounds, float, ndmin=2).T
    except (TypeError, ValueError):
        raise InputError("bounds must be one (low, high) for each dimension") from None
    if len(bad := np.flatnonzero(~(np.isfinite(low) & np.isfinite(high) & (low <= high)))):
        pair = f"({low[bad[0]]:g}, {high[bad[0]]:g})"
        raise InputError(f"bounds[{bad[0]}] is {pair}; it must be finite, the lower end first")
    return Box(low, high)
