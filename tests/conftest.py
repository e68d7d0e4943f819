from pathlib import Path

import pytest

from swarm_ray.data import dataset as datasets
from swarm_ray.data import precision
from swarm_ray.data.formats import arrow, batches, compiled, content, delimited

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, one process gets all tests that share a Ray, a cluster or data."""
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        item.add_marker(
            pytest.mark.xdist_group("ray" if item.get_closest_marker("ray") else folder)
        )


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs ../shared/data")
    return SHARED_DATA


@pytest.fixture
def in_batches(monkeypatch):
    def shrink(piece_bytes=20_000):
        monkeypatch.setattr(compiled, "ARROW_FROM_BYTES", 0)
        monkeypatch.setattr(compiled, "ARROW_FROM_BYTES_A_COLUMN", 0)
        monkeypatch.setattr(delimited, "PIECE_BYTES", piece_bytes)
        monkeypatch.setattr(delimited, "PIECE_BYTES_A_COLUMN", 0)
        monkeypatch.setattr(content, "ON_DISK_FROM_BYTES", 1)
        monkeypatch.setattr(batches, "BATCH_CELLS", 4096)
        monkeypatch.setattr(arrow, "_VARIED", 10)

    return shrink


@pytest.fixture
def as_float32(monkeypatch):
    monkeypatch.setattr(precision, "FLOAT32_FROM_ROWS", 1)
    monkeypatch.setattr(precision, "FLOAT32_FROM_CELLS", 1)
    monkeypatch.setattr(datasets, "SHARED_FROM_CELLS", 1)
