"""Finding the calls in a chat log or a call export.

The formats differ in what they name things, and not in what they hold, so one reader takes them all.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_voiceeval.drafts import entries as log
from pytest_voiceeval.drafts.call import Call
from pytest_voiceeval.drafts.entries import Entry, Unreadable
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import data_or_text, parse_json, parse_json_lines, read_text
from pytest_voiceeval.language import Language

SHAPES = (
    "give OpenAI's messages or Responses, LiveKit's history, a call export of Vapi's, Retell's or ElevenLabs' (as JSON "
    "or JSON Lines), a trial's or a run's folder, a stereo recording, or a domain's name"
)
# Where a list of messages is, or a wrapper around one. The fullest comes first.
_PLACES = (
    *("transcript_with_tool_calls", "artifact", "messages", "messagesOpenAIFormatted", "chat_history", "items"),
    *("history", "transcript_object", "transcript", "call", "message", "conversation", "input", "data", "results"),
    *("calls", "conversations", "simulations", "traj", "trajectory"),
)
_STARTS = ("start_timestamp", "startedAt", "start_time_unix_secs", "started_at")
_MOMENTS = ("created_at", "timestamp", "time", "time_in_call_secs", "secondsFromStart")
_VARIABLES = ("retell_llm_dynamic_variables", "collected_dynamic_variables", "dynamic_variables", "variableValues")
_CALL_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "call_sid", "call_id", "callId")


def read_log(path: Path, language: Language) -> list[Call]:
    try:
        calls = list(_calls(_parsed(read_text(path), path), None, language))
    except Unreadable as error:
        raise InputError(path, None, *error.args) from None
    if not any(call.has_caller for call in calls):
        raise InputError(path, None, "found no call here in which a caller speaks", SHAPES)
    return calls


def _parsed(text: str, path: Path) -> Any:
    """One JSON value or, if the first line is a whole one and more follows, JSON Lines."""
    first, _, rest = text.strip().partition("\n")
    if rest and not isinstance(data_or_text(first), str):
        return [entry for _, entry in parse_json_lines(text, path, SHAPES)]
    return parse_json(text, path, fix=SHAPES)


def _calls(data: Any, now: str | None, language: Language) -> Iterator[Call]:
    if isinstance(data, dict):
        now = _time_of(data, _STARTS) or _time_of(data.get("metadata"), _STARTS) or now or _time_of(data, _MOMENTS)
        if _is_response(data):
            yield from _calls([data], now, language)
        elif data.get("object") == "list" and _are_entries(data.get("data")):
            yield from _split(_of_a_page(data), now, language)
        else:
            found = (list(_calls(data.get(place), now, language)) for place in _PLACES)
            for call in next(filter(None, found), ()):
                call.context += _variables(data)
                yield call
    elif _are_entries(data):
        yield from _split(data[::-1] if _runs_backwards(data) else data, now, language)
    elif isinstance(data, list):
        if data and all(map(_is_response, data)):
            calls = [call for chain in _chains(data) for call in _split(*chain, language)]
        else:
            calls = [call for entry in data for call in _calls(entry, now, language)]
        # A log of each request to a model has the call so far, again and again.
        yield from (call for call, later in pairwise([*calls, Call([])]) if not _goes_on_as(call, later))


def _variables(export: Entry) -> list[Any]:
    """What a platform filled into the agent's prompt for this call."""
    holders = (export, *(value for value in export.values() if isinstance(value, dict)))
    return [holder[key] for holder in holders for key in _VARIABLES if isinstance(holder.get(key), dict)]


def _goes_on_as(call: Call, later: Call) -> bool:
    said, then = ([(event.who, event.text) for event in one.events] for one in (call, later))
    return len(said) < len(then) and said == then[: len(said)]


def _are_entries(data: Any) -> bool:
    return isinstance(data, list) and any(isinstance(entry, dict) and "role" in entry for entry in data)


def _is_response(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("output"), list) and "role" not in data


def _chains(responses: list[Entry]) -> list[tuple[list[Entry], str | None]]:
    """The items of each chain of OpenAI's Responses, with the time at which it began."""
    chains: list[tuple[list[Entry], str | None]] = []
    by_id: dict[str, list[Entry]] = {}
    for response in responses[::-1] if _runs_backwards(responses) else responses:
        before = response.get("previous_response_id") or response.get("conversation")
        if (items := by_id.get(str(before)) if before else None) is None:
            if response.get("previous_response_id"):
                raise Unreadable("a response goes on from one that is not in the file", "export the whole chain")
            chains.append((items := [], _time_of(response, _MOMENTS)))
        given = response.get("input") or []
        items += [*(given if isinstance(given, list) else [{"role": "user", "content": given}]), *response["output"]]
        by_id[str(response.get("id"))] = by_id[str(before)] = items
    return chains


def _of_a_page(page: Entry) -> list[Entry]:
    """The items of one of OpenAI's lists, which run newest first unless they were asked for otherwise."""
    if page.get("has_more"):
        raise Unreadable("this is one page of a longer list (`has_more`)", "join the `data` of all its pages")
    items: list[Entry] = page["data"]
    if (backwards := _runs_backwards(items)) is None:
        problem = "nothing shows whether this list of OpenAI's runs newest first or oldest first"
        raise Unreadable(problem, "ask for it with `order=asc`, and save only its `data`")
    return items[::-1] if backwards else items


def _runs_backwards(entries: list[Any]) -> bool | None:
    """By their times, by results that come before their calls, or by the prompt's place. None if nothing tells."""
    entries = [entry for entry in entries if isinstance(entry, dict)]
    times = [_seconds(log.first(entry, _MOMENTS)) for entry in entries]
    if len(known := [time for time in times if time is not None]) == len(times) and len(set(known)) > 1:
        return known[0] > known[-1]
    if any(later.get("id") == entry.get("previous_response_id", ...) is not None for entry, later in pairwise(entries)):
        return True
    tools = [log.is_result(part) for entry in entries for part in log.parts(entry) if log.is_tool(part)]
    if len(set(tools)) > 1 and tools[0] != tools[-1]:
        return tools[0]
    prompts = [log.is_prompt(entry) for entry in entries]
    return prompts[-1] if prompts and prompts[0] != prompts[-1] else None


def _split(entries: list[Any], now: str | None, language: Language) -> Iterator[Call]:
    """Several calls are told apart by an id on their entries, or by a prompt or a greeting that comes again."""
    entries = [entry for entry in entries if isinstance(entry, dict)]
    spoken = [entry for entry in entries if log.party(entry) and not log.is_result(entry)]
    name = next((key for key in _CALL_IDS if spoken and all(key in entry for entry in spoken)), "")
    groups: dict[str, list[Entry]] = {str(entry.get(name)): [] for entry in spoken or entries[:1]}
    current = next(iter(groups.values()), [])
    for entry in entries:
        current = groups.get(str(entry.get(name)), current)
        current.append(entry)
    for group in groups.values():
        starts = [index for index in range(len(group)) if not index or _starts_anew(group, index, language)]
        for start, end in pairwise([*starts, len(group)]):
            prompts = [log.first(entry, ("content", "message")) for entry in group[start:end] if log.is_prompt(entry)]
            yield Call(log.events(group[start:end]), _time_of(group[start], _MOMENTS) or now, context=prompts)


def _starts_anew(entries: list[Entry], index: int, language: Language) -> bool:
    entry, opening = entries[index], entries[0]
    is_same = (entry.get("role"), log.words(entry)) == (opening.get("role"), log.words(opening))
    if not (is_same or log.is_prompt(entry)) or not log.words(entry):
        return False
    last = [(party, log.words(one)) for one in entries[max(0, index - 4) : index] if (party := log.party(one))][-2:]
    return any(words and language.is_farewell(words, party) for party, words in last)


def _seconds(value: Any) -> float | None:
    with suppress(ValueError, TypeError):
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return float(value / 1000 if value > 1e11 else value)
    return None


def _time_of(data: Any, keys: tuple[str, ...]) -> str | None:
    seconds = _seconds(log.first(data, keys)) if isinstance(data, dict) else None
    is_unix_time = seconds is not None and 1e9 < seconds < 1e10
    return datetime.fromtimestamp(seconds or 0, UTC).strftime("%Y-%m-%d %H:%M UTC") if is_unix_time else None
