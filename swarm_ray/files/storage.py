"""Data and run folders at an address such as `s3://`, seen as local paths.

Credentials come from each machine's own environment, never from an address or a job.
"""

import errno
import ntpath
import os
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from swarm_ray.errors import InputError
from swarm_ray.files.atomic import unmoved

UPLOADS_VARIABLE = "SWARM_RAY_UPLOADS"  # in a job: the folder of the files that came with it
_DOWNLOADS_AT_ONCE = 16
_AZURE = ("abfs", "abfss", "az")
OBJECT_STORES = ("s3", "s3a", "gs", "gcs", *_AZURE)


def is_url(source: str) -> bool:
    return "://" in source


def refuse_credentials(address: str) -> None:
    """Addresses are printed and recorded, so none may hold a secret."""
    scheme, _, rest = address.partition("://")
    if scheme in _AZURE:  # container@account names a place, not a user
        rest = re.sub(r"^[a-z0-9-]+@", "", rest)
    # An S3 secret key often has a slash in it, which hides it from a URL parser.
    if re.match(r"[^/]*(:.*)?@|.*\?.*=", rest):
        raise InputError(
            f"the {scheme}:// address holds a password or a query; "
            "give credentials in environment variables instead"
        )


def local_path(source: str) -> Path | None:
    """The path that `source` names, unless it is an address of another machine."""
    if not is_url(source):
        return Path(source).expanduser()
    return Path(Place(source).path) if source.startswith(("file://", "local://")) else None


def upload_name(path: str) -> str:
    """Where a job keeps the submitting machine's `path`, which may be a Windows one."""
    return ntpath.normpath(path).replace("\\", "/").replace(":", "").lstrip("/")


@contextmanager
def local_copy(source: str) -> Iterator[str]:
    """A file or folder under its own name on this machine, downloaded if it is elsewhere."""
    if not is_url(source):
        uploads = os.environ.get(UPLOADS_VARIABLE)
        uploaded = uploads and Path(uploads, upload_name(source))
        yield str(uploaded) if uploaded and uploaded.exists() else source
        return
    if path := local_path(source):
        yield str(path)
        return
    place = Place(source)
    with tempfile.TemporaryDirectory(prefix="swarm-ray-") as folder:
        copy = Path(folder, place.path.rpartition("/")[2])
        place.download(copy)
        yield str(copy)


class Place:
    """A file or folder on any file system that fsspec knows."""

    def __init__(self, address: str) -> None:
        import fsspec

        refuse_credentials(address)
        self.address = address
        scheme = address.partition("://")[0]
        try:
            self.files: Any = fsspec.filesystem(scheme, use_listings_cache=False)
        except ImportError as error:
            advice = 'install the extra: pip install "swarm-ray[s3]"' if scheme == "s3" else error
            raise InputError(f"{address}: no support for {scheme}:// here; {advice}") from None
        except Exception:  # an unknown scheme, or one that needs more than an address
            raise InputError(f"{address}: unknown kind of address; use s3:// or file://") from None
        self.path: str = fsspec.core.strip_protocol(address).rstrip("/")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each file system has exception classes of its own
            raise InputError(f"{self.address}: {plain_reason(error)}") from None

    def exists(self) -> bool:
        with self.plain_errors():
            return bool(self.files.exists(self.path))

    def names(self, subfolder: str = "") -> list[str]:
        """The files in this folder, or in a subfolder, and below it, relative to that folder."""
        folder = f"{self.path}/{subfolder}".rstrip("/")
        prefix = f"{folder}/"
        found = [name for name in self.files.find(folder) if name.startswith(prefix)]
        return [name.removeprefix(prefix) for name in found if not name.endswith("/")]

    def download(self, target: Path) -> None:
        with self.plain_errors():
            if self.files.info(self.path)["type"] == "file":
                self.files.get_file(self.path, str(target))
                return
            # Names are not patterns, so `get` is of no use: it would expand the [1] of `a[1].jpg`.
            copies = {f"{self.path}/{name}": inside(target, name) for name in self.names()}
            for folder in {copy.parent for copy in copies.values()}:
                folder.mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
                list(pool.map(self.files.get_file, copies, map(str, copies.values())))


def plain_reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "not found"
    if isinstance(error, PermissionError):
        return "access denied; check the credentials, which may have expired"
    if is_bad_request(error):
        return "the request was refused; check the address, and whether the credentials expired"
    return " ".join(str(error).split())


def is_bad_request(error: Exception) -> bool:
    """HTTP 400, which is all that S3 says of an expired token in answer to a HEAD request."""
    return getattr(error, "errno", None) == errno.EINVAL


def inside(folder: Path, name: str) -> Path:
    """The path of a file that came from elsewhere, which must not lead out of `folder`."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise InputError(f"the file name {name!r} leads out of its folder")
    return path


def files_under(path: Path, name: str) -> dict[str, Path]:
    """A file, or a folder's files, by their names below `name`. Hidden ones may hold secrets."""
    if path.is_file():
        return {name: path}
    found = {}
    for folder, folders, files in os.walk(path, followlinks=True):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        for file in (Path(folder, each) for each in sorted(files) if not each.startswith(".")):
            found[Path(name, file.relative_to(path)).as_posix()] = file
    return found | {Path(name, each).as_posix(): file for each, file in unmoved(path).items()}
