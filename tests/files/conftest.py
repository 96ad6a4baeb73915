import pytest

from shadowsift.files.opening import open_source
from shadowsift.files.options import ReadOptions
from shadowsift.files.reader import Reader


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    """A path, or a file's content, as a frame whose `attrs` hold the notes and the form."""

    def load(content, **options):
        path = save(content) if isinstance(content, str | bytes) else content
        with open_source(path, ReadOptions(**options)) as source:
            names = [name for name in source.names if name not in source.index]
            frame = Reader(source, names).frame()
        frame.attrs.update(notes=" ".join(source.notes.values()), form=source.form)
        return frame

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("shadowsift.files.delimited.BLOCK_LENGTH", 64)
