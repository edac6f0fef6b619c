"""Where secrets stand in the configuration.

    backend = "postgresql://bot:SECRET@db/shop?sslpassword=SECRET"      # a URL's login and query, in any key
    start = "DB_PASSWORD=SECRET python bot.py --api-key SECRET"         # a command's variables and options
    headers = {Authorization = "Bearer SECRET"}
    settings = {extra_headers = {x-api-key = "SECRET"}, temperature = 0}

What stands in such a place is hidden from then on, however it looks. Under a name that tells nothing, a value is taken
for a secret if it looks random.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus

from pytest_voiceeval.secrets import (
    HIDDEN,
    hide_in_message,
    is_secret_variable,
    keep_out_of_logs,
    keep_password,
    keep_secret,
    names_secret,
    replace_url_secrets,
)
from pytest_voiceeval.tooldb.paths import leaves

_PASSWORDS = ("password", "auth_token")
_ADDRESSES = ("use", "backend", "base_url", "tools_url")
_COMMANDS = ("start", "place_call")
_HEADERS = ("headers", "backend_headers")
_STANDARD_HEADERS = ("accept", "content-type", "host", "origin", "user-agent")
_TABLES = (*_HEADERS, "settings", "parameters")
SECRET_FIELDS = frozenset((*_PASSWORDS, *_ADDRESSES, *_COMMANDS, *_TABLES))
"""The keys of a profile or a judge's table whose values may hold a secret."""

# What is public also in a table of credentials, and however random it looks.
_NAMES_PUBLIC = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:type|user|name|username|s?ids?|model|voice|ur[il]|file|path|env|version)$"
)
_RANDOM = re.compile(r"(?=[A-Za-z\d]{12})[A-Za-z]*\d+[A-Za-z]+\d|(?:[a-z]{1,2}[A-Z]{1,2}){4}")
# The settings that are known to hold no secret, if their value is a whole number or as plain as `semantic_vad`.
_HARMLESS = re.compile(
    r"(?:\w+_)?(?:type|effort|mode|format|penalty|threshold|rate|ms|seconds|modalities)|max_?\w*tokens|top_?[pk]"
    r"|temperature|seed|speed|eagerness|verbosity|language|provider|role|tool_choice|service_tier",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?\d+|[a-z]{1,12}(?:_[a-z]{1,12})*")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_URL = re.compile(r"[\w+]+://\S+")
# `password=x` in a connection string, `X-Api-Key: x` in a header, or `"token": "x"` in JSON.
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]+)(?:=|["']: ?|: )("[^"]*"|'[^']*'|(?:Bearer |Basic |Token )?[^\s"'&;,}]+)""")
# A switch, as in `AUTH=off`, or a variable that is not set, which a message has to name.
_NO_SECRET = re.compile(r"true|false|none|null|yes|no|on|off|\$\{\w+\}", re.IGNORECASE)
_AUTH_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)


def is_variable_name(text: str) -> bool:
    """Whether `api_key_env` plainly names a variable, and so is no key: one that is set, or short words in capitals."""
    return text in os.environ or re.fullmatch(r"(?!\d)[A-Z\d]{0,15}(?:_[A-Z\d]{0,15})*", text, re.ASCII) is not None


def keep_table_secrets(table: Mapping[str, Any]) -> None:
    """Have the secrets of a profile or a judge's table hidden. The table need not be valid."""
    if isinstance(variable := table.get("api_key_env"), str):
        keep_secret(os.environ.get(variable, "").strip())
    for field in SECRET_FIELDS & table.keys():
        for path, value in leaves(table[field], (field,)):
            text = _expanded(str(value))
            if field in _HEADERS and path[-1].lower() not in _STANDARD_HEADERS:
                keep_out_of_logs(text)
            if field in _PASSWORDS or (field in _TABLES and _is_secret(path, value)):
                _keep_credential(text)
            elif field in _ADDRESSES or (field in _TABLES and " password=" in f" {text.lower()}"):
                keep_address_secrets(text)
            elif field in _TABLES and _URL.fullmatch(text):
                _keep_url_secrets(text)
            elif field == "settings" and not (
                _is_harmless(path, value) or _NAMES_PUBLIC.search(path[-1]) or " " in text
            ):
                keep_out_of_logs(text)
        if field in _COMMANDS:
            _keep_command_secrets(table[field])


def keep_address_secrets(address: str) -> None:
    """Have the secrets hidden in a URL, or in what was meant for one: the message that refuses it may quote it."""
    address = _expanded(address).strip()
    if "://" in address:
        _keep_url_secrets(address)
    else:
        _keep_url_secrets(f"://{address.removeprefix('sip:')}")
        _keep_pair_secrets(address)


@cache
def keep_dotenv_secrets(folder: Path) -> None:
    """Keep the secrets of the `.env` files above a folder and two levels into it, which a bot loads by itself."""
    near = [folder, *folder.parents, *(below for depth in ("*/", "*/*/") for below in folder.glob(depth))]
    for place in near:
        with suppress(OSError, UnicodeError):
            for file in (file for name in (".env", ".env.*", "*.env") for file in place.glob(name) if file.is_file()):
                from dotenv import dotenv_values

                for name, value in dotenv_values(file).items():
                    keep_secret((value or "").strip() if is_secret_variable(name) else "")
                    _keep_url_secrets(value or "")


def hide_settings(value: Any, path: tuple[str, ...] = ("settings",)) -> Any:
    """A table's `settings` as they may be stored. Hiding them again changes nothing.

    What is known to be harmless stays, and a secret is left out. Anything else might be one, so only a digest of it is
    kept, which still shows that it has changed.
    """
    if isinstance(value, dict):
        return {name: hide_settings(item, (*path, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [hide_settings(item, path) for item in value]
    if _is_secret(path, value):
        return HIDDEN
    if _is_harmless(path, value) or re.fullmatch(r"\[hidden(?: \w+)?\]", str(value)):
        return value
    shown = hide_in_message(str(value))
    return shown if shown == HIDDEN else f"[hidden {hashlib.sha256(shown.encode(errors='replace')).hexdigest()[:6]}]"


def _is_harmless(path: tuple[str, ...], value: object) -> bool:
    if value is None or isinstance(value, bool | float):
        return True
    in_headers = any(name.lower().endswith("headers") for name in path)
    return not in_headers and bool(_HARMLESS.fullmatch(path[-1]) and _PLAIN.fullmatch(str(value)))


def _is_secret(path: tuple[str, ...], value: object) -> bool:
    """`path` is a table's key, and the names under it that lead to the value."""
    if isinstance(value, bool) or not isinstance(value, str | int) or _NAMES_PUBLIC.search(path[-1]):
        return False
    if isinstance(value, int):  # A small one, as `max_token` or `transfer_key`, is none.
        return names_secret(path[-1]) and (value >= 10**6 or bool(re.search(r"(?i)pass|pwd|secret|api.?key", path[-1])))
    if any(map(names_secret, path)):
        return True
    # A call's `parameters` are its data, such as the id of a customer.
    return path[0] != "parameters" and bool(_RANDOM.search(value)) and len(value.split()) <= 2 and "://" not in value


def _expanded(text: str) -> str:
    """With the variables that are set. Whatever uses the text reports the others."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), text)


def _keep(text: str) -> None:
    if not _NO_SECRET.fullmatch(text):
        keep_password(text)


def _keep_credential(text: str) -> None:
    """The value, and the part that a server would quote: the token without `Bearer`, or one cookie."""
    _keep(_AUTH_SCHEME.sub("", text.strip(), count=1))
    for _, value in _PAIR.findall(text):
        keep_secret(value)


def _keep_url_secrets(url: str) -> None:
    def keep(name: str, text: str) -> str:
        for form in (text, unquote(text), unquote_plus(text)):
            _keep(form)
        if name == "password":  # A driver takes what follows an unescaped @ for the host and the database.
            for part in re.split(r"[@/:?]", text.partition("@")[2]):
                _keep(part)
        if login := re.search(rf"://([^:/]*:{re.escape(text)})@", url):  # As an HTTP client sends it.
            keep_secret(base64.b64encode(unquote(login[1]).encode(errors="replace")).decode())
        return text

    replace_url_secrets(url, keep)


def _keep_pair_secrets(text: str) -> None:
    for name, value in _PAIR.findall(text):
        if names_secret(name):
            _keep_credential(value.strip("\"'"))


def _keep_command_secrets(command: object) -> None:
    words = [_expanded(str(word)) for _, word in leaves(command)]
    if isinstance(command, str):
        try:
            words = shlex.split(words[0])
        except ValueError:
            words = words[0].split()
    for before, word in zip(["", *words], words, strict=False):
        name, equals, value = word.partition("=")
        if equals and re.fullmatch(r"[\w.-]+", name) and _is_secret(("command", name), value):
            _keep_credential(value.rstrip(";"))
        elif before.startswith("-") and not word.startswith("-") and names_secret(before):
            _keep_credential(word.rstrip(";"))
        elif before in ("-u", "--user") and ":" in word and "://" not in word:  # curl's login.
            _keep_url_secrets(f"://{word}@")
        elif re.fullmatch(r"-\w*c", before):  # The script of `sh -c`.
            _keep_command_secrets(word)
        for url in _URL.findall(word):
            _keep_url_secrets(url.rstrip(";"))
        _keep_pair_secrets(word)
