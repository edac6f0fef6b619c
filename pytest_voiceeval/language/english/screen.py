"""Finds what is meant for a screen or for a model, and not for a voice, in an agent's text."""

from __future__ import annotations

import re
from collections.abc import Iterator

# An agent that sends a list line by line, or sentence by sentence, leaves no line breaks. Its list is then known by how
# it opens: the first mark comes at the start or after a stop, where no dash or figure of a sentence would.
_BULLETS = (
    r"[\u2022\u2023\u2043\u25aa\u25cf\u25e6][^\n]{0,80}",
    r"^[ \t]*[-*] .*",
    r"^[ \t]*(?P<line>[+\u00b7\u2013\u2014]) .*\n\s*(?P=line) .*",
    r"(?<=[:.!?] )(?P<inline>[-*+\u2013]) \S.{0,400}? (?P=inline) \S+",
)
_NUMBERS = (
    r"^[ \t]*\(?\d{1,2}[.)] .*\n(?:.*\n){0,8}?[ \t]*\(?\d{1,2}[.)] \S+",
    r"^[ \t]*\(?[aA][.)] (?=.*\w\w).*\n(?:.*\n){0,8}?[ \t]*\(?[bB][.)] \S+",
    # After a full stop the first item needs two words, since a code may be spelled as "Alpha. 1. Bravo. 2."
    r"(?:^|(?<=[:?] )|(?<=[a-z]{2}[.!] )(?=\S+ \w+ \w))\(?1[.)] (?!\w[.)] ).{1,400}? \(?2[.)] \S+",
)
_TOOL_CALL = (
    # The bracket touches the name and holds what only code would, so "bag(s)" and "401(k)" are not calls.
    r"\b[A-Za-z][\w.]{1,80}\((?=\)|\s*(?:[{\[\"']|\w+\s*=|\w+:\s*[\"'\d]))[^\n)]{0,80}\)?"
    r"|(?<![\w@.-])(?:functions?|tools|default_api)\.(?!(?:com|org|net)\b)[a-z]\w{2,}"
    r"|(?i:[<\[][|/\uff5c]?(?:tool|function|invoke)(?:[_\u2581]\w+)?s?(?=[=>\]|\uff5c\u2581 ])[^\n>\]]{0,80}[>\]]?)"
    r"|(?i:\b(?:tool|function)[ _](?:calls?|code|use)\s*:|\baction input\s*:).{0,80}"
)
_STAGE_DIRECTION = (
    r"\[[^]\n]{2,60}\]"
    r"|\((?:(?:\w+ )?(?:paus(?:es?|ing)|laugh(?:s|ing|ter)?|sigh(?:s|ing)?)|typing|types|checks|waits)\b[^)\n]{0,99}\)"
    # Inside a sentence these are speech: "your account (checking)".
    r"|(?<![\w,] )\((?:check|wait)(?:ing)?\b[^)\n]{0,99}\)"
)
_KINDS = {
    "Markdown": re.compile(
        r"\*\*|__|`|~~|(?<!\w)_[a-z][^_\n]*_(?!\w)|\*\w[^*\n]*\*|\[[^]\n]+\]\([^)\n]+\)|^[ \t]*#{1,6} |\|.*\|", re.M
    ),
    "a bulleted list": re.compile("|".join(_BULLETS), re.M),
    "a numbered list": re.compile("|".join(_NUMBERS), re.M),
    "a tool call": re.compile(_TOOL_CALL),
    "a tag": re.compile(r"</?[a-z][\w:-]*(?:\s[^<>]*)?/?>|&(?:[a-z]{2,6}|#\d+);", re.I),
    "JSON": re.compile(r"[{\[]\s*[\"'][^\"'\n]*[\"']\s*[:,]|\{\s*\w+\s*[:=]"),
    "an emoji": re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]|(?<!\\S)(?:[:;]-?[()DP]|:[a-z_+]+:)(?![\\w)])"),
    # A user id such as sara_doe_496 is meant to be read out, and an address is too.
    "a name from code": re.compile(r"(?<![\w@.])[a-z]+(?:_[a-z]+)+(?![\w@])"),
    "a link": re.compile(r"\bhttps?://\S+|\b[\w-]+\.[a-z]{2,6}/[\w-]+[/?.]\w\S*"),
    "words for a reader": re.compile(
        r"\b(?:click|tap) (?:here|below)|\b(?:table|list|link|form|button|shown|listed|see) (?:below|above)\b", re.I
    ),
    "a placeholder": re.compile(r"\{\{?\s*[\w.]+\s*\}\}?|\$\{\w+\}|\b(?:undefined|null|NaN)\b|(?<=is )None\b"),
    "a stage direction": re.compile(_STAGE_DIRECTION, re.I),
    "a model's own marks": re.compile(
        r"<\|\w+\|>|^[ \t]*(?:assistant|agent|system|user|thought|action)\s*:|\\n", re.I | re.M
    ),
    "a machine's date or id": re.compile(r"\b\d{4}-\d\d-\d\d(?:T\S+|\b)|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"),
    "words run together": re.compile(r"\b[a-z]{2,}[.?!][A-Z][a-z]+\b|\b[a-z]{3,}[A-Z][a-z]{2,}\b"),
}


def unspeakable(text: str) -> Iterator[tuple[str, str]]:
    """Each kind of thing in a text that a voice should not be given, such as "a link", with its first example."""
    for kind, pattern in _KINDS.items():
        if found := pattern.search(text):
            yield kind, found[0].strip()
