"""Reading the TwiML that a voice webhook answers with."""

from __future__ import annotations

from dataclasses import dataclass, field
from urllib.parse import urljoin
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_TRANSFERS = ("Dial", "Enqueue", "Refer")
_ENDINGS = ("Hangup", "Reject")


@dataclass(frozen=True)
class Fetch:
    """Ask for the next document."""

    url: str
    method: str = "POST"


@dataclass
class Stream:
    """Open a two-way stream. When it closes, the call goes on with `action` if there is one, or else with `rest`."""

    url: str
    parameters: dict[str, str]
    action: Fetch | None
    rest: Twiml


@dataclass(frozen=True)
class LastVerb:
    """The call leaves the agent by this verb. It is "" where the document just ends."""

    verb: str

    @property
    def is_transfer(self) -> bool:
        return self.verb in _TRANSFERS


@dataclass
class Twiml:
    """The verbs that are still to run, and the URL that they came from."""

    url: str
    verbs: list[Element]
    skipped: list[str] = field(default_factory=list)
    """The verbs that `next_step` passed over, such as `Say`, which Twilio itself would have played."""

    @classmethod
    def parse(cls, url: str, body: bytes) -> Twiml:
        """Raises `ValueError` if it is not TwiML."""
        try:
            root = ElementTree.fromstring(body.strip())
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(f"it is not XML ({error})") from None
        if root.tag != "Response":
            raise ValueError("its root is not <Response>")
        return cls(url, list(root))

    def next_step(self) -> Fetch | Stream | LastVerb:
        """The first verb that decides where the call goes. A `Gather` gets no input, so it falls through."""
        for place, verb in enumerate(self.verbs):
            if verb.tag == "Redirect":
                return self._fetch(verb, verb.text or "")
            if verb.tag == "Connect":
                return self._connect(verb, Twiml(self.url, self.verbs[place + 1 :]))
            if verb.tag in (*_TRANSFERS, *_ENDINGS):
                return LastVerb(verb.tag)
            self.skipped.append(verb.tag)
        return LastVerb("")

    def _connect(self, verb: Element, rest: Twiml) -> Stream:
        stream = verb.find("Stream")
        if stream is None:
            inside = f"<{verb[0].tag}>" if len(verb) else "nothing"
            raise ValueError(f"its <Connect> holds {inside}, and only <Stream> can be called")
        url = stream.get("url", "").strip()
        if not url.startswith(("wss://", "ws://")):
            raise ValueError("its <Stream> has no wss:// `url`")
        parameters = {noun.get("name", ""): noun.get("value", "") for noun in stream.findall("Parameter")}
        action = verb.get("action")
        return Stream(url, parameters, self._fetch(verb, action) if action else None, rest)

    def _fetch(self, verb: Element, url: str) -> Fetch:
        return Fetch(urljoin(self.url, url.strip()), "GET" if verb.get("method", "").upper() == "GET" else "POST")
