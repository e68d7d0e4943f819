"""A job's input files, wherever they are stored."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from swarm_ray.config import Settings
from swarm_ray.config.loading import PATH_SETTINGS
from swarm_ray.files import storage


@contextmanager
def local_sources(source: str, settings: Settings) -> Iterator[tuple[str, Settings]]:
    """The source and settings, with each remote file replaced by a local copy.

    Stay inside for as long as the job lasts: pictures are opened only when they are needed.
    """
    with ExitStack() as copies:
        local = {
            key: copies.enter_context(storage.local_copy(path))
            for key in PATH_SETTINGS
            if (path := getattr(settings, key))
        }
        yield copies.enter_context(storage.local_copy(source)), settings.model_copy(update=local)
