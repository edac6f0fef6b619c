"""`twilio+ws://` and `twilio+http://`: we play Twilio, from the voice webhook to the end of the stream.

A server on a developer's machine names its public URL in its TwiML, since Twilio reaches it through a tunnel. We play
the tunnel too: such a request goes to the webhook's own address, with the public name in `Host`.
"""

from __future__ import annotations

import asyncio
import base64
import hmac
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import SplitResult, urlencode, urljoin, urlsplit

from pytest_voiceeval import network
from pytest_voiceeval.errors import AgentError
from pytest_voiceeval.secrets import excerpt, redact
from pytest_voiceeval.transports.address import host_and_port
from pytest_voiceeval.transports.base import Unreachable
from pytest_voiceeval.transports.remote_call import RemoteCall
from pytest_voiceeval.transports.serializers.carrier import numbers
from pytest_voiceeval.transports.serializers.twilio import TwilioSerializer
from pytest_voiceeval.transports.twiml import Fetch, LastVerb, Stream, Twiml
from pytest_voiceeval.transports.websocket import Handshake, WebSocketTransport, connection_failure

log = logging.getLogger(__name__)

# Twilio's own limits.
_WEBHOOK_TIMEOUT = 15.0
MAX_TWIML_BYTES = 64 * 1024
MAX_REDIRECTS = 10
_SECURE = ("https", "wss")


@dataclass(frozen=True, repr=False)
class Account:
    """What a server may know of the Twilio account that calls it."""

    sid: str = f"AC{'0' * 32}"
    auth_token: str | None = None
    public_url: str | None = None
    """The scheme and host at which the server believes that Twilio reaches it."""


def signature(auth_token: str, url: str, form: Mapping[str, str]) -> str:
    """The value of `X-Twilio-Signature`."""
    signed = url + "".join(name + form[name] for name in sorted(form))
    return base64.b64encode(hmac.digest(auth_token.encode(), signed.encode(), "sha1")).decode()


class TwilioTransport(WebSocketTransport):
    """Keeps the TwiML's stream, which says what follows when the socket closes."""

    takes_calls = True

    def __init__(self, url: str, account: Account, ca_file: Path | None = None) -> None:
        self._account = account
        super().__init__(url, partial(TwilioSerializer, account.sid), ca_file)
        self._server = urlsplit(url)
        self._stream: Stream | None = None
        self._request: dict[str, str] = {}
        signing = "check `auth_token` and `settings.public_url`" if account.auth_token else "set `auth_token`"
        self.refusal_fix += f". If it checks Twilio's signature, {signing}"

    async def dial(self, call: RemoteCall) -> None:
        self._call = call
        if call.outbound and call.ring and call.placed:
            await call.ring({"to": numbers(call)[0], "twilio_api_url": call.tools_url})
            await asyncio.wait([call.placed], timeout=_WEBHOOK_TIMEOUT)
            if not call.placed.done():
                fix = "in a test, set the Twilio client's `api.base_url` to the `twilio_api_url` that it is sent"
                raise Unreachable(f"it was told to place a call, and had not after {_WEBHOOK_TIMEOUT:g} s", fix)
            self._request = call.placed.result()
            if call.refusal:
                if callback := self._request.get("StatusCallback"):
                    await self._fetch(Fetch(callback), call.refusal.replace("_", "-"), wants_twiml=False)
                return call.not_answered()
        return await super().dial(call)

    async def handshake(self, call: RemoteCall) -> Handshake:
        url = self._public_target()
        if self._request or self._server.scheme in ("http", "https"):
            self._stream = await self._find_stream(url)
            call.parameters |= self._stream.parameters
            url, _, query = self._stream.url.partition("?")
            if query:
                self.refusal_fix = lost = "Twilio passes on no query in a <Stream>'s URL: use <Parameter>"
                call.warn("stream_query", lost)
        headers = self._headers(url, {})
        if not self._is_tunnelled(url):
            return Handshake(url, headers)
        local = self._at_server(url)
        if network.proxy_for(local):
            return Handshake(local, headers)
        host, port = host_and_port(local)
        options = {"host": host, "port": port, "proxy": None}
        if self._server.scheme in _SECURE:
            options["server_hostname"] = host
        return Handshake(urlsplit(url)._replace(scheme=urlsplit(local).scheme).geturl(), headers, options)

    async def run(self) -> None:
        """Hold the stream, and then see whether the TwiML after it hands the caller to someone else."""
        await super().run()
        if self._stream is None:
            return
        try:
            step = await self._follow(self._stream.action or self._stream.rest, "in-progress")
        except Unreachable as error:
            raise AgentError(redact(f"after the stream closed, {error}")) from None
        if isinstance(step, LastVerb) and step.is_transfer:
            self._call.phone.transfer()
        elif isinstance(step, Stream):
            self._call.warn("second_stream", "its TwiML went on to a second <Stream>, which is not followed")

    async def _find_stream(self, url: str) -> Stream:
        start: Fetch | Twiml = Fetch(self._request.get("Url", url), self._request.get("Method", "POST").upper())
        if "Twiml" in self._request:
            try:
                start = Twiml.parse(url, self._request["Twiml"].encode())
            except ValueError as error:
                raise Unreachable(f"its TwiML cannot be followed: {excerpt(error)}", "check the call's TwiML") from None
        step = await self._follow(start, "in-progress" if self._call.outbound else "ringing")
        if isinstance(step, Stream):
            return step
        if step.verb:
            raise AgentError(f"the agent did not take the call: its webhook answered with <{step.verb}>")
        raise Unreachable("its TwiML has no <Connect><Stream>", "give the URL of the webhook that starts the stream")

    async def _follow(self, step: Fetch | Twiml, status: str) -> Stream | LastVerb:
        """Run TwiML, through its redirects, as far as a stream or the end of the call."""
        try:
            for _ in range(MAX_REDIRECTS + 1):
                if isinstance(step, Fetch):
                    step = await self._fetch(step, status)
                if isinstance(step, Twiml):
                    following = step.next_step()
                    for verb in step.skipped:
                        self._call.phone.note("twiml_skipped", verb=excerpt(verb, 40))
                    if not isinstance(following, Fetch):
                        return following
                    step = following
        except ValueError as error:
            raise Unreachable(f"its TwiML cannot be followed: {excerpt(error)}", "check the webhook") from None
        raise Unreachable(f"its webhook redirected over {MAX_REDIRECTS} times", "check the webhook")

    async def _fetch(self, fetch: Fetch, status: str, *, wants_twiml: bool = True) -> Twiml | Fetch:
        import httpx  # Only a webhook needs it, and it costs each worker 6 MB.

        url, form = fetch.url, self._form(status)
        if fetch.method == "GET":
            url, form = f"{url}{'&' if '?' in url else '?'}{urlencode(form)}", {}
        headers, address = self._headers(url, form), url
        if self._is_tunnelled(url):
            headers["Host"], address = _without_login(urlsplit(url)).netloc, self._at_server(url)
        try:
            async with (
                httpx.AsyncClient(timeout=_WEBHOOK_TIMEOUT, **network.http_options(address, self._ca_file)) as client,
                client.stream(fetch.method, address, data=form or None, headers=headers) as reply,
            ):
                body = b""
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_TWIML_BYTES:
                        break
        except httpx.InvalidURL as error:
            raise ValueError(error) from None
        except httpx.TimeoutException:
            raise Unreachable(f"its webhook did not answer in {_WEBHOOK_TIMEOUT:g} s") from None
        except httpx.HTTPError as error:
            raise connection_failure(error, address) from None
        log.debug("%s %s answered %d", fetch.method, redact(fetch.url), reply.status_code)
        if reply.has_redirect_location:
            keeps_method = reply.status_code in (307, 308)
            return Fetch(urljoin(url, reply.headers["location"]), fetch.method if keeps_method else "GET")
        if not reply.is_success:
            fix = "read the server's log" if reply.is_server_error else self.refusal_fix
            raise Unreachable(f"its webhook answered HTTP {reply.status_code}", fix)
        if len(body) > MAX_TWIML_BYTES:
            raise ValueError(f"it is over {MAX_TWIML_BYTES // 1024} kB")
        return Twiml.parse(fetch.url, body) if wants_twiml and body.strip() else Twiml(fetch.url, [])

    def _form(self, status: str) -> dict[str, str]:
        caller, called = numbers(self._call)
        form = {"AccountSid": self._account.sid, "CallSid": self._call.phone.call_id, "ApiVersion": "2010-04-01"}
        form |= {"CallStatus": status, "Direction": "outbound-api" if self._call.outbound else "inbound"}
        if self._call.outbound:
            caller, called = called, caller
        for party, number in (("From", caller), ("Caller", caller), ("To", called), ("Called", called)):
            form |= {party: number} | {party + place: "" for place in ("City", "State", "Zip", "Country")}
        return form

    def _headers(self, url: str, form: Mapping[str, str]) -> dict[str, str]:
        """The profile's headers may hold a key, so they go to the agent's own host only."""
        parts, tunnelled = urlsplit(url), self._is_tunnelled(url)
        own = tunnelled or parts.hostname == self._server.hostname
        headers = {name: value for name, value in self._call.headers.items() if own or value == self._call.tools_url}
        added = {"X-Forwarded-Proto": "https"} if tunnelled and parts.scheme in _SECURE else {}
        if self._account.auth_token:
            added["X-Twilio-Signature"] = signature(self._account.auth_token, _without_login(parts).geturl(), form)
        replaced = {name.lower() for name in added}
        return {name: value for name, value in headers.items() if name.lower() not in replaced} | added

    def _public_target(self) -> str:
        """The webhook's or the socket's URL, as Twilio would have been given it."""
        server = self._server._replace(path=self._server.path or "/", fragment="")
        if not self._account.public_url:
            return server.geturl()
        public = urlsplit(self._account.public_url)
        scheme = server.scheme.removesuffix("s") if server.scheme in _SECURE else server.scheme
        return server._replace(scheme=scheme + ("s" if public.scheme in _SECURE else ""), netloc=public.netloc).geturl()

    def _is_tunnelled(self, url: str) -> bool:
        """Whether a URL is a public name for the server. One with TLS and a host of its own needs no tunnel."""
        named, server = urlsplit(url), self._server
        host, server_host = named.hostname or "", server.hostname or ""
        same_tls = (named.scheme in _SECURE) == (server.scheme in _SECURE)
        if self._account.public_url and named.netloc == urlsplit(self._account.public_url).netloc:
            return True
        if host == server_host or (network.is_loopback(host) and network.is_loopback(server_host)):
            return not same_tls or (named.port is None and server.port is not None)
        return server.scheme not in _SECURE or network.is_loopback(server_host)

    def _at_server(self, url: str) -> str:
        """Where a tunnelled URL leads. One that names another port on the server's own host keeps it."""
        named, server = urlsplit(url), self._server
        scheme = ("ws" if named.scheme.startswith("ws") else "http") + ("s" if server.scheme in _SECURE else "")
        own_port = named.port and (named.hostname == server.hostname or network.is_loopback(named.hostname or ""))
        return named._replace(scheme=scheme, netloc=named.netloc if own_port else server.netloc).geturl()


def _without_login(url: SplitResult) -> SplitResult:
    return url._replace(netloc=url.netloc.rpartition("@")[2])
