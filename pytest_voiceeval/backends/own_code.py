"""The text of a team's own code. A name or an id that stands there is the bot's, and no slip or chance."""

from __future__ import annotations

import os
import re
from functools import cache
from itertools import islice
from pathlib import Path

_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".go", ".rb", ".java", ".kt", ".cs", ".php", ".rs", ".env")
# A larger file is a bundle, and a root with more folders is no single project.
_MAX_FILE_BYTES, _MAX_FOLDERS = 1_000_000, 5_000


def is_in_code(word: str, root: Path) -> bool:
    code, wanted = _code(root), word.encode(errors="replace")
    return wanted in code and re.search(rb"(?<!\w)" + re.escape(wanted) + rb"(?!\w)", code) is not None


def defines(name: str, root: Path) -> bool:
    """Whether the code has a function or a tool of that name, and not only the word."""
    word = re.escape(name.encode(errors="replace"))
    forms = (
        rb"(?:def|function|func|fn|const|let) +%s\b" % word,
        rb"""(?i:name|tool|function)\w*["']? *[:=(] *["']%s["']""" % word,
        rb"\b%s *[:=] *(?:[\w.]*tool\w*\(|async\b)" % word,
    )
    return is_in_code(name, root) and re.search(b"|".join(forms), _code(root)) is not None


@cache
def names_with_words(root: Path) -> set[str]:
    """The names in the code that have several words, as those of tools mostly do."""
    return {name.decode() for name in re.findall(rb"\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b", _code(root))}


@cache
def _code(root: Path) -> bytes:
    """Without tests, hidden folders and installed packages."""
    paths: list[Path] = []
    for folder, inside, files in islice(os.walk(root), _MAX_FOLDERS):
        others = ("node_modules", "site-packages", "voiceeval-runs")
        inside[:] = [] if "pyvenv.cfg" in files else [one for one in inside if one[0] != "." and one not in others]
        paths += (Path(folder, file) for file in files if file.endswith(_SUFFIXES) and not file.startswith("test_"))
    readable = (path for path in paths if path.is_file() and os.access(path, os.R_OK))
    return b"\n".join(path.read_bytes() for path in readable if path.stat().st_size < _MAX_FILE_BYTES)
