"""`--voice-replay`: a stored call's caller, turn by turn, with the very audio that the agent received."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, zip_longest
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz

from pytest_voiceeval.audio.pcm import Pcm, read_audio
from pytest_voiceeval.audio.units import FRAME, RATE, clock_time, to_samples
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.call.playout import Intent, Playback
from pytest_voiceeval.callers.base import SpeakingCaller
from pytest_voiceeval.callers.behaviour import CallerTalk
from pytest_voiceeval.errors import SetupError, display_path
from pytest_voiceeval.language import Language
from pytest_voiceeval.record.model import Record, ToolCall, Utterance
from pytest_voiceeval.record.store import AUDIO, load_record
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.scenario.expect import format_call
from pytest_voiceeval.secrets import excerpt

_MARGIN = to_samples(0.1)
# Seconds that the agent has for its last words.
_LAST_WORDS = 4
# Out of 100. A recogniser's transcripts of the same words are at least this alike.
_SAME_WORDS = 90


class Replay(SpeakingCaller):
    """Keeps the stored record and its caller's track. Between turns, the line has that track's own background."""

    name, marks_consent, has_clean_audio = "replay", True, False
    follows_script = True

    def __init__(self, folder: Path) -> None:
        self._folder, self.stored = folder, load_record(folder)
        self._said = [said for said in self.stored.utterances if said.party == "caller"]
        self._replies = [span for span in self.stored.spans or self.stored.utterances if span.party == "agent"]

    async def connect(self, phone: Phone) -> None:
        if not phone.text_only:
            if not (self._folder / AUDIO).is_file():
                raise SetupError(f"{display_path(self._folder)} has no audio: add --voice-text to replay its words")
            self._track = read_audio(self._folder / AUDIO)[:, 0].copy()

    async def run(self, phone: Phone) -> None:
        talk, since = self.pick_up(phone), -1
        if not phone.text_only:
            background = cycle(self._background())
            phone.control.line.channel = lambda frame, _: frame if frame.any() else next(background)
        for said in self._said:
            await self._wait_for_cue(talk, said, since)
            for call in self.stored.calls:
                if call.side == "user" and since < call.at <= said.start:
                    await phone.call_tool(call.name, call.args)
            await self._say(phone, said)
            since = said.start
        phone.control.set_closing()
        while (
            await talk.listen(max(_LAST_WORDS, self.briefing.stay)) is not None
            and phone.time < 2 * self.stored.duration
        ):
            pass

    async def _wait_for_cue(self, talk: CallerTalk, said: Utterance, since: int) -> None:
        """Wait for the end of the agent's reply or, where the caller broke in, until as far into it."""
        phone, began = talk.phone, talk.phone.time
        await phone.until(lambda: not phone.playing)
        reply = [span for span in self._replies if since < span.start < said.start]
        silences = [e for e in self.stored.events if e.kind == "silence" and since < e.at < said.start]
        if not reply:
            seconds = max(0, said.start - max(since, 0) - (phone.time - began)) / RATE
            phone.control.allow_silence(seconds)
            await phone.sleep(seconds)
        elif phone.text_only or (reply[-1].end <= said.start and said.kind in ("turn", "keys")):
            await talk.listen()
            if seconds := sum((event.end or event.at) - event.at for event in silences) / RATE:
                await talk.stay_silent(seconds)
        else:
            phone.control.set_listening(True)
            await phone.until(lambda: phone.speech and phone.speech[-1][0] > began)
            start = next(start for start, _ in phone.speech if start > began)
            await phone.until(lambda: phone.time >= start + said.start - reply[0].start - _MARGIN)
            phone.control.set_listening(False)

    async def _say(self, phone: Phone, said: Utterance) -> None:
        words = Playback(said.text, said.kind, Intent(said.consent, said.act, said.accepted))
        if phone.text_only:
            await phone.send_text(words)
        else:
            await phone.play(self._track[max(0, said.start - _MARGIN) : said.end + _MARGIN], words)
        presses = (e for e in self.stored.events if e.kind == "dtmf" and e.detail.get("party") == "caller")
        if keys := "".join(event.detail["digits"] for event in presses if said.start <= event.at <= said.end):
            phone.mark(lambda: phone.press(keys))

    def _background(self) -> list[Pcm]:
        quiet = np.ones(len(self._track), bool)
        for said in self._said:
            quiet[max(0, said.start - 2 * _MARGIN) : said.end + 2 * _MARGIN] = False
        rest = self._track[quiet]
        return list(rest[: len(rest) // FRAME * FRAME].reshape(-1, FRAME)) or [np.zeros(FRAME, np.int16)]


def departure(stored: Record, record: Record) -> str:
    """Where the agent first said or did something else than in the stored call."""
    for before, now in zip_longest(_acts(stored), _acts(record)):
        if not _alike(before, now, record.reader):
            at = record.duration if now is None else now.start if isinstance(now, Turn) else now.at
            return f"the agent departs at {clock_time(at)}: it {_told(now)}; in the stored call it {_told(before)}"
    return "the agent said and did the same as in the stored call"


def _acts(record: Record) -> Iterator[Turn | ToolCall]:
    return (i for i in conversation(record) if (i.party if isinstance(i, Turn) else i.side) == "agent")


def _alike(before: Turn | ToolCall | None, now: Turn | ToolCall | None, language: Language) -> bool:
    if isinstance(before, Turn) and isinstance(now, Turn):
        texts = before.text, now.text
        first, second = ([entity.value for entity in language.entities(text)] for text in texts)
        least = 100 if before.said and now.said and not (before.cut_off or now.cut_off) else _SAME_WORDS
        return first == second and fuzz.ratio(*map(language.normalize, texts)) >= least
    return (
        isinstance(before, ToolCall)
        and isinstance(now, ToolCall)
        and (before.name, before.args) == (now.name, now.args)
    )


def _told(act: Turn | ToolCall | None) -> str:
    if act is None:
        return "did nothing more"
    return f'said "{excerpt(act.text, 150)}"' if isinstance(act, Turn) else f"called {format_call(act.name, act.args)}"
