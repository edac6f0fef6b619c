"""What a WebSocket protocol has to supply."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pydantic_core import from_json

from pytest_voiceeval.audio.pcm import Pcm

Message = str | bytes
Send = Callable[[Message], None]


class Serializer(Protocol):
    """Writes and reads the messages of one call. It is made with the `RemoteCall`, and a `Send` for replies."""

    sample_rate: int
    plays_after_close: bool = True
    """Whether audio that is still queued when the agent closes the socket is heard."""

    @property
    def ready(self) -> bool:
        """Whether the clock may start. Until then, the transport reads the agent's messages."""
        return True

    def handshake(self) -> Sequence[Message]:
        """The messages to send as the socket opens."""
        return ()

    def opening(self) -> Sequence[Message]:
        """The messages to send as the clock starts."""
        return ()

    def closing(self) -> Sequence[Message]:
        """The messages to send before we close the socket."""
        return ()

    def text_message(self, text: str) -> Message:
        """For a protocol that can carry a call with no audio."""
        raise TypeError("this protocol carries only audio")

    def is_busy(self) -> bool:
        """In such a call: whether the agent has more to do before the caller may answer."""
        return False

    def audio_message(self, frame: Pcm) -> Message: ...

    def key_message(self, digit: str) -> Message: ...

    def receive(self, message: Message) -> None:
        """Act on one of the agent's messages. Raise `ValueError` if the protocol does not allow it."""


def json_object(text: Message) -> dict[str, Any]:
    try:
        value = from_json(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ValueError("expected a JSON object")
    return value


def decode_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.replace("\n", ""), validate=True)
    except ValueError:
        raise ValueError("the audio is not base64") from None
