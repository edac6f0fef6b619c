"""The errors that the package raises on purpose. Each one says whose fault it is."""

from __future__ import annotations

import difflib
import importlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType


class VoiceEvalError(Exception):
    """A problem with a message that a user can act on; shown without a traceback."""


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
    """A service's outage, rate limit or nonsense. The trial is an error and is placed again."""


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


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"{module} is not installed. Run: pip install 'pytest-voiceeval[{extra}]'") from error


_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@\"]+(?=@)"  # user:password@ or token@ in a URL
    r"|(?P<keep>[?&](?:[\w-]*(?:key|token|secret|signature|password|auth|authorization|credentials?|jwt)"
    r"|sig|pass|pwd|code)=)[^&\s\"'\\]+"
    r"|(?P<scheme>\bBearer )[\w.~+/=-]{12,}"
    r"|\bsk[-_][\w*-]{16,}",
    re.IGNORECASE,
)
# Shorter values of secret-sounding variables are switches ("1", "false") that also occur in ordinary text.
_SHORTEST_SECRET = 8
_secrets: set[str] = set()


def keep_secret(value: str) -> str:
    """Have `redact` hide a value that is not in a secret-sounding environment variable. Returns the value."""
    if len(value) >= _SHORTEST_SECRET:
        _secrets.add(value)
    return value


def redact(text: str) -> str:
    """Hide keys. Everything written to a run's folder or a report passes through here."""
    values = (os.environ.get(name, "") for name in os.environ if _SECRET_NAME.search(name))  # Safe in any thread.
    from_env = (value for value in values if len(value) >= _SHORTEST_SECRET)
    for secret in sorted({*_secrets, *from_env}, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return _SECRET_IN_TEXT.sub(lambda match: f"{match['keep'] or match['scheme'] or ''}[hidden]", text)


def excerpt(words: object, limit: int = 300) -> str:
    """Another's words on one short line. Keys are hidden before the cut, which could leave half of one to be seen."""
    text = " ".join(redact(str(words)).split())
    return text if len(text) <= limit else f"{text[:limit].rstrip()}..."


# Control characters, and those that reorder text or are not allowed in XML.
_UNPRINTABLE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text made safe for a terminal: keys are hidden, and control characters are shown instead of obeyed."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], redact(text))
