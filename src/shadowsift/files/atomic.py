"""Write a file completely or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block ends without an error."""
    given = Path(path)
    if given.exists() and not given.is_file() and not given.is_dir():
        yield given  # a pipe or a device such as /dev/stdout, which must not be replaced
        return
    check_writable(given)
    final = given.resolve()  # a link keeps pointing at the file
    temporary = final.with_name(f".shadowsift-{secrets.token_hex(6)}{final.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(final)
    except OSError as error:
        raise OSError(f"Cannot write {given}: {error.strerror or error}.") from None
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Fail now, with the reason, where writing to `path` would fail later."""
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.exists() and not path.is_file():
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {folder} does not exist.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"Cannot write {path}: permission denied. Choose another place.")
