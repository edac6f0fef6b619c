"""Any language model behind an OpenAI-compatible chat endpoint.

    chat = Chat("llama3.3", base_url="http://localhost:11434/v1", settings={"temperature": 0})
    reply = await chat.complete(history, tools=[{"name": "hang_up", "description": "...", "parameters": {...}}])
    history.append(reply.message)

Each request asks not to be stored. Not every server takes that, a seed or a response format: one that refuses any of
them is asked again without it. Servers other than OpenAI's may ignore a response format in silence, so they are given
the schema in words too. The reply is validated all the same.
"""

from __future__ import annotations

import json
import logging
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from pytest_voiceeval import config
from pytest_voiceeval.errors import ProviderError, SetupError
from pytest_voiceeval.providers import cache as result_cache
from pytest_voiceeval.providers.failures import Refused, unknown_parameter
from pytest_voiceeval.providers.openai import KEY_VARIABLE, URL_VARIABLE, OpenAIEndpoint
from pytest_voiceeval.secrets import redact

if TYPE_CHECKING:
    from openai import AsyncOpenAI

logger = logging.getLogger(__name__)

# Seconds for one reply. A reasoning model that judges a long call needs minutes.
TIMEOUT = 180.0
# Fields that we add and can do without, with the words by which a server refuses them.
_OPTIONAL_FIELDS = {
    "seed": unknown_parameter("seed"),
    "store": unknown_parameter("store"),
    "response_format": re.compile(r"response_format|json_schema"),
}
# Some servers take only a 32-bit seed.
_SEEDS = 2**31
# English has about 4 characters a token, and no text that we send has more than the second figure.
_USUAL_CHARACTERS_PER_TOKEN, _MAX_CHARACTERS_PER_TOKEN = 4.6, 6.0
# The context sizes that local servers start with. A prompt that was cut to fit ends just under one, or at half.
_SMALL_CONTEXTS = (1024, 2048, 4096, 8192)
_PROBE_TOOL = {"name": "end_call", "description": "Hang up.", "parameters": {"type": "object", "properties": {}}}
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)


@dataclass(frozen=True)
class ToolRequest:
    """`arguments` is the model's own text, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Completion:
    """`work` leaves out waits between attempts. A cached reply repeats the tokens and the work of the first."""

    text: str
    tool_calls: list[ToolRequest]
    message: dict[str, Any]
    input_tokens: int
    output_tokens: int
    work: float
    cached: bool = False
    input_audio_tokens: int = 0
    """The part of `input_tokens` that is audio."""
    cached_tokens: int = 0
    """The part of `input_tokens` that the service had cached."""

    @property
    def usage(self) -> dict[str, Any]:
        """As the fields of `Usage`."""
        return {
            "input_tokens": self.input_tokens - self.input_audio_tokens,
            "input_audio_tokens": self.input_audio_tokens,
            "cached_tokens": min(self.cached_tokens, self.input_tokens - self.input_audio_tokens),
            "output_tokens": self.output_tokens,
        }


def parse_arguments(text: str) -> Any:
    """A tool call's arguments. Text that is not JSON is the model's mistake, so it is passed on to be refused."""
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text


def llm_available() -> bool:
    return bool(os.environ.get(KEY_VARIABLE) or os.environ.get(URL_VARIABLE))


class Chat:
    """A client for one chat model.

    `settings` are extra fields of each request. Only the key in `api_key_env` is ever sent.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key_env: str = KEY_VARIABLE,
        settings: dict[str, Any] | None = None,
        ca_file: Path | None = None,
    ) -> None:
        self.name = model
        self._settings = dict(settings or {})
        self._endpoint = OpenAIEndpoint(model, TIMEOUT, api_key_env, base_url, ca_file)
        self._unsupported: set[str] = self._endpoint.learned.setdefault("unsupported", set())

    @classmethod
    def from_table(cls, model: str, table: config.ModelTable, settings: config.Settings) -> Chat:
        """The model at the endpoint that a profile or a judge's table names."""
        url, ca_file = table.base_url and config.expand_variables(table.base_url), settings.ca_file(table)
        return cls(model, base_url=url, api_key_env=table.api_key_env, settings=table.settings, ca_file=ca_file)

    @property
    def tool_settings(self) -> dict[str, Any]:
        """The extra fields of a request with tools."""
        return dict(self._endpoint.learned.get("with_tools", {})) | self._extra_fields

    @property
    def _extra_fields(self) -> dict[str, Any]:
        """Without `store`, OpenAI goes by the project's setting, which may be to keep every request."""
        return ({} if "store" in self._unsupported else {"store": False}) | self._settings

    async def preflight(self, *, with_tools: bool = False) -> None:
        """Prove the key and the model. That is free where the endpoint lists the model and no tools are needed.

        Many servers take names that they do not list, and Azure lists models that are not deployed: there we say hello.
        """
        if await self._endpoint.is_listed(self.name) and not (with_tools or self._endpoint.is_azure):
            return
        tools = {"tools": [{"type": "function", "function": _PROBE_TOOL}]} if with_tools else {}
        await self._send({"messages": [{"role": "user", "content": "Say OK."}], **tools}, preflight=True)

    async def warm(self) -> None:
        """Import the SDK now, so that a call on the real clock does not wait for it."""
        self._endpoint.client()

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] | None = None,
        schema: type[BaseModel] | None = None,
        seed: int | None = None,
        cache: bool = False,
    ) -> Completion:
        """With `schema`, a reply that calls no tool has `text` that `schema.model_validate_json` accepts."""
        request: dict[str, Any] = {"messages": [dict(message) for message in messages]}
        if tools:
            request["tools"] = [{"type": "function", "function": dict(tool)} for tool in tools]
        if seed is not None:
            request["seed"] = seed % _SEEDS
        if not cache:
            return await self._complete(request, schema)

        asked = [self._endpoint.base_url, self.name, self._settings, request, schema and schema.model_json_schema()]
        key = result_cache.key("chat 2", json.dumps(asked, sort_keys=True))
        if entry := result_cache.get(key):
            stored = replace(_completion(*json.loads(entry.data)), work=entry.work, cached=True)
            if not (schema and _schema_problem(stored, schema)):  # a validator may have changed since
                return stored
        reply = await self._complete(request, schema)
        data = json.dumps([reply.message, reply.input_tokens, reply.output_tokens]).encode()
        result_cache.put(key, result_cache.Entry(data, reply.work))
        return reply

    async def _complete(self, request: dict[str, Any], schema: type[BaseModel] | None) -> Completion:
        if schema is None:
            return await self._send(request)
        request = {**request, "response_format": _response_format(schema)}
        first = _unfenced(await self._send(request))
        problem = _schema_problem(first, schema)
        if problem is None:
            return first
        correction = {"role": "user", "content": f"That reply is not valid: {problem}. Send the corrected JSON alone."}
        second = _unfenced(await self._send({**request, "messages": [*request["messages"], first.message, correction]}))
        if problem := _schema_problem(second, schema):
            raise ProviderError(redact(f"{self.name}: two replies in a row did not fit {schema.__name__}: {problem}"))
        return replace(
            second,
            input_tokens=first.input_tokens + second.input_tokens,
            output_tokens=first.output_tokens + second.output_tokens,
            cached_tokens=first.cached_tokens + second.cached_tokens,
            work=first.work + second.work,
        )

    async def _send(self, request: dict[str, Any], *, preflight: bool = False) -> Completion:
        fields = self._fields(request)
        settings = self.tool_settings if "tools" in fields else self._extra_fields

        async def send(client: AsyncOpenAI) -> Completion:
            raw = await client.chat.completions.with_raw_response.create(model=self.name, extra_body=settings, **fields)
            return _parse(json.loads(raw.content), self.name)

        try:
            reply, work = await self._endpoint.request(send, preflight=preflight, slow=True)
        except (Refused, SetupError) as refusal:
            words = str(refusal)
            if "refused the request" not in words:
                raise
            ours = fields.keys() | (settings.keys() - self._settings.keys())
            if named := {name for name, sign in _OPTIONAL_FIELDS.items() if name in ours and sign.search(words)}:
                logger.warning("%s; asking without %s from now on", words, " and ".join(sorted(named)))
                self._unsupported |= named
                return await self._send(request, preflight=preflight)
            if "tools" in fields and "reasoning_effort" in words and "reasoning_effort" not in settings:
                # From GPT-5.6 on, chat completions take tools only with reasoning turned off.
                self._endpoint.learned["with_tools"] = {"reasoning_effort": "none"}
                return await self._send(request, preflight=preflight)
            if named := {name for name in self._settings if re.search(rf"\b{re.escape(name)}\b", words)}:
                raise SetupError(f"{words}\n  fix: change or remove the setting {min(named)!r}") from None
            if "tools" in fields and ("reasoning_effort" in words or "/responses" in words):
                raise SetupError(f"{words}\n  fix: name a model that takes tools on chat completions") from None
            raise
        if not self._endpoint.is_openai:
            self._check_whole(fields["messages"], reply)
        return replace(reply, work=work)

    def _fields(self, request: dict[str, Any]) -> dict[str, Any]:
        """The request as this server needs it."""
        fields = {name: value for name, value in request.items() if name not in self._unsupported}
        obeys_format = self._endpoint.is_openai or self._endpoint.is_azure
        if "response_format" not in request or (obeys_format and "response_format" in fields):
            return fields
        if "tools" in fields:  # On vLLM and Ollama, a response format keeps the model from calling any.
            fields.pop("response_format", None)
        schema = json.dumps(request["response_format"]["json_schema"]["schema"])
        when = "Unless you call a tool, reply" if "tools" in fields else "Reply"
        wish = f"{when} with one JSON object alone, which fits this schema: {schema}"
        first, *rest = request["messages"]
        if first["role"] == "system" and isinstance(first["content"], str):
            return fields | {"messages": [first | {"content": f"{first['content']}\n\n{wish}"}, *rest]}
        return fields | {"messages": [{"role": "system", "content": wish}, first, *rest]}

    def _check_whole(self, messages: list[dict[str, Any]], reply: Completion) -> None:
        """Raise if the server cut the prompt to fit its context, as Ollama does without a word."""
        characters = sum(len(message["content"]) for message in messages if isinstance(message.get("content"), str))
        read = reply.input_tokens
        at_a_limit = any(abs(read - size) <= 4 for size in _SMALL_CONTEXTS)
        most = _USUAL_CHARACTERS_PER_TOKEN if at_a_limit else _MAX_CHARACTERS_PER_TOKEN
        if read >= _SMALL_CONTEXTS[0] - 4 and characters > read * most:
            raise SetupError(
                f"{self.name} read only {read:,} tokens of {characters:,} characters: the server cut the prompt\n"
                "  fix: give it a larger context; for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768"
            )


def _parse(reply: Any, model: str) -> Completion:
    try:
        if reply["choices"][0].get("finish_reason") == "content_filter":
            raise ProviderError(f"{model}: the service's content filter cut the reply off")
        received = reply["choices"][0]["message"]
        content = received.get("content") or received.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        message = {"role": "assistant", "content": _THINKING.sub("", content).strip()}
        if calls := [_tool_call(call) for call in received.get("tool_calls") or ()]:
            message |= {"content": message["content"] or None, "tool_calls": calls}  # type: ignore[dict-item]
        usage = reply.get("usage") or {}
        parsed = _completion(message, int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))
        details = usage.get("prompt_tokens_details") or {}
        audio, cached = (int(details.get(name) or 0) for name in ("audio_tokens", "cached_tokens"))
        return replace(parsed, input_audio_tokens=audio, cached_tokens=cached)
    except (LookupError, TypeError, AttributeError):
        raise ValueError(f"not a chat completion: {json.dumps(reply)}") from None


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    """Mends what small servers leave out. Other fields stay, because some models need their signatures back."""
    name, arguments = call["function"]["name"], call["function"].get("arguments") or "{}"
    if not isinstance(name, str):
        raise TypeError
    return {
        **{field: value for field, value in call.items() if field != "index"},
        "id": str(call.get("id") or f"call_{uuid.uuid4().hex[:12]}"),
        "type": "function",
        "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
    }


def _completion(message: dict[str, Any], input_tokens: int, output_tokens: int) -> Completion:
    calls = [ToolRequest(call["id"], **call["function"]) for call in message.get("tool_calls", ())]
    return Completion(message["content"] or "", calls, message, input_tokens, output_tokens, work=0.0)


def _response_format(schema: type[BaseModel]) -> dict[str, Any]:
    from openai import pydantic_function_tool  # the SDK's public way to a schema that strict mode accepts

    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.__name__)[:64]
    strict = pydantic_function_tool(schema)["function"]["parameters"]
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": strict}}


def _unfenced(reply: Completion) -> Completion:
    """Models that are only asked for JSON often put it in a Markdown fence."""
    fenced = _FENCED.match(reply.text)
    if not fenced:
        return reply
    text = fenced[1].strip()
    return replace(reply, text=text, message={**reply.message, "content": text})


def _schema_problem(reply: Completion, schema: type[BaseModel]) -> str | None:
    if reply.tool_calls:
        return None
    try:
        schema.model_validate_json(reply.text)
    except ValidationError as error:
        return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg']}" for e in error.errors()[:5])
    return None
