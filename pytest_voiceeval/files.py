"""Writing files so that a killed process or a full disk never leaves half of one."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
import uuid
from pathlib import Path

_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 80


def write_atomically(path: Path, content: bytes | str) -> None:
    """Readers see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def safe_name(text: str) -> str:
    """One path component for any text. Plain names stay as they are; a changed one gains a hash, so stays unique."""
    name = re.sub(r"[^\w.@+-]", "_", unicodedata.normalize("NFC", text)).strip(".")
    name = name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    if name == text and name and not _WINDOWS_DEVICES.fullmatch(name):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def cache_dir() -> Path:
    """Where converted models and cached results live: `VOICEEVAL_CACHE`, or the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("VOICEEVAL_CACHE") or platformdirs.user_cache_dir("voiceeval"))
