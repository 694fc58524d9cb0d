"""Cache files of named arrays. A cache may fail without failing the work that it speeds up."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mil_viewer.errors import describe
from mil_viewer.store.atomic import write_bytes

FORMAT_VERSION = "1"
Arrays = dict[str, NDArray[Any]]

_log = logging.getLogger(__name__)


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], note: str = "") -> None:
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"format_version": FORMAT_VERSION, "note": note, "crc32": _checksum(packed, note)}
    try:
        write_bytes(path, save(packed, metadata), durable=False)
    except OSError as error:
        _log.warning("The cache could not be written: %s", describe(error))


def read_arrays(path: Path) -> tuple[Arrays, str] | None:
    """Return the arrays and their note, or None if the file is missing, damaged or outdated."""
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError):
        return None
    note = metadata.get("note", "")
    intact = metadata.get("crc32") == _checksum(arrays, note)
    return (arrays, note) if intact and metadata.get("format_version") == FORMAT_VERSION else None


def _checksum(arrays: Arrays, note: str) -> str:
    checksum = zlib.crc32(note.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, zlib.crc32(name.encode(), checksum))
    return str(checksum)
