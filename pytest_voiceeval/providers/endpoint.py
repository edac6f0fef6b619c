"""The one policy for every hosted service: keys, timeouts, retries and blame.

| what happens | retried | raised |
|---|---|---|
| no key, a refused key, no credit, a daily limit, an unknown model, an untrusted certificate | no | `SetupError` |
| nothing listens at the URL | yes | `SetupError` in a preflight, later `ProviderError` |
| the request is refused for another reason | no | `SetupError` in a preflight, later `Refused` |
| a rate limit | for `MAX_WAIT` seconds | `ProviderError` |
| an outage, a timeout, a dropped socket, a malformed reply | yes | `ProviderError` |

The SDKs' own retries are turned off, so that waits can be left out of the agent's latency.
"""

from __future__ import annotations

import asyncio
import logging
import os
import random
import re
import time
from abc import ABC, abstractmethod
from asyncio import sleep
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pytest_voiceeval import config, network
from pytest_voiceeval.errors import ProviderError, SetupError, VoiceEvalError
from pytest_voiceeval.providers import failures, throttle
from pytest_voiceeval.providers.failures import Refused, quote, status_of
from pytest_voiceeval.secrets import keep_secret, redact

logger = logging.getLogger(__name__)

ATTEMPTS = 4
# Seconds. The backoff doubles with each attempt, up to the second figure.
FIRST_WAIT = 0.5
_MAX_BACKOFF = 4.0
# Rate limits are counted by the minute, so one that lasts longer will not clear.
MAX_WAIT = 60.0
# A preflight's requests are tiny, and it has to end a hopeless run in seconds.
PREFLIGHT_TIMEOUT = 15.0
_PREFLIGHT_ATTEMPTS = 2
_TRANSIENT_STATUSES = (408, 409, 429)

Client = TypeVar("Client")
Result = TypeVar("Result")

# What this process has found out about each service, so that later trials need not ask again.
LEARNED: dict[tuple[str, str, str], dict[str, Any]] = {}


class UnknownModel(SetupError):
    """The service has no such model, voice or route."""


@dataclass
class Retries:
    """The attempts and the seconds of waiting that one request has used."""

    failures: int = 0
    rate_limits: int = 0
    waited: float = 0.0

    @property
    def attempts(self) -> int:
        return self.failures + self.rate_limits


class Endpoint(ABC, Generic[Client]):
    """One service, reached through its SDK. It keeps the SDK's client, which a subclass opens and closes."""

    key_variable: str
    url_variable: str
    default_url: str

    def __init__(
        self,
        name: str,
        timeout: float,
        key_variable: str | None = None,
        base_url: str | None = None,
        ca_file: Path | None = None,
    ) -> None:
        self.name, self.timeout, self.ca_file = name, timeout, ca_file
        self.key_variable = self.key_variable if key_variable is None else key_variable
        self.base_url = base_url or os.environ.get(self.url_variable, "").strip() or None
        self.url = (self.base_url or self.default_url).rstrip("/")
        self._opened: tuple[asyncio.AbstractEventLoop, Client] | None = None

    @classmethod
    def from_table(cls, name: str, timeout: float, table: config.ModelTable, settings: config.Settings) -> Self:
        """The endpoint that a profile or a judge's table names."""
        key_variable = table.api_key_env if "api_key_env" in table.model_fields_set else None
        base_url = table.base_url and config.expand_variables(table.base_url)
        return cls(name, timeout, key_variable, base_url, settings.ca_file(table))

    @abstractmethod
    def _open(self, key: str) -> Client:
        """Make the client, and touch what the SDK imports at first use, so that no request's time includes that."""

    @abstractmethod
    async def _close(self, client: Client) -> None: ...

    @property
    def learned(self) -> dict[str, Any]:
        """Facts about this service and model that last for the process."""
        return LEARNED.setdefault((self.url, self.key_variable, self.name), {})

    def client(self) -> Client:
        """The SDK's client. Connections belong to an event loop, so a new loop gets a new one."""
        loop = asyncio.get_running_loop()
        if self._opened is None or self._opened[0] is not loop:
            if not re.match(r"https?://[^/\s]", self.url):
                raise SetupError(redact(f"{self.name}: the base URL {self.url!r} must start with http(s)://"))
            if "?" in self.url:
                fix = "remove it. For Azure OpenAI, use https://RESOURCE.openai.azure.com/openai/v1"
                raise SetupError(redact(f"{self.name}: the base URL {self.url!r} has a query; {fix}"))
            self._opened = loop, self._open(self.key())
            logger.debug("%s: opened a client for %s", self.name, redact(self.url))
        return self._opened[1]

    def key(self) -> str:
        """The API key. A server of the user's own may need none, but the SDKs insist on one."""
        key = keep_secret(os.environ.get(self.key_variable, "").strip())
        if not key and not self.base_url:
            raise SetupError(f"{self.name} needs a key: set {self.key_variable}")
        if not (key.isascii() and key.isprintable()):
            raise SetupError(f"{self.name}: {self.key_variable} holds characters that no key has; copy the key again")
        return key or "none"

    def http_options(self) -> dict[str, Any]:
        """Keyword arguments for the SDK's HTTP client."""
        return {"timeout": self.timeout, **network.http_options(self.url, self.ca_file)}

    async def aclose(self) -> None:
        opened, self._opened = self._opened, None
        if opened and opened[0] is asyncio.get_running_loop():
            await self._close(opened[1])

    async def request(
        self, send: Callable[[Client], Awaitable[Result]], *, preflight: bool = False, slow: bool = False
    ) -> tuple[Result, float]:
        """Run `send` with retries. Returns its result, and the seconds of the attempt that worked.

        `send` raises if the reply is malformed. `slow` gives a preflight the whole timeout, as for a model to load.
        """
        client, retries = self.client(), Retries()
        while True:
            started = time.perf_counter()
            try:
                async with asyncio.timeout(PREFLIGHT_TIMEOUT if preflight and not slow else self.timeout):
                    return await send(client), time.perf_counter() - started
            except VoiceEvalError:
                raise
            except Exception as error:  # the SDKs share no base class, and a malformed reply can raise anything
                failure = error
            # Outside the handler: the SDK's error may quote the key, and must not be chained to ours.
            await self.wait(failure, self.next_wait(failure, retries, preflight=preflight))

    def next_wait(self, failure: Exception, retries: Retries, *, preflight: bool = False) -> float:
        """The seconds until the next attempt. Raises if there is to be none."""
        if lasting := self.lasting_problem(failure, preflight):
            raise lasting
        backoff = min(FIRST_WAIT * 2**retries.attempts, _MAX_BACKOFF) * random.uniform(1, 1.5)
        asked = failures.retry_after(failure)
        if status_of(failure) == 429:
            throttle.slow_down(self.name)
            retries.rate_limits += 1
            # Other workers compete for the room that the service promises, so its figure is only a lower bound.
            wait, given_up = max(asked or 0, backoff), retries.waited >= MAX_WAIT
        else:
            retries.failures += 1
            wait = backoff if asked is None else asked
            given_up = retries.failures >= (_PREFLIGHT_ATTEMPTS if preflight else ATTEMPTS)
        if given_up or wait > MAX_WAIT:
            raise self._outage(failure, retries.attempts, preflight)
        retries.waited += wait
        return wait

    async def wait(self, failure: Exception, seconds: float) -> None:
        """Sleep before a retry, without it counting against the agent."""
        logger.info("%s: retry in %.1f s after %s", self.name, seconds, quote(failure))
        with throttle.waiting("we waited out a rate limit" if status_of(failure) == 429 else "we retried a request"):
            await sleep(seconds)

    def lasting_problem(self, error: Exception, preflight: bool = False) -> VoiceEvalError | None:
        """The error to raise for a failure that no retry would mend."""
        status, answer = status_of(error), quote(error)
        if network.is_certificate_error(error):
            return SetupError(f"{self.name}: cannot connect{self._at()} ({answer}){self._advice(error)}")
        if problem := failures.account_problem(error):
            return SetupError(f"{self.name}: {problem} ({answer})")
        if (
            status is None
            or status >= 500
            or (status in _TRANSIENT_STATUSES and not failures.exceeds_rate_limit(error))
        ):
            return None
        if failures.names_unknown_model(error):
            return UnknownModel(f"{self.name}: check the model's and the voice's name{self._at()} ({answer})")
        if status in (401, 403, 407):
            fix = "no key was sent: name its variable in `api_key_env`"
            fix = f"check {self.key_variable}" if self.key_variable else fix
            return SetupError(f"{self.name}: access was refused{self._at()}; {fix} ({answer}){self._advice(error)}")
        return (SetupError if preflight else Refused)(f"{self.name} refused the request ({answer})")

    def _outage(self, error: Exception, attempts: int, preflight: bool) -> VoiceEvalError:
        status, answer, advice = status_of(error), quote(error), self._advice(error)
        if status == 429:
            problem, advice = f"rate limit ({answer})", "; lower -n, or raise the account's limit"
        elif status:
            problem = f"outage ({answer})"
        elif failures.has_kind(error, "ConnectError", "ConnectTimeout", "ProxyError"):
            problem = f"cannot connect{self._at()} ({answer})"
            if preflight:
                return SetupError(f"{self.name}: {problem}{advice or '; check the URL and the network'}")
        elif failures.has_kind(error, "Timeout"):
            problem = f"no answer in time{self._at()}"
        elif failures.has_kind(error, "TransportError"):
            problem = f"the connection dropped ({answer})"
        else:
            problem = f"malformed reply ({answer})"
        count = "1 attempt" if attempts == 1 else f"{attempts} attempts"
        return ProviderError(f"{self.name}: {problem}, after {count}{advice}")

    def _at(self) -> str:
        return redact(f" at {self.base_url}") if self.base_url else ""

    def _advice(self, error: Exception) -> str:
        advice = network.advice(error, self.url)
        return f"; {advice}" if advice else ""
