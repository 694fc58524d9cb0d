"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mil_viewer.store.folders import is_ours, make_folder

SCRATCH_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds.

    A cache passes `durable=False`: it can be rebuilt, so it need not wait for the disk.
    """
    make_folder(path.parent)
    scratch = path.with_name(f".{secrets.token_hex(8)}{SCRATCH_SUFFIX}")
    try:
        scratch.touch(0o600 if is_ours(path) else 0o666)
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as scratch:
        scratch.write_bytes(data)


def set_aside(path: Path) -> Path:
    """Keep a damaged file under a name that nothing else will take."""
    return path.rename(path.with_name(f"{path.name}.damaged-{secrets.token_hex(4)}"))
