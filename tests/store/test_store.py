import numpy as np
import pytest

from mil_viewer.store.array_cache import read_arrays, write_arrays
from mil_viewer.store.atomic import replacing
from mil_viewer.store.memory_cache import MemoryCache
from mil_viewer.store.settings import load_settings, remember_slide, update_settings


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "work.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_flipped_byte_in_a_cache_file_is_noticed(tmp_path):
    path = tmp_path / "chunk"
    write_arrays(path, {"values": np.arange(100.0)}, "note")
    assert read_arrays(path)[0]["values"][99] == 99
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    assert read_arrays(path) is None


def test_the_memory_cache_drops_what_was_used_longest_ago():
    cache = MemoryCache(100)
    cache.put("a", 1, 40)
    cache.put("b", 2, 40)
    cache.get("a")
    cache.put("c", 3, 40)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


def test_settings_keep_each_other_and_recent_slides_do_not_repeat():
    update_settings(theme="light")
    for name in "aba":
        remember_slide(name)
    assert (load_settings().theme, load_settings().recent_slides) == ("light", ["a", "b"])
