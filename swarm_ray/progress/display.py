"""Progress: a live bar in a terminal, one changing line in a notebook, plain lines in a pipe."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from swarm_ray.progress.listener import Listener

if TYPE_CHECKING:
    from swarm_ray.engine import Progress

_FIRST_LINE = 0.7  # seconds; a quick refusal is then the only line
_NEXT_LINE = 5.0
# ASCII's and Latin-1's controls, Unicode's line breaks, and the marks that reorder a line.
_CONTROLS = dict.fromkeys(
    (*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)), " "
)


def printable(text: str) -> str:
    """One line, in which users' text cannot steer the terminal."""
    return text.translate(_CONTROLS)


def print_note(text: str) -> None:
    sys.stderr.write(f"note: {printable(text)}\n")


def print_stopped(way_on: str) -> None:
    from swarm_ray.files.storage import UPLOADS_VARIABLE

    if UPLOADS_VARIABLE not in os.environ:  # a job's folder is on the head; `jobs` gives its hint
        print(f"Stopped. {way_on}", file=sys.stderr)


def someone_is_watching() -> bool:
    return _is_in_notebook() or sys.stderr.isatty()


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Listener]:
    if quiet:
        yield Listener()
    else:
        display = _NotebookLine if _is_in_notebook() else _Bar if sys.stderr.isatty() else _Lines
        with display().shown() as listener:
            yield listener


@contextmanager
def showing_work(quiet: bool) -> Iterator[Listener]:
    """Progress of a command that runs kernels."""
    with showing_progress(quiet) as listener:
        from swarm_ray.progress.compiling import announcing_compilation  # after the display is up

        with announcing_compilation(listener.notice):
            yield listener


def _figures(progress: "Progress") -> str:
    parts = [f"{progress.evaluations:,} subsets", f"{progress.per_second:,.0f}/s"]
    if progress.best_size:
        parts.insert(0, f"best {progress.best_score:.4f} with {progress.best_size:,} features")
    if progress.per_second and progress.planned > progress.evaluations:
        left = (progress.planned - progress.evaluations) / progress.per_second
        parts.append(_time_left(left))
    return ", ".join(parts)


def _count(done: int, total: int, seconds: float) -> str:
    return f"{done:,} of {total:,} tasks, {_time_left(seconds * (total - done) / done)}"


def _time_left(seconds: float) -> str:
    return f"{str(timedelta(seconds=round(seconds))).removeprefix('0:')} left"


class _Bar(Listener):
    def __init__(self) -> None:
        super().__init__()
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        self._display = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", style="bold"),
            BarColumn(bar_width=None),
            TextColumn("{task.fields[figures]}"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )
        self._task = self._display.add_task("Starting", total=None, figures="")

    @contextmanager
    def shown(self) -> Iterator[Listener]:
        with self._display:
            yield self

    def stage(self, name: str) -> None:
        self._display.remove_task(self._task)
        self._task = self._display.add_task(name, total=None, figures="")

    def progress(self, progress: "Progress") -> None:
        total, done = max(progress.planned, progress.evaluations + 1), progress.evaluations
        self._display.update(self._task, total=total, completed=done, figures=_figures(progress))

    def counted(self, done: int, total: int, seconds: float) -> None:
        figures = _count(done, total, seconds)
        self._display.update(self._task, total=total + 1, completed=done, figures=figures)

    def notice(self, text: str) -> None:
        self._display.console.print(f"note: {printable(text)}", markup=False, highlight=False)


class _NotebookLine(Listener):
    """Plain text that is replaced in place, which needs no widget library."""

    def __init__(self) -> None:
        super().__init__()
        from IPython.display import display

        self._stage = "Starting"
        self._line = display({"text/plain": self._stage}, raw=True, display_id=True)

    @contextmanager
    def shown(self) -> Iterator[Listener]:
        try:
            yield self
        finally:
            self._show("")

    def stage(self, name: str) -> None:
        self._stage = name
        self._show(name)

    def progress(self, progress: "Progress") -> None:
        self._show(f"{self._stage}: {_figures(progress)}")

    def counted(self, done: int, total: int, seconds: float) -> None:
        self._show(f"{self._stage}: {_count(done, total, seconds)}")

    def notice(self, text: str) -> None:
        print_note(text)

    def _show(self, text: str) -> None:
        self._line.update({"text/plain": text}, raw=True)


class _Lines(Listener):
    """A thread prints, so that lines keep coming while one long evaluation runs."""

    def __init__(self) -> None:
        super().__init__()
        self._stage, self._figures = "Starting", ""
        self._over = threading.Event()

    @contextmanager
    def shown(self) -> Iterator[Listener]:
        printer = threading.Thread(target=self._print_lines, daemon=True)
        printer.start()
        try:
            yield self
        finally:
            self._over.set()
            printer.join()

    def stage(self, name: str) -> None:
        self._stage, self._figures = name, ""

    def progress(self, progress: "Progress") -> None:
        self._figures = f": {_figures(progress)}" if progress.evaluations else ""

    def counted(self, done: int, total: int, seconds: float) -> None:
        self._figures = f": {_count(done, total, seconds)}"

    def notice(self, text: str) -> None:
        print_note(text)

    def _print_lines(self) -> None:
        start, due, shown = time.monotonic(), 0.0, None
        while not self._over.wait(_FIRST_LINE):
            elapsed, state = time.monotonic() - start, (self._stage, bool(self._figures))
            if state != shown or elapsed >= due:
                sys.stderr.write(f"[{elapsed:.0f} s] {self._stage}{self._figures}\n")
                due, shown = elapsed + max(_NEXT_LINE, min(elapsed / 10, 60)), state
