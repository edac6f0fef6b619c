"""Results that are costly to make, stored under a hash of all that went into them.

    key = cache.key("piper", voice, text)
    entry = cache.get(key)
    if entry is None:
        cache.put(key, cache.Entry(audio, work=0.4))

Any number of processes may share the cache without a lock, because an entry appears whole or not at all. The cache
never raises: an entry that is unreadable or fails its checksum is a miss, and one that cannot be written is dropped.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

from pytest_voiceeval.files import cache_dir, write_atomically

# About 18 hours of speech.
SIZE_LIMIT = 2 * 1024**3
# A key's first byte picks its folder. Each folder keeps to its share of the limit, so a write looks at few files.
_FOLDERS = 256
# A file takes at least one block of the disk, however short it is.
_BLOCK = 4096
_CHECKSUM = struct.Struct("<I")
_WORK = struct.Struct("<d")


@dataclass(frozen=True)
class Entry:
    """`work` is the seconds that making `data` took, so that a hit can be charged as the first request was."""

    data: bytes
    work: float


def key(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()


def get(key: str) -> Entry | None:
    path = _path(key)
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, body = stored[: _CHECKSUM.size], stored[_CHECKSUM.size :]
    if len(body) < _WORK.size or checksum != _CHECKSUM.pack(zlib.crc32(body)):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the entries that were used longest ago are evicted first
    return Entry(body[_WORK.size :], _WORK.unpack_from(body)[0])


def put(key: str, entry: Entry) -> None:
    path = _path(key)
    body = _WORK.pack(entry.work) + entry.data
    with contextlib.suppress(OSError):
        write_atomically(path, _CHECKSUM.pack(zlib.crc32(body)) + body)
        _evict(path.parent)


def _path(key: str) -> Path:
    return cache_dir() / "results" / key[:2] / key[2:]


def _evict(folder: Path) -> None:
    files = []
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process is at work here too
            status = path.stat()
            files.append((status.st_mtime_ns, max(status.st_size, _BLOCK), path))
    room = SIZE_LIMIT // _FOLDERS
    for _, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
