"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds.

    A cache passes `durable=False`: it can be rebuilt, so it need not wait for the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700 if private else 0o777)
    scratch = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        scratch.touch(0o600 if private else 0o666)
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


def write_bytes(path: Path, data: bytes, *, private: bool = False, durable: bool = True) -> None:
    with replacing(path, private=private, durable=durable) as scratch:
        scratch.write_bytes(data)
