"""Reading files as people save them, and writing them so that a crash or a full disk never leaves half of one."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import unicodedata
import uuid
from pathlib import Path

from pytest_voiceeval.errors import InputError

_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 80
# The largest public benchmark database is 7 MB.
LARGEST_FILE = 100_000_000
# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if b"\0" in data[:2]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def read_text(path: Path) -> str:
    """A text file in UTF-8, -16 or -32 or Windows-1252, with any line ends, as composed Unicode with `\\n`."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(path, None, f"the file is over {LARGEST_FILE // 10**6} MB", "split it, or make it smaller")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(path, None, f"cannot read the file: {error.strerror}", "check the path") from error
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        text = data.decode("cp1252", errors="replace")
        # Western text has an accent here and there. A run of them is another code page, and so is no UTF-8 beside it.
        if re.search(r"[\0\ufffd]|[^\0-\x7f]{3}|[\xc2\xc3][^\0-\x7f]", text):
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(path, line, "the text is in an unknown encoding", "save the file as UTF-8") from None
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def syntax_fix(text: str, line: int | None, otherwise: str) -> str:
    """The fix for a line that does not parse. What pasting leaves behind is hard to see, so it is named."""
    words = "".join(text.split("\n")[(line or 1) - 1 : line])
    if text.lstrip().startswith("```") or words.startswith("```"):
        return "remove the ``` lines around the content"
    if "\xa0" in words:
        return "replace the no-break spaces on that line with plain ones"
    return "use straight quotes, not curly ones" if re.search(r"[:=,] *[\u2018\u201c]", words) else otherwise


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
