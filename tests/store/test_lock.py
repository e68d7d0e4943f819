"""A run folder's lock, on file systems that refuse `flock`."""

import errno
import os

import pytest

from swarm_ray.errors import InputError
from swarm_ray.store.folder import locked, refuse_taken


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_is_locked_without_flock(code, tmp_path, monkeypatch, recwarn):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with locked(tmp_path):
        refuse_taken(tmp_path)
        with pytest.raises(InputError, match="in use by another"), locked(tmp_path):
            pass
    with locked(tmp_path):
        assert not recwarn.list
