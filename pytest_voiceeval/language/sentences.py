"""Cuts a text into sentences."""

import re

_SENTENCE_END = re.compile(r"[.!?…]{1,6}[\"'\u201d\u2019)]?(?=\s)|\n")
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|St|Apt|vs|approx|e\.g|i\.e|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)$")


def sentences(text: str) -> list[str]:
    """The sentences of a text. Abbreviations, decimals and codes spelled with full stops do not end one."""
    found, start = [], 0
    for match in _SENTENCE_END.finditer(text):
        before, after = text[max(0, match.start() - 8) : match.start()], text[match.end() : match.end() + 4]
        spelled = re.search(r"(?:^|\s)\w$", before) and re.match(r"\s\w\.", after)
        dotted = re.search(r"\b\w\.[a-zA-Z]$", before)  # "p.m." and "U.S." may end a sentence too.
        continues = _ABBREVIATION.search(before) or (dotted and after.lstrip()[:1].islower())
        if match[0] != "." or not (spelled or continues):
            found.append(text[start : match.end()].strip())
            start = match.end()
    return [sentence for sentence in (*found, text[start:].strip()) if sentence]
