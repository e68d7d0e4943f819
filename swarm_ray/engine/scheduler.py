"""Cuts queued work into tasks by its measured cost, keeps a pool fed, and retries what fails."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

from swarm_ray.engine.tasks import LONGEST_TASK, Failure, Reply

SHARE_AT_ONCE = 0.75  # of a worker's fair share of the queue; the rest evens out slow tasks


@dataclass(frozen=True)
class Layout:
    workers: int = 1  # CPUs in use
    width: int = 1  # CPUs for each task; it runs its parts on as many threads
    depth: int = 1  # tasks that may be out at once
    shortest_task: float = 0.0  # seconds of work for each thread that are worth a task's overhead


class Pool(Protocol):
    """Workers that run tasks. A task is a list of parts, each (shared target, items)."""

    def layout(self, cost: float | None) -> Layout:
        """How the next tasks will run, given the seconds that an item takes."""

    def submit(self, parts: list[tuple[Any, Any]]) -> Any:
        """Start a task, and give a hashable ticket for it."""

    def wait(self, seconds: float) -> list[tuple[Any, list[Reply] | Failure]]:
        """The tasks that have ended, waiting at most this long for the first."""

    def cancel(self) -> None:
        """Drop every task that is out."""


@dataclass(eq=False)
class Lane:
    """Items that share a target, and so cost about the same."""

    target: Any  # as the pool shares it
    cost: float | None = None  # seconds an item

    def measure(self, cost: float) -> None:
        # A steep fall is believed at once: the earlier figure included loading or compiling.
        believed = self.cost is None or cost < self.cost / 4
        self.cost = max(cost if believed else (cost + (self.cost or 0)) / 2, 1e-7)


@dataclass(slots=True)
class Piece:
    """Neighbouring items of one batch, which begin at its position `start`."""

    lane: Lane
    items: Any
    start: int = 0
    failures: int = 0

    def split(self, count: int) -> "Piece":
        """Cut off the first `count` items."""
        head = Piece(self.lane, self.items[:count], self.start, self.failures)
        self.items, self.start = self.items[count:], self.start + count
        return head


def _work_in(pieces: Iterable[Piece]) -> tuple[float, int]:
    """The seconds and the number of the items whose cost is known."""
    known = [(len(piece.items), piece.lane.cost) for piece in pieces if piece.lane.cost]
    return sum(count * cost for count, cost in known), sum(count for count, _ in known)


class Scheduler:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.queue: deque[Piece] = deque()
        self._tasks: dict[Any, list[Piece]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self.queue or self._tasks)

    @property
    def unfinished(self) -> int:
        return sum(len(piece.items) for piece in chain(self.queue, *self._tasks.values()))

    def add(self, lane: Lane, items: Any) -> None:
        self.queue.append(Piece(lane, items))

    def drop(self, lane: Lane) -> None:
        self.queue = deque(piece for piece in self.queue if piece.lane is not lane)

    def hand_over(self, other: "Scheduler", lane: Lane) -> None:
        """Move what has not started to `lane` of another scheduler."""
        other.queue += [Piece(lane, piece.items, piece.start) for piece in self.queue]
        self.queue.clear()

    def cancel(self) -> None:
        self.queue.clear()
        self._tasks.clear()
        self.pool.cancel()

    def poll(self, seconds: float) -> list[tuple[Piece, Any]]:
        """Pieces that are done, each with its results, or with the Failure that ended it."""
        self._feed()
        done = []
        for ticket, replies in self.pool.wait(seconds):
            pieces = self._tasks.pop(ticket)
            for index, piece in enumerate(pieces):
                reply = replies if isinstance(replies, Failure) else replies[index]
                if not isinstance(reply, Failure):
                    results, seconds = reply
                    piece.lane.measure(seconds / len(results))
                    if len(results) < len(piece.items):
                        self.queue.appendleft(piece)
                        piece = piece.split(len(results))
                    done.append((piece, results))
                    continue
                piece.failures += 1
                alone = len(piece.items) == 1 and (len(pieces) == 1 or reply is not replies)
                if alone and piece.failures >= reply.attempts:
                    done.append((piece, reply))
                else:
                    self.queue.appendleft(piece)
        return done

    def _feed(self) -> None:
        if not self.queue:
            return
        queued, count = _work_in(self.queue)
        layout = self.pool.layout(queued / count if count else None)
        while self.queue and len(self._tasks) < layout.depth:
            # Tasks shrink as the queue empties, so that the workers finish together.
            share = SHARE_AT_ONCE * queued / layout.workers if layout.workers > 1 else math.inf
            seconds = min(max(share, layout.shortest_task), LONGEST_TASK)
            pieces = self._take(seconds)
            for _ in range(layout.width - 1):
                if self.queue and not (pieces[0].failures or self.queue[0].failures):
                    pieces += self._take(seconds)
            queued -= _work_in(pieces)[0]
            self._tasks[self.pool.submit([(p.lane.target, p.items) for p in pieces])] = pieces

    def _take(self, seconds: float) -> list[Piece]:
        """About this much work. An item of unknown cost, or one that has failed, goes alone."""
        pieces: list[Piece] = []
        while self.queue:
            piece = self.queue[0]
            cost = math.inf if piece.failures else piece.lane.cost or math.inf
            count = round(seconds / cost)
            if count < 1 and pieces:
                break
            count = min(max(count, 1), len(piece.items))
            pieces.append(piece.split(count) if count < len(piece.items) else self.queue.popleft())
            seconds -= count * cost
            if seconds <= 0:
                break
        return pieces
