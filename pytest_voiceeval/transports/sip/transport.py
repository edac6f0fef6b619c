"""`sip:USER@HOST`: one SIP call, which we place or, in an outbound scenario, answer."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiosipua import Dialog, IncomingCall, SipDigestAuth, SipUAS
from aiosipua.dialog import DialogState
from aiosipua.refer import notify_refer

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.call.phone import KEYS
from pytest_voiceeval.errors import AgentError, SetupError
from pytest_voiceeval.record.model import Ending, EndReason
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.transports.address import SipAddress, listens
from pytest_voiceeval.transports.base import CONNECT_TIMEOUT, Transport, Unreachable
from pytest_voiceeval.transports.remote_call import RemoteCall
from pytest_voiceeval.transports.sip.media import SAMPLE_RATE, Media
from pytest_voiceeval.transports.sip.wire import Wire, route_to

_REFUSALS: dict[int, EndReason] = {486: "busy", 600: "busy", 408: "no_answer", 480: "no_answer", 487: "no_answer"}
_REFUSALS |= {603: "rejected", 607: "rejected", 608: "rejected"}
_FIXES = dict.fromkeys((401, 403, 407), "check the profile's `username` and `password`")
_FIXES[488] = "let it take G.711 (PCMU or PCMA) over plain RTP"
# Seconds for the far end to challenge or confirm our BYE.
_LAST_WORD = 0.5


@dataclass(frozen=True, repr=False)
class SipOptions:
    """What a profile says of our own end."""

    username: str | None = None
    password: str | None = None
    public_address: str | None = None
    """The address to name in messages, behind a NAT."""
    port: int = 0
    ring_timeout: float = 30


class SipTransport(Transport):
    """Holds the signalling socket, the media and the dialog from `dial` to `aclose`."""

    sample_rate = SAMPLE_RATE
    takes_calls = True
    _call: RemoteCall

    def __init__(self, address: SipAddress, options: SipOptions) -> None:
        self.target, self._address, self._options = address.uri, address, options
        self._media = Media(self._play, self._pressed)
        self._wire: Wire | None = None
        self._uas: SipUAS | None = None
        self._dialog: Dialog | None = None
        self._hung_up, self._running = asyncio.Event(), False
        self._failure: AgentError | None = None

    async def preflight(self) -> None:
        host, port, tcp = self._address.host, self._address.port, self._address.tcp
        if not await asyncio.to_thread(listens, host, port, udp=not tcp):
            raise Unreachable("nothing listens there", "start the agent, or check the address and `;transport=tcp`")

    async def dial(self, call: RemoteCall) -> None:
        self._call, address = call, self._address
        headers = call.headers | {"X-Voiceeval-Call-Id": call.phone.call_id}
        if not call.outbound:
            await self.preflight()
        try:
            host, peer = await asyncio.to_thread(route_to, address.host, address.port)
            self._wire = wire = Wire((host, self._options.port), tcp=address.tcp, headers=headers)
            wire.peer = None if call.outbound else peer
            self._uas = uas = SipUAS(wire, uac=wire.uac, retransmit_2xx=not address.tcp)
            uas.on_bye = lambda *_: self._hung_up.set()
            uas.on_reinvite, uas.on_refer = self._renegotiate, self._transfer
            await asyncio.wait_for(uas.start(), CONNECT_TIMEOUT)
            public = self._options.public_address or host
            uas.advertised_addr = wire.uac.advertised_addr = (public, wire.local_addr[1])
            await self._media.open(host, public)
        except OSError as error:
            raise Unreachable(excerpt(error) or "no answer") from None
        ours = f"[{public}]" if ":" in public else public
        await (self._answer(uas, f"{ours}:{wire.local_addr[1]}") if call.outbound else self._invite(wire, ours))

    async def run(self) -> None:
        """Wait for the BYE. A far end that sends no audio is asked whether it is still there."""
        assert self._wire
        assert self._dialog
        self._running, wire, step = True, self._wire, self._call.silence * 0.1
        signs, quiet = None, 0
        while not self._hung_up.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hung_up.wait(), step)
            latest = (wire.received, self._media.packets)
            signs, quiet = latest, (quiet + 1 if signs == latest else 0)
            if quiet >= 6:
                problem = f"for {quiet * step:g} s it sent no audio and did not answer OPTIONS"
                raise AgentError(f"the agent's end of the call is dead: {problem}, as when a process crashes")
            if quiet:
                self._request("OPTIONS")
        if self._failure:
            raise self._failure

    def send_audio(self, frame: Pcm) -> None:
        self._media.send_audio(frame)

    def send_key(self, digit: str) -> None:
        if self._media.takes_keys:
            self._media.send_key(digit)
        else:
            self._call.warn("keys_refused", "it did not agree to RFC 4733 keys, so the caller's were not sent")

    async def aclose(self) -> None:
        uas, self._uas, self._running = self._uas, None, False
        if uas is None or self._wire is None:
            return
        self._call.explain_ending()
        try:
            if self._dialog and self._dialog.state is DialogState.CONFIRMED and not self._hung_up.is_set():
                received = self._wire.received
                self._request("BYE")
                await self._until(lambda: self._wire is None or self._wire.received > received, _LAST_WORD)
        finally:
            self._media.close()
            await uas.stop()

    async def _invite(self, wire: Wire, host: str) -> None:
        assert wire.peer
        options = self._options
        user = re.sub(r"[^\w+.-]", "", self._call.from_number or options.username or "caller")
        auth = SipDigestAuth(options.username or user, options.password) if options.password else None
        placed = wire.uac.send_invite(f"sip:{user}@{host}", self.target, wire.peer, self._media.describe(), auth=auth)
        refusals: list[tuple[int, str]] = []
        placed.on_rejected = lambda _, status, reason: refusals.append((status, reason))
        repeating = asyncio.create_task(wire.repeat_invite())
        try:
            if not await self._until(lambda: wire.received, CONNECT_TIMEOUT):
                raise Unreachable(f"no answer in {CONNECT_TIMEOUT:g} s", "check the address, and any firewall")
            await self._until(lambda: placed.dialog.state is not DialogState.EARLY, options.ring_timeout)
        finally:
            repeating.cancel()
            placed.cancel(wire.uac)
        if placed.dialog.state is DialogState.CONFIRMED:
            self._dialog = placed.dialog
            try:
                return self._media.agree(placed.sdp_answer)
            except ValueError as error:
                raise Unreachable(str(error), _FIXES[488]) from None
        if not refusals:
            return self._end("no_answer", f"the agent let it ring for {options.ring_timeout:g} s")
        status, reason = refusals[0]
        said = f"it answered {status} {excerpt(reason, 60)}"
        if status not in _REFUSALS:
            raise Unreachable(said, _FIXES.get(status, "check the address"))
        return self._end(_REFUSALS[status], f"the agent did not take the call: {said}")

    async def _answer(self, uas: SipUAS, where: str) -> None:
        call, rung = self._call, list[IncomingCall]()
        if call.ring is None:
            raise SetupError("an outbound scenario over SIP needs `place_call` in the agent's profile")
        uas.on_invite = rung.append
        user = re.sub(r"[^\w+.-]", "", call.from_number or "callee")
        await call.ring({"to": f"sip:{user}@{where}{';transport=tcp' if self._address.tcp else ''}"})
        if not await self._until(lambda: rung, self._options.ring_timeout):
            raise AgentError(f"the agent was told to place a call, and had not after {self._options.ring_timeout:g} s")
        incoming = rung[0]
        if call.refusal == "busy":
            incoming.reject(486, "Busy Here")
            return call.not_answered()
        incoming.ringing()
        if call.refusal:
            began = time.monotonic()
            if not await self._until(
                lambda: incoming.dialog.state is DialogState.TERMINATED, self._options.ring_timeout
            ):
                incoming.reject(480, "Temporarily Unavailable")
            call.phone.note("rang", seconds=round(time.monotonic() - began, 1))
            return call.not_answered()
        try:
            self._media.agree(incoming.sdp_offer)
        except ValueError as error:
            incoming.reject(488, "Not Acceptable Here")
            raise Unreachable(str(error), _FIXES[488]) from None
        self._dialog = incoming.dialog
        self._dialog.route_set = incoming.invite.get_header_values("record-route")
        return incoming.accept(self._media.describe())

    def _end(self, reason: EndReason, detail: str) -> None:
        self._call.phone.control.end_call(Ending(reason=reason, fault="agent", detail=detail))

    def _request(self, method: str) -> None:
        assert self._wire
        assert self._dialog
        host, port = self._wire.uac.advertised_addr or self._wire.local_addr
        self._wire.send(self._dialog.create_request(method, via_host=host, via_port=port), (host, port))

    def _renegotiate(self, incoming: IncomingCall) -> None:
        try:
            if incoming.sdp_offer:
                self._media.agree(incoming.sdp_offer)
            incoming.accept(self._media.describe())
        except ValueError:
            incoming.reject(488, "Not Acceptable Here")

    def _transfer(self, incoming: IncomingCall, target: str) -> None:
        """Take a REFER as done. Its target is never dialled."""
        self._call.phone.transfer(target)
        notify_refer(incoming, 200, "OK")

    def _play(self, pcm: Pcm) -> None:
        try:
            if self._running:
                self._call.count(len(pcm))
                self._call.play(pcm, rate=SAMPLE_RATE)
        except AgentError as error:
            self._failure, self._running = error, False
            self._hung_up.set()

    def _pressed(self, digit: str) -> None:
        if self._running and digit in KEYS:
            self._call.phone.press(digit)

    @staticmethod
    async def _until(condition: Callable[[], object], seconds: float) -> bool:
        """Wait by the wall clock, since the call's is not running."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await asyncio.sleep(0.005)
        return bool(condition())
