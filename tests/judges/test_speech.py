import numpy as np
import pytest

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import ProviderError
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.metrics.base import Missing, Scoring
from pytest_voiceeval.metrics.judged import speech_fidelity
from pytest_voiceeval.providers.speech import Ears, Transcript, open_ears, open_voice
from tests.judges.calls import ASK, STEP, agent, record_of
from tests.support.languages import ENGLISH

MEANT = "Hire QX7M2K starts on 2026-03-25 at 9:25 AM and costs $115."


class FixedEars(Ears):
    def __init__(self, text):
        self.text, self.clips = text, []

    async def preflight(self):
        pass

    async def transcribe(self, pcm):
        if isinstance(self.text, Exception):
            raise self.text
        self.clips.append(pcm)
        return Transcript(self.text, 0)


async def rate(record, ears=None, audio=None):
    if audio is None:
        audio = np.tile(np.array([1, 2], np.int16), (record.duration, 1))
    return await speech_fidelity(record, Scoring(open_judge("offline", Settings()), audio, ears))


@pytest.mark.parametrize(
    ("heard", "kind"),
    [
        ("Higher Q, X7N2K starts on March 25th, 2026 at 9.25 and costs 115 dollars", None),
        ("Hire QX7M2K starts on March 25th at 9:25 AM and costs $150.", "wrong_value"),
        ("Hire QX7M2K starts on March 25th at 9:25 AM and costs $15.", "wrong_value"),
        ("Hire QX7M2K starts on March 20th at 9:25 AM and costs $115.", "wrong_value"),
        ("Hire QX7M2K starts on May 25th at 9:25 AM and costs $115.", "wrong_value"),
        ("Hire QX7M2K starts on March 25th at 9:25 PM and costs $115.", "wrong_value"),
        ("Hire BD4P9L starts on March 25th at 9:25 AM and costs $115.", "wrong_value"),
        ("Thanks for watching!", "garbled"),
        ("", "garbled"),
    ],
)
async def test_what_was_heard_is_compared_with_what_was_meant(heard, kind):
    score = await rate(record_of([agent("Hello there.", "Hello there."), ASK, agent(MEANT, heard)]))
    assert [(e["kind"], e["turn"]) for e in score.details["evidence"]] == ([(kind, 3)] if kind else [])
    assert score.score == (0.5 if kind else 1)


async def test_the_agents_channel_is_heard_where_the_caller_did_not_listen():
    ears = FixedEars("Mumble.")
    assert (await rate(record_of([ASK, agent(MEANT)]), ears)).score == 0
    assert set(ears.clips[0]) == {2}


async def test_noise_on_the_callers_side_is_not_the_agents_fault():
    assert (await rate(record_of([agent(MEANT, "Mumble.")]), FixedEars(MEANT))).score == 1


async def test_an_agent_without_text_is_rated_on_intelligibility():
    record = record_of([agent(None, "How can I help?"), ASK, agent(None, "you"), agent(None, "")])
    score = await rate(record)
    assert score.score == 0.5
    assert "intelligibility alone" in score.details["method"]


@pytest.mark.parametrize(
    ("fields", "ears", "reason"),
    [({"text_only": True}, None, "no audio"), ({}, None, "no ears"), ({}, FixedEars(ProviderError("down")), "down")],
)
async def test_without_a_hearing_the_score_is_missing(fields, ears, reason):
    with pytest.raises(Missing, match=reason):
        await rate(record_of([agent(MEANT)], **fields), ears)


@pytest.mark.speech
async def test_real_speech():
    voice, ears = open_voice("local", ENGLISH), open_ears("local", ENGLISH)
    record = record_of([agent("That costs $115.")])
    try:
        await voice.preflight()
        await ears.preflight()
        right, wrong = [(await voice.speak(f"That costs ${amount}.")).pcm for amount in (115, 140)]
        record.utterances[0].end = 2 * STEP
        scores = [(await rate(record, ears, np.stack([pcm * 0, pcm], 1))).score for pcm in (right, wrong, right[::-1])]
    finally:
        await voice.aclose()
        await ears.aclose()
    assert scores == [1, 0, 0]
