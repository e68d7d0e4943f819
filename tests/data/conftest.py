import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file and returns its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save
