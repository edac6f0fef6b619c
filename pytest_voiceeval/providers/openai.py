"""OpenAI's API, or any server that copies it, and its STT: `openai:gpt-transcribe`."""

from __future__ import annotations

import asyncio
import json
import logging
import os
from typing import TYPE_CHECKING, Any

from pytest_voiceeval import config
from pytest_voiceeval.providers import defaults, failures
from pytest_voiceeval.providers.endpoint import PREFLIGHT_TIMEOUT, Endpoint, UnknownModel
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars
from pytest_voiceeval.secrets import excerpt

if TYPE_CHECKING:
    from openai import AsyncOpenAI

logger = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"


class OpenAIEndpoint(Endpoint["AsyncOpenAI"]):
    """An OpenAI-compatible API."""

    key_variable, url_variable, default_url = KEY_VARIABLE, URL_VARIABLE, "https://api.openai.com/v1"

    @property
    def is_openai(self) -> bool:
        return self.url == self.default_url

    @property
    def is_azure(self) -> bool:
        return self.url.endswith("/openai/v1")

    async def is_listed(self, model: str) -> bool:
        """Whether the server lists the model, with a warning if it gives a shutdown date.

        Many servers have no list, or want other headers for it, so a failure means only "no".
        """
        client = self.client()
        try:
            async with asyncio.timeout(PREFLIGHT_TIMEOUT / 3):
                listing = json.loads((await client.models.with_raw_response.list()).content)["data"] or ()
            entry = {entry["id"]: entry for entry in listing}.get(model)
        except Exception as error:
            logger.debug("%s: no list of models (%s)", self.name, failures.quote(error))
            return False
        if entry and entry.get("shutdown_date"):
            failures.warn(f"{model} will be shut down on {excerpt(entry['shutdown_date'])}; name a newer model")
        return entry is not None

    def _open(self, key: str) -> AsyncOpenAI:
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient

        http = DefaultAsyncHttpxClient(**self.http_options())
        client = AsyncOpenAI(api_key=key, base_url=self.url, timeout=self.timeout, max_retries=0, http_client=http)
        if self.key_variable != KEY_VARIABLE:
            client.organization = client.project = None  # the SDK reads them from variables meant for OpenAI
        _ = client.chat.completions, client.audio.speech, client.audio.transcriptions
        return client

    async def _close(self, client: AsyncOpenAI) -> None:
        await client.close()


def is_default_service(table: config.ModelTable) -> bool:
    """Whether a profile's model is at the server that a caller or a judge with no `base_url` would use."""
    default = os.environ.get(URL_VARIABLE, "").strip() or OpenAIEndpoint.default_url
    return config.expand_variables(table.base_url or default).rstrip("/") == default.rstrip("/")


class OpenAIEars(HostedEars["AsyncOpenAI"]):
    """STT through `/audio/transcriptions`."""

    _endpoint: OpenAIEndpoint

    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.OPENAI_EARS
        super().__init__(OpenAIEndpoint(f"openai:{self._model}", TIMEOUT))

    async def preflight(self) -> None:
        try:
            await super().preflight()
        except UnknownModel as error:
            fix = "name a model that the server has, or hear offline: pip install 'pytest-voiceeval[local]'"
            raise UnknownModel(f"{error}\n  fix: {fix}") from None
        await self._endpoint.is_listed(self._model)

    async def _recognize(self, client: AsyncOpenAI, wav: bytes) -> object:
        hint = language_hint(self._model, self.language)
        reply = await client.audio.transcriptions.create(
            model=self._model, file=("speech.wav", wav, "audio/wav"), extra_body=hint
        )
        return getattr(reply, "text", None)


def language_hint(model: str, language: str) -> dict[str, Any]:
    """The field that tells an STT model the language. The newer models take a list, and refuse the single code."""
    takes_list = model.startswith(("gpt-transcribe", "gpt-live-transcribe"))
    return {"languages": [language]} if takes_list else {"language": language}
