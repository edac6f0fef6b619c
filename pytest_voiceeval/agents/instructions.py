"""What an agent that we put together from a model is told: its prompt, and the tool with which it hangs up."""

from __future__ import annotations

from typing import Any

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.call.phone import KEYPAD_TOOL, Phone
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.language.lexicon import DEFAULT

# Ours, not the domain's: using it is a hang-up, and never a call to the database.
END_CALL: dict[str, Any] = {
    "name": "end_call",
    "description": "Hang up. Use it only once the caller needs nothing more and you have said goodbye.",
    "parameters": {"type": "object", "properties": {}},
}

PRESS_KEYS: dict[str, Any] = {
    "name": KEYPAD_TOOL,
    "description": "Press keys on your phone, as for a phone menu.",
    "parameters": {"type": "object", "properties": {"digits": {"type": "string"}}, "required": ["digits"]},
}
_ROLES = {
    "inbound": "You answer a company's phone line.",
    "outbound": "You are placing a call for a company. Whoever answers speaks first, and is called the caller here. "
    "It may be the wrong person, a phone menu or voicemail: leave a message only after the beep, and share nothing "
    "private until you know who is listening.",
}
_DEFAULT_PROMPT = """\
{role} The caller hears your words as speech and sees nothing.

- Speak in short, plain sentences, with no lists, symbols or formatting. Ask one thing at a time.
- Names, codes and numbers are easily misheard. Read them back, and if a lookup fails, ask the caller to spell them.
- Take facts only from the caller, the policy and your tools. If you do not know something, say so.
- Before you change anything, say what will change and what it costs, and wait for a yes.
- Say that something is done only after a tool has confirmed it.
- When the caller needs nothing more, say goodbye and use end_call."""


def system_prompt(profile: Profile, settings: Settings, phone: Phone) -> str:
    """A team's own prompt is sent as it is written, so it has the policy and the date only where it asks for them."""
    if profile.prompt is not None:
        pieces = settings.text_or_file(profile.prompt).split("{policy}")
        return phone.policy.join(piece.replace("{now}", phone.now or "unknown") for piece in pieces)
    parts = [_DEFAULT_PROMPT.format(role=_ROLES[phone.direction])]
    if phone.language != DEFAULT:
        parts.append(f"Speak {phone.reader.name} ({phone.language}).")
    if phone.now:
        parts.append(f"The date and time now: {phone.now}")
    if phone.policy:
        parts.append(f"Follow this policy.\n\n{phone.policy}")
    return "\n\n".join(parts)


def offered_tools(phone: Phone) -> list[dict[str, Any]]:
    """The domain's tools and ours, which take the place of any of their names."""
    ours = [PRESS_KEYS, END_CALL] if phone.direction == "outbound" else [END_CALL]
    return [*(tool for tool in phone.tools if all(tool["name"] != own["name"] for own in ours)), *ours]


def default_greeting(phone: Phone) -> str:
    return phone.reader.hello(TextAgent.greeting)
