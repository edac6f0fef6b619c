"""Values that are labelled inside a tool's text: by XML, by a table's header, or as `Key: value`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pytest_voiceeval.drafts.privacy.lexicon import lexicon
from pytest_voiceeval.drafts.privacy.tables import is_header
from pytest_voiceeval.language.english import personal
from pytest_voiceeval.language.english.personal import Field

_TAG = re.compile(r"(</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:\"[^\"<>]*\"|'[^'<>]*'))*\s*/?>)")
_ATTRIBUTE = re.compile(r"""(\s([\w:.-]+)=["'])([^"']*)""")
_LABEL = re.compile(
    r"(?:^|(?<=[\n?&;,|])|(?<=\. ))[ *-]*([A-Za-z][\w-]{0,30}(?: [A-Za-z][\w-]{0,30}){0,3})\**(?::\** |=)"
)


class Part(NamedTuple):
    """Some of a text. `keys` label it, and `beside` are the labels of its neighbours."""

    text: str
    keys: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    is_markup: bool = False
    """A label, or what parts two values. It stays as it is."""


@lru_cache(maxsize=256)
def parts(text: str) -> list[Part]:
    """The whole of a text in parts, if it labels a value; else nothing."""
    for way in (_in_markup, _in_a_table, _after_labels):
        found = [part for part in way(text) if part.text]
        if any(part.keys for part in found):
            return found
    return []


def _in_markup(text: str) -> Iterator[Part]:
    """An element's text goes by its tags, and that of a cell of HTML by its column."""
    pieces = _TAG.split(text) if "</" in text or "/>" in text else []
    names = [re.split(r"[\s/>]", tag.lstrip("</"))[0].rpartition(":")[2] for tag in pieces[1::2]]
    beside, opened, header, column = tuple(dict.fromkeys(names)), list[str](), list[str](), -1
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            header += [piece.strip()] if opened[-1:] == ["th"] else []
            is_a_heading = opened[-1:] == ["th"] and not re.search(r"\d", piece) and _is_telling(piece, ())
            keys = header[column : column + 1] if "td" in opened else opened[-3:]
            yield Part(piece, tuple(keys), beside, is_markup=is_a_heading or not piece.strip())
            continue
        name, end = names[index // 2], 0
        for found in _ATTRIBUTE.finditer(piece):
            yield Part(piece[end : found.end(1)], is_markup=True)
            yield Part(found[3], (name, found[2]), beside, is_markup=found[2].startswith("xmlns"))
            end = found.end()
        yield Part(piece[end:], is_markup=True)
        if piece.startswith("</"):
            del opened[len(opened) - 1 - opened[::-1].index(name) if name in opened else len(opened) :]
        elif not piece.endswith("/>"):
            opened.append(name)
            header, column = [] if name == "table" else header, -1 if name == "tr" else column + (name == "td")


def _in_a_table(text: str) -> Iterator[Part]:
    """CSV, Markdown or the like."""
    header: tuple[str, ...] = ()
    sign = ""
    for line in text.splitlines(keepends=True) if "\n" in text else ():
        if header and sign in line:
            for index, cell in enumerate(_split(line, sign)):
                column = header[index // 2 : index // 2 + 1] if index % 2 == 0 else ()
                yield Part(cell, tuple(filter(None, column)), header, is_markup=index % 2 == 1)
            continue
        tries = ((one, tuple(cell.strip('"* ') for cell in _split(line, one)[::2])) for one in "|\t;," if one in line)
        sign, header = next((pair for pair in tries if is_header(pair[1]) and ":" not in line), ("", ()))
        yield Part(line, is_markup=bool(header))


def _after_labels(text: str) -> Iterator[Part]:
    """A value ends with its sentence or its line, or at the next label."""
    labels, end = list(_LABEL.finditer(text)) if ": " in text or "=" in text else [], 0
    beside = tuple(dict.fromkeys(label[1] for label in labels))
    for label, limit in zip(labels, [*(one.start() for one in labels[1:]), len(text)], strict=False):
        if _is_telling(label[1], beside):
            value = re.split(r"\n|(?<=\w{3})\. |&(?! )", text[label.end() : limit])[0].rstrip(" ,;|&.")
            yield Part(text[end : label.start(1)])
            is_plain = all(
                word.islower() or _is_telling(word, ()) or not lexicon().is_name(word) for word in label[1].split()
            )
            yield Part(text[label.start(1) : label.end()], is_markup=is_plain)
            yield Part(value, (label[1],), beside)
            end = label.end() + len(value)
    yield Part(text[end:])


def _is_telling(label: str, beside: tuple[str, ...]) -> bool:
    return personal.field_of([label], beside) not in (Field.PLAIN, Field.UNKNOWN)


def _split(line: str, sign: str) -> list[str]:
    """Cells at the even places, and between them what parts them. A sign inside quotes parts nothing."""
    return re.split(rf'( *{re.escape(sign)} *(?=(?:[^"]*"[^"]*")*[^"]*$)|\r?\n)', line)
