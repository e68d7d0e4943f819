"""What a worker runs. A task is a few chunks, each a slice of items for one shared target."""

import sys
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from swarm_ray.core.objective import Objective
from swarm_ray.errors import InputError, RunError

LONGEST_TASK = 0.5  # seconds; bounds what a stop or a crash loses, and the wait for a straggler

Target = Callable[[Any], Any]  # a slice of items -> a result for each, or for the first few


def _changed_sklearn_config() -> dict[str, Any]:
    """The scikit-learn settings that this thread has changed. Workers do not inherit them.

    Leaving out the defaults spares a worker that has no use for scikit-learn its import.
    """
    get_config = getattr(sys.modules.get("sklearn"), "get_config", None)
    if get_config is None:
        return {}
    defaults = _on_a_new_thread(get_config)
    return {name: value for name, value in get_config().items() if value != defaults[name]}


@cache
def _on_a_new_thread(function: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@dataclass(frozen=True)
class Requirements:
    """What each item of a stage asks of its worker."""

    releases_gil: bool = False  # so items may run on several threads of one process
    memory: int = 0  # bytes
    timeout: float | None = None
    is_objective: bool = False  # so workers keep the target for later stages
    sklearn_config: dict[str, Any] = field(default_factory=_changed_sklearn_config)

    @classmethod
    def of(cls, objectives: list[Objective], timeout: float) -> "Requirements":
        releases_gil = all(getattr(objective, "releases_gil", False) for objective in objectives)
        memory = max(objective.memory_bytes for objective in objectives)
        return cls(releases_gil, memory, timeout, is_objective=True)


@dataclass(frozen=True)
class Failure:
    """Why a chunk has no results. Text only, because a user's exception may not unpickle."""

    reason: str
    attempts: int = 1  # the item is given up once it has failed this often
    kind: type[Exception] = RunError
    trace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        message = " ".join(str(error).split())
        for kind in (InputError, RunError):
            if isinstance(error, kind):
                return cls(message, kind=kind)
        trace = "".join(traceback.format_exception(error))
        if isinstance(error, MemoryError):
            message = f"out of memory. {message}".strip()
        return cls(f"{type(error).__name__}: {message}", attempts=2, trace=trace)

    @classmethod
    def hung(cls, timeout: float, attempts: int) -> "Failure":
        reason = f"it did not finish in {timeout:g} s; if it is only slow, raise evaluation_timeout"
        return cls(reason, attempts)

    def during(self, activity: str) -> "Failure":
        if self.kind is InputError:
            return self
        return replace(self, reason=f"{activity} failed: {self.reason}")

    def error(self) -> Exception:
        error = self.kind(self.reason)
        if self.trace:
            error.__cause__ = RuntimeError(f"where it happened:\n{self.trace}")
        return error


Reply = tuple[Any, float] | Failure  # for one chunk: its results and the seconds that they took


@cache
def reuse_freed_memory() -> None:
    """Spares each task the page faults of its arrays, which cost a sparse KNN a sixth of its time.

    glibc hands freed memory back to the system, but keeps twice the largest block that the process
    has freed, for blocks of under 32 MiB.
    """
    np.empty(31 << 20, np.uint8)


def run_chunk(target: Target, items: Any, config: dict[str, Any]) -> Reply:
    """Run `target` on the items, under the caller's scikit-learn `config`."""
    try:
        with import_module("sklearn").config_context(**config) if config else nullcontext():
            started = time.perf_counter()
            return target(items), time.perf_counter() - started
    except (Exception, SystemExit) as error:
        return Failure.of(error)


@dataclass(frozen=True)
class Packed:
    """Candidates as they travel: masks at eight features a byte, positions as they are."""

    rows: np.ndarray
    mask_length: int | None

    @classmethod
    def of(cls, candidates: np.ndarray) -> "Packed":
        if candidates.dtype == bool:
            rows = np.packbits(np.ascontiguousarray(candidates), axis=1)
            return cls(rows, candidates.shape[1])
        return cls(np.ascontiguousarray(candidates, float), None)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "Packed":
        return Packed(self.rows[rows], self.mask_length)

    def unpack(self) -> np.ndarray:
        if self.mask_length is None:
            return self.rows.copy()
        return np.unpackbits(self.rows, axis=1, count=self.mask_length).view(bool)


@dataclass(frozen=True)
class FoldItems:
    """Folds of one candidate, each an item of its own."""

    candidate: Packed
    folds: range

    def __len__(self) -> int:
        return len(self.folds)

    def __getitem__(self, positions: slice) -> "FoldItems":
        return FoldItems(self.candidate, self.folds[positions])


@dataclass(frozen=True)
class Scorer:
    objective: Objective

    @property
    def separate_folds(self) -> int:
        """Into how many parts an evaluation can be split."""
        return getattr(self.objective, "separate_folds", 1)

    @property
    def batch_size(self) -> int:
        return getattr(self.objective, "batch_size", 1)

    def __call__(self, items: Packed | FoldItems) -> np.ndarray:
        """`Scores.values` for candidates; for folds, a row of (score, smooth criterion) each."""
        if isinstance(items, Packed):
            return self.objective.evaluate(items.unpack()).values
        part = self.objective.on_folds(items.folds)  # type: ignore[attr-defined]
        return part.evaluate(items.candidate.unpack()).values[0].T


@dataclass(frozen=True)
class Mapper:
    function: Callable[..., Any]
    shared: tuple[Any, ...]

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        # Items can differ widely in cost, so stop when time is up. The rest are queued again.
        until, results = time.perf_counter() + LONGEST_TASK, []
        for item in items:
            results.append(self.function(*self.shared, item))
            if time.perf_counter() > until:
                break
        return results
