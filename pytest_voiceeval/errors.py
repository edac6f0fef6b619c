"""The errors that the package raises on purpose. Each one says whose fault it is."""

from __future__ import annotations

import difflib
import importlib
import re
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from pytest_voiceeval.secrets import hide_in_message, hide_in_result


class VoiceEvalError(Exception):
    """A problem with a message that a user can act on; shown without a traceback."""

    def __str__(self) -> str:
        """It may quote a URL that was refused before its secrets were known."""
        return hide_in_message(super().__str__())


class InputError(VoiceEvalError):
    """A file that cannot be used, as `path:line: problem` with the fix on the next line."""

    def __init__(self, path: Path | str, line: int | None, problem: str, fix: str) -> None:
        super().__init__(path, line, problem, fix)
        self.path, self.line, self.problem, self.fix = Path(path), line, problem, fix

    def __str__(self) -> str:
        return f"{display_path(self.path)}{f':{self.line}' if self.line else ''}: {self.problem}\n  fix: {self.fix}"


class SetupError(VoiceEvalError):
    """No call can work until the user acts: a missing key or extra, a wrong model, a dead URL. Stops the run."""


class ProviderError(VoiceEvalError):
    """A service's outage, rate limit or nonsense. The trial is an error and is retried."""


class AgentError(VoiceEvalError):
    """The agent under test broke the call: it crashed, flooded the line or sent garbage. The trial fails."""


class CannotRun(VoiceEvalError):
    """This scenario needs something that the run lacks, such as an LLM caller. Its trials are skipped."""


def display_path(path: Path) -> str:
    """The path as a user would type it from the current folder."""
    try:
        return path.resolve().relative_to(Path.cwd().resolve()).as_posix()
    except (ValueError, OSError):
        return str(path)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A fix for an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.6)
    if close:
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "remove it"


def counted(number: int, noun: str) -> str:
    """Such as "1 trial" or "2 trials"."""
    return f"{number} {plural(noun, number)}"


def listed(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plural(noun: str, number: int) -> str:
    return noun if number == 1 else f"{noun}s"


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"{module} is not installed. Run: pip install 'pytest-voiceeval[{extra}]'") from error


# Control characters, and those that reorder text or are not allowed in XML.
_UNPRINTABLE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


# What GitHub Actions, Azure Pipelines, TeamCity, Jenkins and GitLab obey when they find it in a log.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\w*\[)|\[(?=\[ATTACHMENT\|)", re.MULTILINE)


def no_commands(text: str) -> str:
    """Break anything that a CI system would take for a command with a backslash."""
    return _CI_COMMAND.sub(r"\g<0>\\", text)


def printable(text: str) -> str:
    """Text made safe for a terminal or a CI log: keys are hidden, and no control character or command acts."""
    return no_commands(_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], hide_in_result(text)))
