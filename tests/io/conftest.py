import pytest

from separatrix.io.files import read_file_dataset
from separatrix.io.formats import delimited
from tests.io.tables import SIZE, STATUS


@pytest.fixture(params=["single pass", "typed pass"])
def write_file(request, tmp_path, monkeypatch):
    """Write a text file. Each test runs with the small-file and the large-file code path."""
    if request.param == "typed pass":
        monkeypatch.setattr(delimited, "_MAX_SINGLE_PASS_BYTES", 0)

    def write_file(text, encoding="utf-8", name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.fixture
def write_columns(write_file):
    """Write a CSV file with `size`, `status` and the given columns, sorted by class."""

    def write_columns(columns=None, delimiter=","):
        columns = {"size": SIZE, "status": STATUS} | (columns or {})
        rows = [columns, *zip(*columns.values(), strict=True)]
        lines = (delimiter.join(f'"{c}"' if "," in str(c) else str(c) for c in r) for r in rows)
        return write_file("\n".join(lines))

    return write_columns


@pytest.fixture
def read_columns(write_columns):
    def read_columns(columns=None, delimiter=",", **options):
        return read_file_dataset(write_columns(columns, delimiter), **options)

    return read_columns
