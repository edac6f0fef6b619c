"""Holding a call in text for a bot that runs by itself, in other tasks or in another process."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pytest_voiceeval.audio.units import FRAME_SECONDS
from pytest_voiceeval.call.phone import Phone

#: Seconds for which the caller waits for a tool that runs in the background, and for the reply to a tool's result.
FOR_A_TOOL, FOR_A_REPLY = 10, 0.5


class Relay:
    """Puts what the bot does on the timeline in order, from the one task that the fast clock can follow.

    The clock stands still while the bot works. While the caller waits for an idle bot it runs in real time, since
    words may still come from a timer or a task of the bot's own.
    """

    def __init__(self, phone: Phone) -> None:
        self._phone = phone
        self._waiting: deque[str | Callable[[], object]] = deque()
        self._news = asyncio.Event()
        self._is_over = False

    def post(self, action: str | Callable[[], object]) -> None:
        """Have words said, or a function called, once all before it has been."""
        if not self._is_over:
            self._waiting.append(action)
            self._news.set()
        elif callable(action):
            action()

    def end(self) -> None:
        """The bot has hung up. To keep that in order, post this."""
        self._is_over = True
        self._news.set()

    async def run(self, send: Callable[[str], object], is_busy: Callable[[], bool]) -> None:
        """Pass on the caller's turns until the bot hangs up."""
        phone, incoming = self._phone, self._phone.control.end.texts

        def is_awaited() -> bool:
            far, has_left = phone.control.far, phone.control.line.left_at is not None
            return far.listening and not (far.texts or has_left)

        try:
            while not self._is_over:
                if self._waiting:
                    await phone.sleep(0)
                    action = self._waiting.popleft()
                    if isinstance(action, str):
                        await phone.send_text(action)
                    else:
                        action()
                elif is_busy():
                    await self._for_news()
                elif incoming:
                    send(await phone.receive_text() or "")
                elif await phone.until(is_awaited, 0):
                    await self._for_news()
                else:
                    await phone.until(lambda: incoming or self._waiting or is_busy() or is_awaited())
        finally:  # A tool that ends as the call does still counts.
            self._is_over = True
            for action in filter(callable, self._waiting):
                action()

    async def _for_news(self) -> None:
        self._news.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                await self._news.wait()
