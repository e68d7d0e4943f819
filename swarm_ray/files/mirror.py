"""A run folder in object storage: written on this machine, and copied there as it changes."""

import ctypes
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarm_ray.errors import InputError, RunError
from swarm_ray.files.atomic import COMMITTED, STAGING
from swarm_ray.files.storage import (
    OBJECT_STORES,
    Place,
    files_under,
    is_bad_request,
    local_path,
    plain_reason,
)

SYNC_SECONDS = 3.0
_LEASE = ".lease"
_MISSED_RENEWALS = 4  # after so many, the lease's holder counts as dead


@contextmanager
def writable_folder(out: str, *, new: bool) -> Iterator[Path]:
    """A path to write a run in. What is written there reaches `out` within a few seconds."""
    scheme = out.partition("://")[0]
    if path := local_path(out):
        yield path
    elif scheme in OBJECT_STORES:
        with _mirrored(Place(out), new=new) as folder:
            yield folder
    else:
        raise InputError(f"a run cannot be kept at a {scheme}:// address; use s3:// or file://")


@contextmanager
def _mirrored(place: Place, *, new: bool) -> Iterator[Path]:
    """A local stand-in for `place`, with the files that are there already.

    If the store refuses a write for good, the block is interrupted as by Ctrl-C, so that it saves
    its work. The stand-in is then kept, and a `RunError` names it.
    """
    if new and place.exists():
        raise InputError(f"{place.address} exists already; choose another --out, or resume it")
    lease, background = _Lease(place), _Background()
    folder = Path(tempfile.mkdtemp(prefix="swarm-ray-"), place.path.rpartition("/")[2])
    mirror = _Mirror(folder, place, lease)
    try:
        with place.plain_errors():
            lease.take()
        # Renewals have a thread of their own, so that no long transfer can delay them.
        with background.repeating(lease.renew):
            if not new:
                mirror.download()
            try:
                with background.repeating(mirror.upload), background.interrupting():
                    yield folder
            finally:
                _upload_last_changes(mirror, background.refusal)
    finally:
        with suppress(Exception):  # a lease that stays behind only delays the next writer
            lease.release()
        if not mirror.holds_unsent_work:
            shutil.rmtree(folder.parent)


def _upload_last_changes(mirror: "_Mirror", refusal: Exception | None) -> None:
    mirror.holds_unsent_work = True
    try:
        if refusal:
            raise refusal
        mirror.upload()
    except Exception as error:
        raise RunError(
            f"could not write to {mirror.place.address} ({plain_reason(error)}); "
            f"the work so far is in {mirror.folder}, and can go on from there"
        ) from None
    mirror.holds_unsent_work = False


class _Background:
    """Threads that repeat a task. They wait out an outage, and end at the first refusal."""

    def __init__(self) -> None:
        self.refusal: Exception | None = None
        self._thread_to_interrupt: int | None = None
        self._lock = threading.Lock()

    @contextmanager
    def repeating(self, task: Callable[[], None]) -> Iterator[None]:
        finished = threading.Event()
        thread = threading.Thread(target=self._repeat, args=(task, finished), daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """A refusal raises KeyboardInterrupt in this block."""
        try:
            with self._lock:
                if self.refusal:
                    raise KeyboardInterrupt
                self._thread_to_interrupt = threading.get_ident()
            yield
        finally:
            with self._lock:
                self._thread_to_interrupt = None

    def _repeat(self, task: Callable[[], None], finished: threading.Event) -> None:
        while not finished.wait(SYNC_SECONDS) and not self.refusal:
            try:
                task()
            except Exception as error:
                if _is_refusal(error):
                    self._interrupt(error)

    def _interrupt(self, refusal: Exception) -> None:
        with self._lock:
            if self._thread_to_interrupt and not self.refusal:
                # Not SIGINT: a background job ignores it, and it reaches only the main thread.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread_to_interrupt), ctypes.py_object(KeyboardInterrupt)
                )
            self.refusal = self.refusal or refusal


def _is_refusal(error: Exception) -> bool:
    """Whether trying again cannot help: the credentials, the bucket or the lease are gone."""
    return (
        isinstance(error, PermissionError | FileNotFoundError | RunError)
        or is_bad_request(error)
        # The client's own errors, when it cannot renew its credentials, have no common class.
        or any(word in type(error).__name__ for word in ("Credential", "Token"))
    )


class _Lease:
    """Object stores have no locks. The one writer keeps changing a file, and others watch it."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._path = f"{place.path}/{_LEASE}"
        self._holder = secrets.token_hex(8).encode()

    def take(self) -> None:
        in_use = InputError(f"{self._place.address} is being written by another process")
        if first := self._read():
            for _ in range(_MISSED_RENEWALS):
                time.sleep(SYNC_SECONDS)
                if self._read() != first:
                    raise in_use
        # Only some stores can "create unless it exists". So each rival writes its name, and
        # the one whose name is still there after a pause has the lease.
        self._write()
        time.sleep(SYNC_SECONDS / 3)
        if not self._read().startswith(self._holder):
            raise in_use

    def check(self) -> None:
        if not self._read().startswith(self._holder):
            raise RunError("another process has taken it over, or it was deleted")

    def renew(self) -> None:
        self.check()
        self._write()

    def release(self) -> None:
        self.check()
        self._place.files.rm_file(self._path)

    def _read(self) -> bytes:
        try:
            return bytes(self._place.files.cat_file(self._path))
        except FileNotFoundError:
            return b""

    def _write(self) -> None:
        self._place.files.pipe_file(self._path, b"%s %f" % (self._holder, time.time()))


class _Mirror:
    """Repeats the changes of `folder` in `place`, so that a cut anywhere leaves a usable run."""

    def __init__(self, folder: Path, place: Place, lease: _Lease) -> None:
        self.folder, self.place, self._lease = folder, place, lease
        self.holds_unsent_work = False
        self._sent: dict[str, tuple[int, int]] = {}

    def download(self) -> None:
        with self.place.plain_errors():
            self._settle()  # the last writer may have been killed
        self.place.download(self.folder)
        (self.folder / _LEASE).unlink()
        self._sent = self._versions()

    def upload(self) -> None:
        versions, changed = self._snapshot()
        # The files at the top describe one result. A checkpoint's, below them, stand alone.
        self._replace_together({name: changed[name] for name in changed if "/" not in name})
        self._sent |= {name: versions[name] for name in changed if "/" not in name}
        for name in (name for name in changed if "/" in name):
            self._put(name, changed[name])
            self._sent[name] = versions[name]
        for name in self._sent.keys() - versions.keys():
            self._remove(name)
            del self._sent[name]

    def _snapshot(self) -> tuple[dict[str, tuple[int, int]], dict[str, bytes]]:
        """Every file's version, and the changed files' content, oldest first, as of one moment."""
        while True:
            with suppress(FileNotFoundError):  # moved or removed while it was read
                versions, files = self._versions(), files_under(self.folder, "")
                changed = {
                    name: files.get(name, self.folder / name).read_bytes()
                    for name in sorted(versions, key=versions.__getitem__)
                    if versions[name] != self._sent.get(name)
                }
                if self._versions() == versions:
                    return versions, changed

    def _versions(self) -> dict[str, tuple[int, int]]:
        # The lock and half-written files are hidden ones, and so are left out.
        stats = {name: path.stat() for name, path in files_under(self.folder, "").items()}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}

    def _replace_together(self, contents: dict[str, bytes]) -> None:
        """As `atomic.replacing` does, so that `atomic.current` reads a download in the same way."""
        if contents:
            self._settle()  # an outage may have cut the last attempt
            for name, content in contents.items():
                self._put(f"{STAGING}/{name}", content)
            self._put(COMMITTED, b"")
            self._settle()

    def _settle(self) -> None:
        """Move what was committed into place, and drop what was not."""
        root = self.place.path
        staged = [f"{STAGING}/{name}" for name in self.place.names(STAGING)]
        if COMMITTED in staged:
            staged.remove(COMMITTED)
            for name in staged:
                self._lease.check()
                self.place.files.cp_file(f"{root}/{name}", f"{root}/{Path(name).name}")
            self._remove(COMMITTED)
        for name in staged:
            self._remove(name)

    def _put(self, name: str, content: bytes) -> None:
        self._lease.check()
        self.place.files.pipe_file(f"{self.place.path}/{name}", content)

    def _remove(self, name: str) -> None:
        self._lease.check()
        self.place.files.rm_file(f"{self.place.path}/{name}")
