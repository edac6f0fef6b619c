"""Reads a hosted service's failures: the status, the service's own words, the wait that it asks for, and the cause."""

from __future__ import annotations

import email.utils
import re
import time
import warnings
from collections.abc import Mapping
from datetime import UTC

from pytest_voiceeval import network
from pytest_voiceeval.errors import ProviderError
from pytest_voiceeval.secrets import excerpt

# Refusals that no retry mends, by the words of the reply, with what to tell the user.
_ACCOUNT_PROBLEMS = {
    r"paid_plan_required": "this voice or model needs a paid plan; name another",
    r"detected_unusual_activity": "the free account is blocked, as happens behind a proxy or a VPN; use a paid plan",
    r"missing_permissions": "the key lacks a permission; add it in the key's settings",
    r"insufficient_quota|quota_exceeded|credit_balance_exhausted": "the account has no credit left",
}
_DAILY_LIMIT = re.compile(r"per[ _-]?day|\b[RT]PD\b|\bdaily\b", re.IGNORECASE)
_UNKNOWN = r"(?:invalid|unknown|no such|not[ _]found|does not exist)"
_UNKNOWN_NAME = re.compile(
    rf"{_UNKNOWN}[ _'\"`]*(?:model|voice)|(?:model|voice)\S* ?(?:\S+ )?(?:was )?{_UNKNOWN}", re.IGNORECASE
)
_ASKED_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Refused(ProviderError):
    """The service will not take this request, such as one that is too long, but may take others."""


class StatusError(Exception):
    """A refusal that came over a WebSocket, in the form that the SDKs give an HTTP status."""

    def __init__(self, status_code: int, body: object, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(body)
        self.status_code, self.body, self.headers = status_code, body, headers


def status_of(error: Exception) -> int | None:
    """The HTTP status of an SDK's error. Some SDKs also raise with a 200, for a body that they cannot read."""
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) and status >= 300 else None


def account_problem(error: Exception) -> str | None:
    """What is wrong with the account, if no request can work today."""
    status, body = status_of(error), str(getattr(error, "body", ""))
    for sign, problem in _ACCOUNT_PROBLEMS.items():
        if status and re.search(sign, body):
            return problem
    if status == 429 and _DAILY_LIMIT.search(body):
        return "the account's daily limit is used up; raise it, or go on later with --voice-resume"
    return "the account has no credit left" if status == 402 else None


def names_unknown_model(error: Exception) -> bool:
    """Whether the service has no such model, voice or route."""
    return status_of(error) in (404, 410) or bool(_UNKNOWN_NAME.search(str(getattr(error, "body", ""))))


def unknown_parameter(name: str) -> re.Pattern[str]:
    """A pattern for the ways in which servers say that they take no top-level parameter of this name.

    The mere word is not enough: a refusal may quote the prompt, a tool's schema or the whole request.
    """
    kind = r"(?:parameter|param|argument|field|key|property|name)s?"
    quoted = rf"""[\['"`]+(?:body\.)?{name}[\]'"`]+"""
    word = rf"""(?:{quoted}|{name}(?![\w'"-]|\.\w| \w))"""
    unknown = r"(?:unknown|unrecogni[sz]ed|unsupported|unexpected|extraneous|not support)"
    refused = r"(?:not (?:supported|permitted|allowed)|unsupported)"
    others = r"""(?:[\['"`]*\w+['"`]?, )*"""
    forms = (
        rf"{unknown} (?:\w+ )?{kind}(?: supplied)?:? {others}{word}(?! at )",
        rf"(?:{kind} {refused}|{refused}, {kind}): {word}",
        rf"(?:{kind} {name}|{quoted}(?: {kind})?|HTTP \d+: {name}) (?:is )?{refused}",
        rf"(?:HTTP \d+: |body\.){name}: extra inputs",
        rf"""extra_forbidden['"], ?['"]loc['"]: ?[(\[]['"]body['"], ?['"]{name}['"][)\]]""",
    )
    return re.compile("|".join(forms), re.IGNORECASE)


def exceeds_rate_limit(error: Exception) -> bool:
    """Whether one request alone is over the limit for a minute, so that no wait helps."""
    return "request too large" in str(getattr(error, "body", "")).lower()


def quote(error: Exception) -> str:
    """The service's own words, on one short line and without the key."""
    if status := status_of(error):
        return excerpt(f"HTTP {status}: {_message(getattr(error, 'body', None) or error)}")
    causes: list[BaseException] = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    return excerpt(next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__))


def has_kind(error: Exception, *names: str) -> bool:
    """Whether an error or a cause of it has a class with one of these in its name. The SDKs share no classes."""
    kinds = " ".join(kind.__name__ for cause in network.causes(error) for kind in type(cause).__mro__)
    return any(name in kinds for name in names)


def retry_after(error: Exception) -> float | None:
    """The seconds that a service asks us to wait: in Retry-After, or in words such as "try again in 1m26.4s"."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if asked := _ASKED_WAIT.search(str(getattr(error, "body", ""))):
        parts = re.findall(r"([\d.]+) ?(ms|[hms])", asked[1].lower())
        return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    try:
        date = email.utils.parsedate_to_datetime(value)
    except ValueError:
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def warn(message: str) -> None:
    """Add a line to pytest's warnings summary. It is never raised, even under `filterwarnings = error`."""
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.warn(f"voiceeval: {message}", stacklevel=1)


def _message(body: object) -> str:
    if isinstance(body, Mapping):
        for field in ("error", "message", "err_msg", "detail"):
            if body.get(field):
                return _message(body[field])
    return str(body)
