import pytest

import tracerisk


@pytest.fixture
def file(tmp_path):
    """Write text or bytes, and return the path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(file):
    """Read text as a file."""
    return lambda content, **options: tracerisk.read(file(content), **options)
