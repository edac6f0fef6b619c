"""Placing a trial's call and writing its record."""

from __future__ import annotations

import asyncio
import threading
from contextlib import ExitStack, closing, suppress

import numpy as np

from pytest_voiceeval.agents.base import Agent
from pytest_voiceeval.audio.pcm import Pcm, join, resample
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call import place
from pytest_voiceeval.call.channel import impair
from pytest_voiceeval.call.commentary import Commentary
from pytest_voiceeval.call.line import Line
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import Caller
from pytest_voiceeval.callers.replay import Replay, departure
from pytest_voiceeval.config import Settings, worker_name
from pytest_voiceeval.conversation.participant import Participant, Speaker
from pytest_voiceeval.errors import CannotRun, InputError, ProviderError, SetupError
from pytest_voiceeval.machine import cores
from pytest_voiceeval.providers import throttle
from pytest_voiceeval.record.model import Ending, Event, Heard, Record
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.secrets import redact
from pytest_voiceeval.tooldb.db import ToolDB
from pytest_voiceeval.trial.agent_log import collecting
from pytest_voiceeval.trial.backend import Stage
from pytest_voiceeval.trial.expected import observe, work_out
from pytest_voiceeval.trial.plan import Plan
from pytest_voiceeval.trial.source import source_digest
from pytest_voiceeval.verdict.ending import was_finished
from pytest_voiceeval.verdict.said import in_doubt
from pytest_voiceeval.verdict.validators import INTELLIGIBLE, as_heard

# Seconds between two workers' first calls, on one core. It leaves room to score each call as it ends.
_STAGGER = 1.0
_has_dialled = threading.Event()


def uses_fast_clock(settings: Settings, agent: Agent, caller: Caller) -> bool:
    """Raises `SetupError` if the settings ask for what a party cannot do."""
    parties: tuple[Participant, ...] = (agent, caller)
    live = [party for party in parties if party.needs_real_clock and not (settings.text and party.is_fast_in_text)]
    for party in parties:
        if settings.text and not party.takes_text:
            raise SetupError(f"{party.name} speaks only audio, so it cannot be used with --voice-text")
        if settings.clock == "fast" and party in live:
            raise SetupError(f"{party.name} talks in real time, so it cannot be used with --voice-clock=fast")
    return settings.clock != "real" and not live


async def place_call(
    plan: Plan, db: ToolDB, agent: Agent, caller: Caller, stage: Stage, *, fast: bool
) -> tuple[Record, Pcm | None, str]:
    """Place the call and close the agent. Returns the record, the stereo recording if any, and the agent's log."""
    scenario, expected, settings = stage.scenario, stage.expected, plan.settings
    line = Line(time_limit=scenario.time_limit, silence=settings.silence, fast=fast, text_only=settings.text)
    line.language, line.direction = plan.language, scenario.direction
    line.refusal = scenario.caller.kind if scenario.caller.kind in ("busy", "no_answer") else None
    conditions = plan.conditions
    noise_file = scenario.resolve(conditions.noise_file) if conditions.noise_file else None
    agent_phone, caller_phone = Phone(line, "agent", db, scenario.connection), Phone(line, "caller", db)
    db.on_call, db.takes_reports = line.tool_called, agent.reports_tools or agent.own_backend is not None
    line.on_change = Commentary(line, plan.show).update if settings.live else None
    logging = ExitStack()
    try:
        if not fast:
            await _stagger()
        async with throttle.call_slot():
            with throttle.observed_by(line.held):
                # The agent comes last, because an outside one starts talking as soon as it is connected.
                await _connect(line, caller, caller_phone)
                logging.enter_context(collecting(line.agent_log, settings.server_log))
                await _connect(line, agent, agent_phone)
                impair(line, conditions, caller.briefing.random, noise_file, agent.sample_rate)
                parties = [(agent_phone, agent.run), (caller_phone, caller.run)]
                slip = 0.0 if line.ending else await place.place(line, parties)
    finally:
        with logging:
            await place.close(line, agent.aclose)
        db.on_call = None
    assert line.ending is not None
    if line.ending.by == "agent" or line.ending.reason == "transfer":
        agent_phone.control.own_tools.ended_the_call()
    await stage.settle()
    if line.on_change:
        line.on_change()
    with suppress(ProviderError):  # Only the agent's last words go untranscribed.
        await caller.wrap_up()
    record = Record(
        scenario=scenario,
        lines=scenario.gate_lines,
        trial=plan.trial,
        attempt=plan.attempt,
        seed=plan.seed,
        preset=plan.matrix_preset,
        conditions=conditions,
        agent=agent.name,
        caller=caller.name,
        clock="fast" if fast else "real",
        language=plan.language,
        text_only=settings.text,
        call_id=db.call_id,
        has_backend=agent.own_backend is not None,
        sees_tools=agent.own_backend is None or agent.reports_tools,
        has_own_tools=agent.own_backend is not None or agent.reports_tools,
        hears_audio=agent.hears_audio,
        policy=db.policy,
        tools=db.tools(),
        declared_writes=db.domain.declared_writes,
        vocabulary=db.domain.vocabulary,
        duration=line.now,
        spans=place.spans(line),
        sounds=place.sounds(line),
        utterances=place.utterances(line),
        heard=line.heard,
        calls=line.calls,
        events=line.events,
        ending=line.ending,
        left_at=line.left_at,
        source_digest=source_digest(plan.scenario),
        pinned_effects=expected.pin.effects if expected.pin else None,
        slip_ms=round(slip * 1000, 1),
        usage=list(line.usage.values()),
        db=expected.beside(db),
        compare=db.domain.compare | scenario.expect.compare | stage.rules,
        unseeded_tables=stage.unseeded_tables(),
        as_pin=stage.as_pin(),
        reference=expected.reference,
        observations=[observe(check, db) for check in scenario.expect.state],
    )
    record = record.model_copy(update={"ending": _final_ending(record, line, caller)})
    if plan.scenario.floats:
        steady = await _on_any_day(record, plan)
        record = record.model_copy(update={"today": plan.scenario.today, "on_any_day": steady})
    if isinstance(caller, Replay):
        found = departure(caller.stored, record)
        events = [*record.events, Event(at=0, kind="replay", detail={"finding": found})]
        record = record.model_copy(update={"events": events})
        plan.show(f"replay: {found}")
    log = redact("".join(line.agent_log))
    if settings.text:
        return record, None, log
    if isinstance(caller, Speaker) and record.ending.fault in (None, "agent"):
        record = await _with_second_hearings(record, line, caller, has_clean_audio=caller.has_clean_audio)
    return record, place.recording(line), log


async def _on_any_day(record: Record, plan: Plan) -> Record | None:
    """What is expected on a fixed day, which runs on different days can be compared by.

    None if the reference works only near the real day.
    """
    scenario = plan.scenario.on_any_day
    with suppress(InputError), closing(scenario.open_db()) as db:
        expected = await work_out(scenario, db, plan.reader)
        kept = ("agent", "caller", "ending", "has_backend", "compare", "source_digest", "pinned_effects")
        own = {name: getattr(record, name) for name in kept}
        return Record(scenario=scenario, reference=expected.reference, db=expected.beside(db), **own)
    return None


def _final_ending(record: Record, line: Line, caller: Caller) -> Ending:
    """How the call ended, now that its words are known. The line saw only who hung up."""
    ending = record.ending
    if ending.reason == "agent_hung_up" and was_finished(record, more_to_ask=caller.has_more_to_ask()):
        ending = Ending(reason="goodbye", by="agent")
    if line.refusal and ending.reason == "goodbye":
        ending = ending.model_copy(update={"reason": line.refusal})
    return ending


async def _with_second_hearings(record: Record, line: Line, caller: Speaker, *, has_clean_audio: bool) -> Record:
    """The record, with the turns that are in doubt transcribed again."""
    heard = {}
    with suppress(ProviderError):  # The validator's score is then missing.
        if has_clean_audio:
            heard["clean_heard"] = await _hear_clean_caller(record, line, caller)
        heard["reheard"] = await _hear_agent_again(record, line, caller)
    return record.model_copy(update=heard)


async def _stagger() -> None:
    """Hold a worker's first live call back by its number, so that a run's calls do not all need the CPU at once."""
    if not _has_dialled.is_set():
        _has_dialled.set()
        number = worker_name().removeprefix("gw")
        await asyncio.sleep(int(number) * _STAGGER / cores() if number.isdecimal() else 0)


async def _connect(line: Line, party: Participant, phone: Phone) -> None:
    if line.ending:
        return
    try:
        if isinstance(party, Speaker) and not line.fast and not line.text_only:
            await party.warm()
        await party.connect(phone)
    except (SetupError, CannotRun):
        raise
    except (Exception, SystemExit) as error:
        line.end(place.blame(phone.party, error))


async def _hear_clean_caller(record: Record, line: Line, caller: Speaker) -> list[Heard]:
    """If the agent made the caller out, that is proof enough. Otherwise listen to the caller without the line."""
    if (as_heard(record, "caller") or 0) >= INTELLIGIBLE:
        return []
    clean, (_, ears) = join(line.caller.sent), caller.speech()
    whole = [turn for turn in turns(record, "caller") if turn.kind == "turn" and turn.said and not turn.cut_off]
    return [
        Heard(listener="caller", start=t.start, end=t.end, text=(await ears.transcribe(clean[t.start : t.end])).text)
        for t in whole
    ]


async def _hear_agent_again(record: Record, line: Line, caller: Speaker) -> list[Heard]:
    """A recogniser slips too, so before `says` fails on what it heard, it hears the turn alone and a little slower."""
    heard, sent, (_, ears) = [], join(line.agent.sent), caller.speech()
    for turn in in_doubt(record):
        clip = np.pad(resample(sent[turn.start : turn.end], RATE * 19 // 20), RATE // 4)
        heard.append(Heard(listener="caller", start=turn.start, end=turn.end, text=(await ears.transcribe(clip)).text))
    return heard
