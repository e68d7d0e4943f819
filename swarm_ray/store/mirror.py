"""A run folder in object storage: written on this machine, and copied there as it changes."""

import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarm_ray.errors import InputError, RunError
from swarm_ray.store.storage import Place, files_under

SYNC_SECONDS = 3.0
_LEASE = ".lease"
_MISSED_RENEWALS = 4  # after so many, the lease's holder counts as dead


@contextmanager
def mirrored(place: Place, *, new: bool) -> Iterator[Path]:
    """A local stand-in for `place`, with the files that are there already."""
    if new and place.exists():
        raise InputError(f"{place.address} exists already; choose another --out, or resume it")
    lease = _Lease(place)
    with place.plain_errors():
        lease.take()
    folder = Path(tempfile.mkdtemp(prefix="swarm-ray-"), place.path.rpartition("/")[2])
    try:
        if not new:
            place.download(folder)
            (folder / _LEASE).unlink()
    except BaseException:
        lease.release()
        shutil.rmtree(folder.parent)
        raise
    mirror = _Mirror(folder, place, lease)
    mirror.start()
    try:
        yield folder
    finally:
        mirror.finish()
        shutil.rmtree(folder.parent)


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
            self._place.files.rm_file(self._path)
        try:
            self._write("create")
        except FileExistsError:
            raise in_use from None

    def renew(self) -> None:
        if not self._read().startswith(self._holder):
            raise RunError("another process has taken it over")
        self._write("overwrite")

    def release(self) -> None:
        self._place.files.rm_file(self._path)

    def _read(self) -> bytes:
        try:
            return bytes(self._place.files.cat_file(self._path))
        except FileNotFoundError:
            return b""

    def _write(self, mode: str) -> None:
        self._place.files.pipe_file(self._path, b"%s %f" % (self._holder, time.time()), mode=mode)


class _Mirror(threading.Thread):
    def __init__(self, folder: Path, place: Place, lease: _Lease) -> None:
        super().__init__(daemon=True)
        self._folder, self._place, self._lease = folder, place, lease
        self._sent = self._versions()
        self._finished = threading.Event()

    def run(self) -> None:
        while not self._finished.wait(SYNC_SECONDS):
            with suppress(Exception):  # an outage must not end the run; `finish` reports it
                self._sync()

    def finish(self) -> None:
        self._finished.set()
        self.join()
        try:
            self._sync()
            self._lease.release()
        except Exception as error:
            raise RunError(
                f"could not write to {self._place.address} ({error}); the run is in {self._folder}"
            ) from None

    def _sync(self) -> None:
        """Repeat the changes in their order, removals last, so that a cut leaves a usable run."""
        self._lease.renew()
        versions = self._versions()
        for name in sorted(versions, key=versions.__getitem__):
            if self._sent.get(name) != versions[name]:
                content = (self._folder / name).read_bytes()
                self._place.files.pipe_file(f"{self._place.path}/{name}", content)
                self._sent[name] = versions[name]
        for name in self._sent.keys() - versions.keys():
            self._place.files.rm_file(f"{self._place.path}/{name}")
            del self._sent[name]

    def _versions(self) -> dict[str, tuple[int, int]]:
        # The lock and half-written files are hidden ones, and so are left out.
        stats = {name: path.stat() for name, path in files_under(self._folder, "").items()}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}
