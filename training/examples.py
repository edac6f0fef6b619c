"""Reads the labelled examples that labels.md describes. `python training/examples.py FILE...` checks them."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_voiceeval.language.acts import ACTS, RELATIONS, Act, Course, Mark, Party

FOLDER = Path(__file__).with_name("examples")
_PIECE = re.compile(r"\[([^\]]+)\] ?|\{(\w+) |(\})|([^\[\]{}]+)|(.)")


@dataclass
class Block:
    """One kind of call. Each fact and tool, by its first name, has all its names and its value or description."""

    trade: str
    facts: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    tools: dict[str, tuple[list[str], str]] = field(default_factory=dict)


@dataclass
class Clause:
    start: int
    act: Act
    course: Course
    about: list[str]


@dataclass
class Example:
    block: Block
    party: Party
    text: str = ""
    clauses: list[Clause] = field(default_factory=list)
    marks: list[tuple[Mark, int, int]] = field(default_factory=list)


def read_file(path: Path, problems: list[str]) -> Iterator[Example]:
    block = Block("")
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        try:
            if line.startswith("#"):
                block = Block(line.lstrip("# "))
            elif named := re.fullmatch(r"(fact|tool) ([^=]+?) = (.+)", line):
                names = [name.strip() for name in named[2].split("|")]
                (block.facts if named[1] == "fact" else block.tools)[names[0]] = names, named[3]
            elif line.startswith(("A: [", "C: [")):
                yield _example(block, "agent" if line[0] == "A" else "caller", line[3:].replace("\\n", "\n"))
            elif line.strip():
                raise ValueError("a line starts with #, fact, tool, 'A: [' or 'C: ['")
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}")


def _example(block: Block, party: Party, line: str) -> Example:
    example, opened = Example(block, party), []
    for label, mark, closing, words, stray in _PIECE.findall(line):
        if label:
            example.clauses.append(_clause(example, label))
        elif mark in list(Mark):
            opened.append((Mark(mark), len(example.text)))
        elif closing and opened:
            example.marks.append((*opened.pop(), len(example.text)))
        elif words:
            example.text += words
        else:
            raise ValueError(f"unknown mark or stray bracket: {mark or closing or stray}")
    if opened:
        raise ValueError("a brace is not closed")
    return example


def _clause(example: Example, label: str) -> Clause:
    name, *about = label.split()
    act, _, course = name.partition(".")
    if act not in ACTS[example.party] or (course and act not in (Act.OFFER, Act.PROPOSE)):
        raise ValueError(f"the {example.party} has no act {name}")
    known = [*example.block.tools, "*"] if act in RELATIONS["names"] else []
    known += example.block.facts if act in (*RELATIONS["asks"], *RELATIONS["states"]) else []
    if unknown := [key for key in about if key not in known]:
        raise ValueError(f"{act} cannot be about {unknown[0]} in this block")
    return Clause(len(example.text), Act(act), Course(course or Course.ACT), about)


def main(paths: list[Path]) -> int:
    problems: list[str] = []
    found = [example for path in paths for example in read_file(path, problems)]
    print(f"{len(found)} turns in {len({example.block.trade for example in found})} trades")
    print(dict(Counter(clause.act.value for example in found for clause in example.clauses).most_common()))
    print(
        dict(Counter(mark.value for example in found for mark, _, _ in example.marks).most_common()),
        *problems,
        sep="\n",
    )
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]] or sorted(FOLDER.glob("*.txt"))))
