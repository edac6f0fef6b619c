"""A backend behind two HTTP routes of the team's own.

POST <url>/seed                   {"call_id": "...", "now": "...", "db": {...}} -> any 2xx
GET  <url>/snapshot?call_id=...   -> the state, as a JSON object
"""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import httpx
from pydantic_core import from_json

from pytest_voiceeval import network
from pytest_voiceeval.backends.base import Backend, CallInfo
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.secrets import excerpt, hide_in_message
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.domain import SeedError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
_BAD_SEED = (400, 409, 422)


class HttpBackend(Backend):
    """The team's server seeds and reads its own data."""

    def __init__(self, url: str, headers: dict[str, str], ca_file: Path | None) -> None:
        self.name = hide_in_message(url)
        self._url, self._headers, self._ca_file = url, headers, ca_file

    @property
    def identity(self) -> str:
        return self._url

    async def seed(self, state: State, call: CallInfo) -> State:
        await self._request("POST", "seed", {}, {"call_id": call.call_id, "now": call.now, "db": state})
        return await self.snapshot(call)

    async def snapshot(self, call: CallInfo) -> State:
        body = await self._request("GET", "snapshot", {"call_id": call.call_id})
        try:
            state = from_json(body, allow_inf_nan=False)
        except ValueError:
            state = None
        if not isinstance(state, dict):
            found = excerpt(body[:1000].decode(errors="replace"), 100)
            raise SetupError(f"the backend {self.name} must answer GET /snapshot with a JSON object, and sent: {found}")
        return state

    async def _request(self, method: str, route: str, query: dict[str, str], body: Any = None) -> bytes:
        logger.debug("%s /%s at %s", method, route, self.name)
        options = network.http_options(self._url, self._ca_file)
        try:
            base = httpx.URL(self._url)
            url = base.copy_with(path=f"{base.path.rstrip('/')}/{route}").copy_merge_params(query)
            async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, headers=self._headers, **options) as client:
                reply = await client.request(method, url, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            fix = network.advice(error, self._url) or "start it, or check `backend`"
            why = excerpt(str(error) or type(error).__name__)
            raise SetupError(f"cannot reach the backend {self.name}: {why}; {fix}") from None
        if reply.is_success:
            return reply.content
        answer = f"the backend {self.name} answered {method} /{route} with {reply.status_code}: {excerpt(reply.text)}"
        if route == "seed" and reply.status_code in _BAD_SEED:
            raise SeedError((), answer, "correct the seed")
        raise SetupError(f"{answer}; it must serve POST /seed and GET /snapshot under that URL")
