"""Hosted services on a WebSocket: the socket's options, and its faults in the terms of `endpoint`."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidProxy, InvalidStatus, ProxyError

from pytest_voiceeval import network
from pytest_voiceeval.errors import ProviderError
from pytest_voiceeval.providers.failures import StatusError
from pytest_voiceeval.secrets import excerpt

logger = logging.getLogger(__name__)

SOCKET_OPTIONS: dict[str, Any] = {
    # Two minutes of audio. No service sends more than seconds at once.
    "max_size": 8 * 1024**2,
    # Audio hardly compresses, and trying costs more than all the rest of a call.
    "compression": None,
    # Together these find a dead socket in 12 s, before its silence could be taken for the agent's.
    "ping_interval": 5,
    "ping_timeout": 5,
    "close_timeout": 2,
}
# Seconds to open a socket and agree on a session.
OPEN_TIMEOUT = 20.0

Message = dict[str, Any]


class TransportError(Exception):
    """The socket dropped. `endpoint` knows this class and the next by name, as it does the HTTP clients' own."""


class ConnectError(TransportError):
    """The socket could not be opened."""


def options(url: str, ca_file: Path | None) -> dict[str, Any]:
    """Keyword arguments for `websockets.connect`, with the proxy and the certificates for this URL."""
    return SOCKET_OPTIONS | network.socket_options(url, ca_file)


@contextmanager
def as_request() -> Iterator[None]:
    """Inside `Endpoint.request`, raise a socket's faults as an HTTP client would."""
    try:
        yield
    except InvalidStatus as error:
        body: object = bytes(error.response.body or b"").decode(errors="replace")
        with suppress(ValueError):
            body = json.loads(str(body))
        raise StatusError(error.response.status_code, body, error.response.headers) from None
    except (ConnectionClosed, ConnectionResetError, InvalidMessage) as error:
        raise TransportError(str(error)) from None
    except TimeoutError:
        raise
    except (OSError, ProxyError, InvalidProxy) as error:
        raise ConnectError(str(error)) from None


@contextmanager
def reading(service: str) -> Iterator[None]:
    """During a call, raise a dropped socket or a malformed message as the provider's fault, and not as a crash."""
    try:
        yield
    except ConnectionClosed as error:
        raise ProviderError(f"{service}: the connection dropped during the call ({excerpt(error)})") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ProviderError(f"{service}: malformed message ({type(error).__name__}: {excerpt(error)})") from None


def parse(data: str | bytes, service: str) -> Message:
    """Read an event, and log its type unless it is one piece of a stream."""
    message: Message = json.loads(data)
    kind = text_of(message, "type")
    if kind != "audio" and not kind.endswith(".delta"):
        logger.debug("%s: received %.80r", service, kind)
    return message


def greeting_prompt(greeting: str | None) -> str | None:
    """What makes a model open the call. None for an empty greeting, which waits for the caller."""
    how = f"Say exactly this, and nothing more: {greeting}" if greeting else "Greet the caller briefly."
    return None if greeting == "" else f"You have just answered the phone. {how}"


def text_of(message: Message, field: str) -> str:
    value = message[field]
    if not isinstance(value, str):
        raise TypeError(f"{field} is not text")
    return value
