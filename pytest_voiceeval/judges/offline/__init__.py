"""The judge that needs no key: a set of rules for each of the four judged scores."""

from __future__ import annotations

from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.judges.findings import agent_turns, call_score, turn_score
from pytest_voiceeval.judges.offline.conciseness import find_wordiness
from pytest_voiceeval.judges.offline.faithfulness import find_unfaithful, settled
from pytest_voiceeval.judges.offline.progression import find_stalls
from pytest_voiceeval.judges.offline.speech import rate_speech
from pytest_voiceeval.metrics.base import Missing, Scoring
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Score


class OfflineJudge(Judge):
    """Rates a call in English with the reader, and by rules."""

    name = "offline"

    async def rate(self, metric: str, record: Record, scoring: Scoring) -> Score:
        if not (language := record.reader).is_english:
            raise Missing(f"the offline judge reads only English, and the call is in {language.name}")
        if metric == "speech_fidelity":
            return await rate_speech(record, scoring)
        if metric not in ("faithfulness", "conciseness", "conversation_progression"):
            raise Missing(f"{metric} needs an LLM judge: set OPENAI_API_KEY or OPENAI_BASE_URL, and --voice-judge=llm")
        turns = agent_turns(record)
        if metric == "faithfulness":
            if not record.sees_tools:
                raise Missing("the agent reported no tool calls, so nothing that it said can be traced")
            findings = settled(find_unfaithful(record), record)
            return call_score(findings, "offline: values and actions traced to their sources")
        if metric == "conciseness":
            return turn_score(turns, list(find_wordiness(turns, language)), "offline: length and density of each turn")
        return call_score(find_stalls(record), "offline: repeats, lost information and needless calls")
