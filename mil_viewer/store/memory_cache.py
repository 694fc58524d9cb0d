"""A least-recently-used cache, limited in bytes and safe to share between threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class MemoryCache(Generic[Key, Value]):
    def __init__(self, limit_bytes: int) -> None:
        self._free_bytes = limit_bytes
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Key, value: Value, size_bytes: int) -> None:
        """Store a value. The newest one always stays, even if it alone exceeds the limit."""
        with self._lock:
            if key in self._entries:
                self._free_bytes += self._entries.pop(key)[1]
            self._entries[key] = value, size_bytes
            self._free_bytes -= size_bytes
            while self._free_bytes < 0 and len(self._entries) > 1:
                self._free_bytes += self._entries.popitem(last=False)[1][1]
