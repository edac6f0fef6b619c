"""Making a plain `pytest` call a project's bot, by the least change to its configuration."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from pytest_voiceeval.config import pytest_options
from pytest_voiceeval.errors import InputError, display_path
from pytest_voiceeval.files import write_atomically

# Each file that pytest reads, in its order of precedence, with the heading of its options.
_HEADINGS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), rb"pytest"),
    "pyproject.toml": rb"tool\.pytest(?:\.ini_options)?",
    "tox.ini": rb"pytest",
    "setup.cfg": rb"tool:pytest",
}


def set_up_pytest(folder: Path, agent: str, scenarios: str) -> str:
    """Set `voice_agent`, and add the scenarios' folder to any `testpaths`. Returns a sentence that says so."""
    options = pytest_options(folder) or {}
    if re.search(r"--(voice-)?agent\b", str(options.get("addopts", ""))):
        raise InputError(folder, None, "pytest's `addopts` chooses another agent", "take `--agent` out of it")
    for conftest in (folder / "conftest.py", folder / scenarios / "conftest.py"):
        if conftest.is_file() and re.search(rb"(?m)^(?:async )?def voice_agent\(", conftest.read_bytes()):
            problem = "its `voice_agent` fixture would answer in place of the new profile"
            raise InputError(conftest, None, problem, "remove the fixture, or move it beside the tests that need it")
    file, text, start = _configuration(folder, has_options=bool(options))
    head, (section, *rest) = text[:start], re.split(rb"(?m)^(?=\[)", text[start:], maxsplit=1)
    is_toml, end = file.suffix == ".toml", b"\r\n" if b"\r\n" in text else b"\n"
    setting = f"voice_agent = {json.dumps(agent) if is_toml else agent}".encode()
    section, replaced = re.subn(rb"(?m)^([ \t]*)voice_agent\s*[=:][^\r\n]*", rb"\g<1>" + setting, section)
    if not replaced:  # In an ini file, a line that is indented further than ours would continue our value.
        indent = next(iter(re.findall(rb"(?m)^([ \t]*)\S", section)), b"")
        section = end + indent + setting + (section or end)
    done = f"It is the `voice_agent` in {display_path(file)}"
    done += f", in place of {options['voice_agent']}" if replaced else ""
    paths = options.get("testpaths", [])
    paths = shlex.split(paths) if isinstance(paths, str) else paths
    if paths and not {".", scenarios} & {Path(path).as_posix() for path in paths}:
        section = re.sub(rb"""(?m)^[ \t]*testpaths[ \t]*[=:][ \t]*(\[|"+|'+)?""", _with_path(scenarios), section)
        done += f", whose `testpaths` now has {scenarios}"
    write_atomically(file, head + section + b"".join(rest))
    return f"{done}."


def _configuration(folder: Path, *, has_options: bool) -> tuple[Path, bytes, int]:
    """The file to edit, its content with a heading for pytest's options, and where that heading's line ends."""
    for name, heading in _HEADINGS.items():
        file = folder / name
        text = file.read_bytes() if file.is_file() else b""
        if headings := list(re.finditer(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*\[ *%s *\][^\r\n]*" % heading, text)):
            return file, text, headings[-1].end()
        if file.is_file() and "pytest." in name:  # pytest takes such a file even if it is empty.
            return file, text + b"\n[pytest]", len(text + b"\n[pytest]")
    if has_options:  # They are written in some other way, and a pytest.ini would override them.
        fix = "put them under a heading such as [tool.pytest.ini_options]"
        raise InputError(folder, None, "cannot find the heading of pytest's options", fix)
    return folder / "pytest.ini", b"[pytest]", len(b"[pytest]")


def _with_path(path: str) -> Callable[[re.Match[bytes]], bytes]:
    """Puts a path first in a TOML list, or in a string of paths."""
    return lambda start: start[0] + (f'"{path}", ' if start[1] == b"[" else f"{path} ").encode()
