import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_voiceeval.providers import cache

pytestmark = pytest.mark.usefixtures("own_cache")

KEY = cache.key("voice", b"Hello")
ENTRY = cache.Entry(b"samples" * 100, work=0.25)


def stored_files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_entry_comes_back_with_its_work():
    assert cache.get(KEY) is None
    cache.put(KEY, ENTRY)
    assert cache.get(KEY) == ENTRY


def test_a_key_depends_on_where_its_parts_end():
    assert len({cache.key("ab", "c"), cache.key("a", "bc"), cache.key("abc"), cache.key("\ud800")}) == 4


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: bytes(4), lambda data: data[:-1], lambda data: data[:-1] + b"!"]
)
def test_a_broken_entry_is_a_miss_and_can_be_replaced(own_cache, damage):
    cache.put(KEY, ENTRY)
    (path,) = stored_files(own_cache)
    path.write_bytes(damage(path.read_bytes()))
    assert cache.get(KEY) is None
    cache.put(KEY, ENTRY)
    assert cache.get(KEY) == ENTRY


def test_a_full_disk_loses_only_the_entry(own_cache, monkeypatch):
    def fill_up(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    cache.put(KEY, ENTRY)
    assert cache.get(KEY) is None
    assert stored_files(own_cache) == []


def test_the_entry_that_was_used_longest_ago_is_evicted(own_cache, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 256 * 2 * 4096)
    cache.put("00old", ENTRY)
    cache.put("00unused", ENTRY)
    for path in stored_files(own_cache):
        os.utime(path, (1, 1) if path.name == "old" else (2, 2))
    cache.get("00old")
    cache.put("00new", ENTRY)
    assert {path.name for path in stored_files(own_cache)} == {"old", "new"}


def test_readers_never_see_half_of_a_write():
    entries = [cache.Entry(bytes([number]) * 200_000, number) for number in range(4)]
    cache.put(KEY, entries[0])

    def write_then_read(entry):
        cache.put(KEY, entry)
        return cache.get(KEY)

    with ThreadPoolExecutor(4) as pool:
        assert all(found in entries for found in pool.map(write_then_read, entries * 20))
