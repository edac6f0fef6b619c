"""One call, written out in each format that `draft` reads. A step is ("caller" or "agent", words) or a `Tool`."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pytest_voiceeval.cli import main

STARTED = 1773762300  # 2026-03-17 15:45 UTC


class Tool(NamedTuple):
    name: str
    args: dict
    result: Any = None
    ok: bool = True


def _entries(steps, roles, words, tool):
    for number, step in enumerate(steps):
        if isinstance(step, Tool):
            yield from tool(f"c{number}", step.name, json.dumps(step.args), json.dumps(step.result), step)
        else:
            yield {"role": roles[step[0] == "agent"], **words(step[1])}


def openai(steps):
    def tool(id_, name, args, result, step):
        yield {"role": "assistant", "tool_calls": [{"id": id_, "function": {"name": name, "arguments": args}}]}
        yield {
            "role": "tool",
            "tool_call_id": id_,
            "content": result if step.ok else json.dumps({"error": step.result}),
        }

    entries = _entries(steps, ("user", "assistant"), lambda text: {"content": text}, tool)
    return [{"role": "system", "content": "Be kind."}, *entries]


def _items(steps):
    def tool(id_, name, args, result, step):
        yield {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": args}
        yield {"type": "function_call_output", "call_id": id_, "output": result if step.ok else f"Error: {result}"}

    def words(text):
        return {"type": "message", "content": [{"type": "input_text", "text": text}]}

    return list(_entries(steps, ("user", "assistant"), words, tool))


def responses(steps):
    *given, last = _items(steps)
    return {"object": "response", "created_at": STARTED, "input": given, "output": [{"type": "reasoning"}, last]}


def newest_first(steps):
    return {"object": "list", "data": _items(steps)[::-1], "has_more": False}


def livekit(steps):
    def tool(id_, name, args, result, step):
        yield {"type": "function_call", "id": "a", "call_id": id_, "name": name, "arguments": args}
        yield {"type": "function_call_output", "call_id": id_, "output": str(step.result), "is_error": not step.ok}

    items = _entries(steps, ("user", "assistant"), lambda text: {"type": "message", "content": [text]}, tool)
    return {"timestamp": STARTED, "chat_history": {"items": [{"type": "agent_handoff", "new_agent_id": "a"}, *items]}}


def vapi(steps):
    def tool(id_, name, args, result, step):
        yield {"role": "tool_calls", "toolCalls": [{"id": id_, "function": {"name": name, "arguments": step.args}}]}
        yield {"role": "tool_call_result", "toolCallId": id_, "result" if step.ok else "error": step.result}

    messages = _entries(steps, ("user", "bot"), lambda text: {"message": text}, tool)
    return {"startedAt": "2026-03-17T15:45:00.000Z", "artifact": {"messages": list(messages)}}


def retell(steps):
    def tool(id_, name, args, result, step):
        yield {"role": "tool_call_invocation", "tool_call_id": id_, "name": name, "arguments": args}
        yield {"role": "tool_call_result", "tool_call_id": id_, "content": result, "successful": step.ok}

    entries = _entries(steps, ("user", "agent"), lambda text: {"content": text}, tool)
    return {"call": {"start_timestamp": STARTED * 1000, "transcript_with_tool_calls": list(entries)}}


def elevenlabs(steps):
    def tool(id_, name, args, result, step):
        own = {"type": "webhook", "tool_name": name, "request_id": id_}
        yield {"role": "agent", "message": None, "tool_calls": [own | {"params_as_json": args}]}
        yield {"role": "agent", "tool_results": [own | {"result_value": result, "is_error": not step.ok}]}

    entries = _entries(steps, ("user", "agent"), lambda text: {"message": text}, tool)
    return {"data": {"metadata": {"start_time_unix_secs": STARTED}, "transcript": list(entries)}}


FORMATS = [openai, responses, newest_first, livekit, vapi, retell, elevenlabs]


def drafted(log, *options, name="call"):
    """The exit status, and the text of each draft by its file's name."""
    Path(f"{name}.json").write_text(json.dumps(log))
    for old in Path("d").glob("*"):
        old.unlink()
    status = main(["draft", f"{name}.json", "--out", "d", *options])
    return status, {path.name: path.read_text() for path in sorted(Path("d").glob("*.yaml"))}
