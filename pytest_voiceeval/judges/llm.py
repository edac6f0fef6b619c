"""The judge that asks a model, through any OpenAI-compatible endpoint. Answers are cached by all that was asked."""

from __future__ import annotations

import asyncio
import base64
import json
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.config import ModelTable, Settings
from pytest_voiceeval.errors import SetupError, VoiceEvalError, did_you_mean
from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.judges.findings import Finding, agent_turns, call_score, place, turn_score
from pytest_voiceeval.judges.offline import OfflineJudge
from pytest_voiceeval.judges.offline.speech import audible_turns, clip
from pytest_voiceeval.judges.rubrics import CLAIMS_PROMPT, RUBRICS, Fault, Rulings
from pytest_voiceeval.metrics.base import Missing, Scoring
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.llm import Chat
from pytest_voiceeval.record.model import Record, ToolCall, Usage
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.secrets import hide_in_message, redact

_Answer = TypeVar("_Answer", bound=BaseModel)
_METRICS = (*RUBRICS, "claims")
#: Clips of one call that are with the audio model at once; more would invite rate limits.
_CLIPS_AT_ONCE = 4


class LlmJudge(Judge):
    """A metric's own table wins over `model`, which wins over the `default` table. `model = "offline"` means rules.

    Args:
        only_configured: Apply the rules for a metric that has no table, if there is no `default` one.
    """

    def __init__(self, model: str, settings: Settings, *, only_configured: bool = False) -> None:
        tables = settings.judges
        known = {*_METRICS, "default"}
        if unknown := min(tables.keys() - known, default=None):
            raise SetupError(f"judges.{unknown} is not a judged metric; {did_you_mean(unknown, known)}")
        self.name = "configured" if only_configured else f"llm:{model}" if model else "llm"
        self._chats: dict[str, Chat] = {}
        shared: dict[str, Chat] = {}
        for metric in _METRICS:
            if only_configured and not tables.keys() & {metric, "default"}:
                continue
            endpoint = _endpoint(metric, model, tables)
            if endpoint.model != "offline":
                chat = Chat.from_table(str(endpoint.model), endpoint, settings)
                self._chats[metric] = shared.setdefault(endpoint.model_dump_json(), chat)
        self.reads_claims = "claims" in self._chats

    def billed_services(self, text_only: bool) -> list[str]:
        return [chat.name for metric, chat in self._chats.items() if not text_only or metric != "speech_fidelity"]

    async def preflight(self) -> None:
        """An endpoint without an audio model can still judge the rest, so that one is not tried."""
        for chat in dict.fromkeys(chat for metric, chat in self._chats.items() if metric != "speech_fidelity"):
            await chat.preflight()

    async def aclose(self) -> None:
        for chat in set(self._chats.values()):
            await chat.aclose()

    async def rate(self, metric: str, record: Record, scoring: Scoring) -> Score:
        if metric not in self._chats:
            return await OfflineJudge().rate(metric, record, scoring)
        method = f"llm: {self._chats[metric].name}"
        if metric == "speech_fidelity":
            return await self._rate_speech(record, scoring, method)
        if metric == "claims":
            return await self._rate_claims(record, scoring, method)
        spoken = [] if metric == "caller_fidelity" else agent_turns(record)
        items = conversation(record)
        rubric = RUBRICS[metric]
        report = await self._ask(metric, rubric.prompt, _evidence(metric, record), rubric.schema, scoring)
        findings = [_finding(fault, _pointed_at(items, fault.turn, fault.tool_call)) for fault in report.faults]
        if metric == "conciseness":
            if any(finding.where not in spoken for finding in findings):
                raise Missing(f"{self._chats[metric].name} faulted a turn that is not the agent's", fault=True)
            return turn_score(spoken, findings, method)
        if metric == "caller_fidelity":
            spoiled = [finding.evidence() for finding in findings if finding.major]
            return Score(score=float(not spoiled), details={"method": method, "evidence": spoiled})
        return call_score(findings, method, minors_add_up=metric == "conversation_progression")

    async def _rate_speech(self, record: Record, scoring: Scoring, method: str) -> Score:
        rated, audio, rubric = audible_turns(record), scoring.audio, RUBRICS["speech_fidelity"]
        if audio is None:
            raise Missing("the call's recording was not kept")

        async def listen(turn: Turn) -> list[Finding]:
            sound = {"data": base64.b64encode(encode(clip(audio, turn))).decode(), "format": "wav"}
            content = [
                {"type": "text", "text": _as_json({"conversation": [_turn(turn) | {"heard": None}]})},
                {"type": "input_audio", "input_audio": sound},
            ]
            report = await self._ask("speech_fidelity", rubric.prompt, content, rubric.schema, scoring)
            return [_finding(fault, turn) for fault in report.faults]

        findings: list[Finding] = []
        for start in range(0, len(rated), _CLIPS_AT_ONCE):
            batch = map(listen, rated[start : start + _CLIPS_AT_ONCE])
            for result in await asyncio.gather(*batch, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result
                findings += result
        return turn_score(rated, findings, method, binary=True)

    async def _rate_claims(self, record: Record, scoring: Scoring, method: str) -> Score:
        claims = dict(enumerate(record.scenario.expect.claims, 1))
        prompt = "\n".join([CLAIMS_PROMPT, "", *(f"{number}. {claim}" for number, claim in claims.items())])
        answer = await self._ask("claims", prompt, _evidence("claims", record), Rulings, scoring)
        rulings = sorted(answer.rulings, key=lambda ruling: ruling.claim)
        if [ruling.claim for ruling in rulings] != list(claims):
            raise Missing(f"{self._chats['claims'].name} did not rule once on each claim", fault=True)
        items = conversation(record)
        rows = [{"claim": claims[r.claim], "holds": r.holds, "reason": r.evidence} for r in rulings]
        evidence = [
            {"text": f"not true: {claims[r.claim]} ({r.evidence})", **place(_pointed_at(items, r.turn, None))}
            for r in rulings
            if not r.holds
        ]
        share = sum(ruling.holds for ruling in rulings) / len(rulings)
        return Score(score=share, details={"method": method, "claims": rows, "evidence": evidence})

    async def _ask(self, metric: str, prompt: str, content: Any, schema: type[_Answer], scoring: Scoring) -> _Answer:
        chat = self._chats[metric]
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": content}]
        try:
            reply = await chat.complete(messages, schema=schema, cache=True)
            if not reply.cached:
                scoring.usage.append(Usage(role="judge", service=chat.name, **reply.usage))
            return schema.model_validate_json(reply.text)
        except (VoiceEvalError, ValidationError) as error:
            if isinstance(error, SetupError) and metric != "speech_fidelity":
                raise  # No call could be judged, so none is worth placing.
            raise Missing(redact(f"the judge failed: {error}"), fault=True) from error


def _endpoint(metric: str, model: str, tables: Mapping[str, ModelTable]) -> ModelTable:
    """A table with its own URL inherits nothing else, so that one service's key is never sent to another."""
    default, own = tables.get("default", ModelTable()), tables.get(metric, ModelTable())
    audio = metric == "speech_fidelity"
    inherited = {} if own.base_url else default.model_dump(exclude={"settings"} if audio else None)
    inherited["model"] = model or default.model or defaults.JUDGE_MODEL
    if audio and (inherited["model"] != "offline" or metric in tables):
        inherited["model"] = defaults.AUDIO_JUDGE_MODEL
    return ModelTable(**inherited | own.model_dump(exclude_unset=True, exclude_none=True))


def _evidence(metric: str, record: Record) -> str:
    """The call as the judge reads it. Only the caller's own judge sees its brief, and none sees the reference."""
    lines: list[dict[str, Any]] = []
    calls = 0
    for item in conversation(record):
        if isinstance(item, Turn):
            lines.append(_turn(item))
        elif metric != "conciseness":
            calls += 1
            by = "agent" if item.side == "agent" else "caller"
            lines.append({"tool_call": calls, "by": by, "name": item.name, "args": item.args, "result": item.value})
    context: dict[str, Any] = {}
    if metric in ("faithfulness", "claims"):
        context = {"now": record.scenario.now, "policy": record.policy, "tools": record.tools}
    elif metric == "caller_fidelity":
        brief = record.scenario.caller.model_dump(mode="json", include={"persona", "goal", "knows", "opening"})
        context = {"now": record.scenario.now, "caller_brief": brief, "ending": record.ending.reason}
        habits = record.conditions
        if habits.corrections or habits.barge_in or habits.asides or habits.dtmf:
            brief["directions"] = "Slips that it puts right, interruptions, asides and key presses are as directed."
    if record.language != "en-US":
        context["language"] = record.language
    if record.scenario.direction == "outbound":
        context["direction"] = f"The agent placed this call. `caller` is what answered: {record.scenario.caller.kind}."
    if record.hears_audio:
        context["note"] = "This agent hears the audio itself. `heard` of the caller's turns is only approximate."
    return _as_json({**context, "conversation": lines})


def _turn(turn: Turn) -> dict[str, Any]:
    optional = {
        "said": turn.said,
        "heard": turn.heard if turn.heard != turn.said else None,
        "cut_off": turn.cut_off or None,
        "kind": turn.kind if turn.kind != "turn" else None,
    }
    return {"turn": turn.number, "speaker": turn.party} | {k: v for k, v in optional.items() if v is not None}


def _as_json(data: dict[str, Any]) -> str:
    return hide_in_message(json.dumps(data, ensure_ascii=False, default=str)).encode(errors="replace").decode()


def _pointed_at(items: list[Turn | ToolCall], turn: int | None, call: int | None) -> Turn | ToolCall | None:
    calls = dict(enumerate((item for item in items if isinstance(item, ToolCall)), 1))
    turns = {item.number: item for item in items if isinstance(item, Turn)}
    return calls.get(call or 0) or turns.get(turn or 0)


def _finding(fault: Fault, where: Turn | ToolCall | None) -> Finding:
    return Finding(fault.kind, fault.evidence, where, major=fault.severity == "major")
