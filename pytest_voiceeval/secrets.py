"""Keeping keys and passwords out of messages, logs and records.

`secret_places` finds those of the configuration. One that could also be a call's data, as the password `shop` could, is
hidden in data and in our own messages only where it is given as a password, and in logs wherever it stands alone.
"""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_API_KEY = re.compile(r"\bsk[-_][\w*-]{16,}")
_SECRET_IN_MESSAGE = re.compile(
    r"(?<=://)[^/\s@\"]+(?=@)"  # user:password@ or token@ in a URL
    r"|(?P<keep>[?&;](?:[\w-]*(?:key|token|secret|signature|password|auth|authorization|credentials?|jwt)"
    r"|sig|pass|pwd|code(?!=\d+\b))=)[^&\s\"'\\]+"
    r"|(?P<scheme>\bBearer )[\w.~+/=-]{12,}",
    re.IGNORECASE,
)
# Shorter values of secret-sounding variables are switches ("1", "false") that also occur in ordinary text.
_MIN_SECRET = 8
# A value such as "password" or "postgres1" also occurs by chance, in ids and in what people say.
_ORDINARY = re.compile(r"(?=.{0,15}$)(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[ ._-]|\b|(?=\d)))*\+?\d*")
_ELLIPSIS = re.compile(r"\.\.\.|\u2026|\*\*")
# The name of a setting, a header, an option or a query's key that stands for a secret. `sslkey` is a file's path.
_NAMES_SECRET = re.compile(
    r"(?:(?<!ssl)keys?|token|secrets?|pass(?:words?|wd|phrase|code)|pwd|auth|authorization|credentials?|jwt|bearer"
    r"|signature|cookie|(?<![a-z])(?:pass|pw|sig|access))$",
    re.IGNORECASE,
)
# As SQLAlchemy reads a login, but the password runs on over an @ as long as a host still follows.
_SQL_LOGIN = re.compile(r"[^:/]*:(?P<secret>[^@]*(?:(?:(?!\?[\w-]+=).)*(?=@[^@/?]*/)|(?:@[^@/?]*(?=@))*))@")
# In a web address, `host:port/` is no login, and a name without a password is a token.
_WEB_LOGIN = re.compile(
    r"(?:(?P<token>[^:/?#]+):?|(?!\[)[^:/?#]*:(?!(?:\d+|\$?\{\w+\})[/?])(?P<secret>[^@]*(?:@[^@/?]*(?=@))*))@"
)
# What comes before a password in a connection string or in a dump of settings.
_GIVEN_AS = r"""(?i:(?:pass\w*|pwd?|secret|token|key)\\?["']?(?:\s*[=:]\s*b?\\?["']?|\s+\\?["'])|--pass\w* |bearer )"""
# One or two characters stand alone in any text.
_MIN_WORD = 3
_secrets: set[str] = set()
_hidden_in_logs: set[str] = set()
_public: set[str] = set()


def names_secret(name: str) -> bool:
    """Whether what stands under this name is a secret, as under `api_key`, `sslpassword` or `Authorization`."""
    return _NAMES_SECRET.search(name) is not None


def replace_url_secrets(url: str, replace: Callable[[str, str], str]) -> str:
    """Put `replace(name, text)` in place of each secret of a URL, where `text` is as it was typed.

    The name is "password" for the one in the login, and otherwise the query's key. An empty one is left as it is.
    """
    scheme, slashes, rest = url.partition("://")
    if not slashes:
        return url
    is_web = re.search(r"(?:http|ws)s?$", scheme, re.IGNORECASE)
    start = ""
    if login := (_WEB_LOGIN if is_web else _SQL_LOGIN).match(rest):
        part = "token" if login["secret"] is None else "secret"
        secret = login[part] and replace("password", login[part])
        start, rest = rest[: login.start(part)] + secret + rest[login.end(part) : login.end()], rest[login.end() :]
    address, mark, query = rest.partition("?")
    pairs = []
    for name, equals, text in (pair.partition("=") for pair in query.split("&")):
        is_secret = names_secret(name) or (name == "code" and not text.isdigit())  # Azure Functions' key.
        pairs.append(name + equals + (replace(name, text) if text and is_secret else text))
    return f"{scheme}://{start}{address}{mark}{'&'.join(pairs)}"


def keep_secret(value: str) -> str:
    """Have a value hidden that is not in a secret-sounding environment variable. Returns the value."""
    if len(value) >= _MIN_SECRET:
        _secrets.add(value)
    return value


def keep_password(value: str) -> None:
    """Have a value hidden that is known to be a secret, however short it is."""
    if value.strip():
        _secrets.add(value)


def keep_out_of_logs(value: str) -> None:
    """Have a value that may be a secret hidden in logs and in exceptions' text, but left in a call's data."""
    if len(value) >= _MIN_SECRET:
        _hidden_in_logs.add(value)


def keep_public(names: Iterable[str]) -> None:
    """Leave these names readable where one is a password too: hiding it would break reports, and give it away."""
    _public.update(names)


def _known_secrets() -> list[str]:
    values = (os.environ.get(name, "").strip() for name in os.environ if is_secret_variable(name))  # Thread-safe.
    known = {*_secrets, *(value for value in values if len(value) >= _MIN_SECRET)}
    return sorted({form for secret in known for form in _spellings(secret)}, key=len, reverse=True)


@cache
def is_secret_variable(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


@cache
def _spellings(secret: str) -> set[str]:
    in_url = (escape(secret, "", errors="replace") for escape in (quote, quote_plus))
    return {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], *in_url}


def hide_in_data(text: str, own: str = "") -> str:
    """Hide the keys in a call's data, whole or shortened.

    What could be data is left alone: a secret that is an ordinary word, unless it is given as a password, and any that
    `own`, the text of the project's scenario and seed, holds too.
    """
    for secret in _known_secrets():
        is_word = secret in _public or _ORDINARY.fullmatch(secret)
        if is_word or len(secret) < _MIN_SECRET:
            if secret in text and secret not in own:
                text = _hide_as_password(text if is_word else _hide_alone(text, secret), secret)
        elif secret not in own:
            text = _hide_start(text.replace(secret, HIDDEN), secret)
            if secret[-_MIN_SECRET:] in text:
                text = _hide_start(text[::-1], secret[::-1], HIDDEN[::-1])[::-1]
    return _API_KEY.sub(lambda key: key[0] if key[0] in own or re.fullmatch(r"[a-z_-]+\d*", key[0]) else HIDDEN, text)


def _hide_as_password(text: str, secret: str) -> str:
    """Hide a secret in `password=SECRET`, `user:SECRET@` and the like."""
    word = re.escape(secret)
    return re.sub(rf"({_GIVEN_AS}){word}(?![\w-])|(?<=:){word}(?=@)", lambda match: (match[1] or "") + HIDDEN, text)


def _hide_alone(text: str, secret: str) -> str:
    """Hide a secret where it is not part of a longer word, a path or a file's name."""
    if len(secret) < _MIN_WORD or secret in _public or secret in HIDDEN:
        return text
    return re.sub(rf"(?<![\w/-]){re.escape(secret)}(?![\w-]|\.\w)", HIDDEN, text)


def _hide_start(text: str, secret: str, mask: str = HIDDEN) -> str:
    """Hide each start of a secret that an ellipsis follows, or that is too odd to be there by chance."""
    first, *pieces = text.split(start := secret[:_MIN_SECRET])
    shown = [first]
    for piece in (start + piece for piece in pieces):
        part = os.path.commonprefix([piece, secret])  # noqa: RUF071 (not paths)
        odd = len(part) >= 12 and re.search(r"[a-z][A-Z]|[A-Za-z]\d+[A-Za-z]", part) and not re.search("[:/.]", part)
        shown.append(mask + piece[len(part) :] if odd or _ELLIPSIS.match(piece, len(part)) else piece)
    return "".join(shown)


def hide_in_each(data: Any, hide: Callable[[str], str] = hide_in_data) -> Any:
    """JSON data with `hide` applied to each text and each key."""
    if isinstance(data, dict):
        return {hide(str(key)): hide_in_each(value, hide) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [hide_in_each(value, hide) for value in data]
    return hide(data) if isinstance(data, str) else data


def hide_in_message(text: str) -> str:
    """Hide the keys in text about the configuration, and any login or token in a URL. An id in it stays as it is."""
    return _SECRET_IN_MESSAGE.sub(_masked, hide_in_data(text))


def hide_in_result(text: str) -> str:
    """Hide the keys in text that may quote a call's data. A URL loses only a login or token that is a known secret."""

    def hide(match: re.Match[str]) -> str:
        value = match[0].removeprefix(match["keep"] or "")
        secrets = (secret for secret in (HIDDEN, *_known_secrets(), *_hidden_in_logs) if secret in value)
        is_known = any(re.search(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", value) for secret in secrets)
        return _masked(match) if is_known else match[0]

    return _SECRET_IN_MESSAGE.sub(hide, hide_in_data(text))


def _masked(match: re.Match[str]) -> str:
    return f"{match['keep'] or match['scheme'] or ''}{HIDDEN}"


def redact(text: str) -> str:
    """Hide every secret in a log line or an exception's text, even one that is an ordinary word standing alone."""
    text = hide_in_message(text)
    for secret in (*_known_secrets(), *_hidden_in_logs):
        if secret in text:
            text = _hide_alone(text, secret)
    return text


def redact_log_record(record: logging.LogRecord) -> bool:
    """A filter for the logger of a library that quotes URLs or headers."""
    record.msg, record.args = redact(record.getMessage()), None
    return True


def excerpt(words: object, limit: int = 300) -> str:
    """Another's words on one short line. Keys are hidden before the cut, which could leave half of one to be seen."""
    text = " ".join(redact(str(words)).split())
    return text if len(text) <= limit else f"{text[:limit].rstrip()}..."
