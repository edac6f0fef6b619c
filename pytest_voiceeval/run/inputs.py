"""Digests of the project's files that a run reads, so that calls placed before and after a change are never mixed."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pytest_voiceeval.config import Settings
from pytest_voiceeval.files import names_text_file
from pytest_voiceeval.record.expectation import digest

_PROMPT_SUFFIXES = (".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2")
_PROFILE = "the profile "
_INSTALLED = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"), f"{Path(__file__).parents[1]}{os.sep}")

# Every prompt-like file that this process has opened, and whether it only ever read it.
_opened: dict[str, bool] = {}


class Inputs:
    """Finds the project's modules and prompt files as this process loads them. Keeps those that it has seen."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: set[str] = set()
        self._modules = 0
        _listen_for_opens()
        _opened.clear()

    def new(self, *also: Path | None) -> dict[str, str]:
        """The digests of what was first read since the last time, by path from the root."""
        files = {str(path) for path in also if path} | {file for file, read in _opened.copy().items() if read}
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            found = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
            files |= {file for file in found if isinstance(file, str)}
        fresh, self._seen = files - self._seen, self._seen | files
        own = (Path(file).absolute() for file in sorted(fresh) if _is_the_projects(file))
        return {_from_root(path, self._root): file_digest(path) for path in own if path.is_file()}


def configured_inputs(settings: Settings) -> dict[str, str]:
    """The digests of the profiles in use, their prompts, and the files that a `start` command names."""
    found, root = {}, settings.root
    for name, profiles in ((settings.agent, settings.agents), (settings.caller, settings.callers)):
        if profile := profiles.get(name):
            found[_PROFILE + name] = digest(profile.model_dump(mode="json", exclude_defaults=True))
            words = profile.start.split() if isinstance(profile.start, str) else profile.start or []
            modules = [f"{word.partition(':')[0].replace('.', '/')}.py" for word in words]
            files = [word for word in words if Path(word).suffix in (".py", ".js", ".ts", ".sh")] + modules
            files += [profile.prompt.strip()] if profile.prompt and names_text_file(profile.prompt) else []
            paths = (root / file.replace("\\", "/") for file in files)
            found |= {_from_root(path, root): file_digest(path) for path in paths if os.path.isfile(path)}  # noqa: PTH113
    return found


def changed_since(stored: Mapping[str, str], settings: Settings) -> list[str]:
    """The inputs of a stored run that are now different, or gone."""
    configured = configured_inputs(settings)
    now = {name: configured.get(name) or file_digest(settings.root / name) for name in stored}
    return [name for name in stored if now[name] != stored[name]]


def file_digest(path: Path) -> str:
    """The same in a checkout with Windows line ends, and empty for a file that cannot be read."""
    try:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12]
    except OSError:
        return ""


def _is_the_projects(file: str) -> bool:
    return not file.startswith(_INSTALLED) and "site-packages" not in file and "dist-packages" not in file


def _from_root(path: Path, root: Path) -> str:
    same_drive = path.drive == root.drive
    return Path(os.path.relpath(path, root) if same_drive else path).as_posix()


@cache
def _listen_for_opens() -> None:
    """An audit hook sees the prompts that an agent's own code reads. It cannot be removed, so there is only one."""

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(args[0], str | Path) and str(args[0]).endswith(_PROMPT_SUFFIXES):
            file = os.path.abspath(args[0])  # noqa: PTH100
            _opened[file] = _opened.get(file, True) and not args[2] & (os.O_WRONLY | os.O_RDWR)

    sys.addaudithook(hook)
