"""Trains the reader on the labelled examples, and writes its part of the model into the package.

    pip install -e '.[train]'
    python training/train.py

One block in `--held-out` is left out and scored after each epoch. `--resume` starts from the package's weights, so that
new examples are learned in an epoch or two; name their files in `--stress`, and hold none out.
"""

from __future__ import annotations

import argparse
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import graph
import numpy as np
import samples
import torch
from network import Network
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from examples import FOLDER, Example, read_file
from pytest_voiceeval.language.acts import ACTS, RELATIONS, Act, Course, Mark
from pytest_voiceeval.language.english.model import heads, install
from pytest_voiceeval.language.english.model.pieces import WordPieces, vocabulary

# The turns of one block share its facts and tools, which are then encoded once for them all.
_TURNS_OF_A_BLOCK, _BLOCKS_OF_A_BATCH = 8, 4
_RATE, _HEAD_RATE, _WARM_UP = 1.7e-3, 4e-3, 0.05
# Marks are rare among tokens, so they weigh more than an act, and one that is missed more than one too many.
_MARK_WEIGHT, _MISSED_MARK = 7, 1.7
# A value's role is rarer still.
_ROLE_WEIGHT, _COMMON_MARKS = 5, (Mark.NAME, Mark.OPT, Mark.NOT, Mark.MONEY)
# How often a turn is followed by another of its block, so that long turns and unusual neighbours are met.
_JOINED = 0.08
# How often "Anything else?" follows a statement. In the examples it mostly follows a success, and is no sign of one.
_CLOSED, _STATEMENTS = 0.3, (Act.STATUS, Act.INFORM, Act.FAILED, Act.UNAVAILABLE, Act.NOT_FOUND, Act.LOOKED)
# How many times an epoch has each example of `--stress`.
_STRESS = 3
_ACT, _COURSE = ({member: index for index, member in enumerate(kind)} for kind in (Act, Course))
_FOREIGN = {party: torch.tensor([0.0 if act in acts else -1e4 for act in Act]) for party, acts in ACTS.items()}
Group = list[Example]


class Lesson:
    """Works out a batch's loss. It counts right and wrong answers in `tally`."""

    def __init__(self, network: Network, tokenizer: WordPieces, chance: random.Random) -> None:
        self._network, self._tokenizer, self._chance = network, tokenizer, chance
        self.tally: Counter[tuple[str, bool]] = Counter()

    def loss(self, batch: list[Group]) -> Tensor:
        texts: list[list[int]] = []

        def encode(ids: list[int], party: Any) -> int:
            texts.append(self._tokenizer.framed(ids, party))
            return len(texts) - 1

        turns, phrases = [], {}
        for number, group in enumerate(batch):
            for party, tokens in self._turns(group):
                turns.append((number, party, tokens, encode([token.id for token in tokens], party)))
                for of_tools in {relation == "names" for t in tokens if (relation := _relation(t.clause.act))}:
                    if (number, of_tools) not in phrases:
                        worded = samples.phrases(group[0].block, of_tools, self._chance)
                        phrases[number, of_tools] = {key: encode(self._ids(text), None) for key, text in worded.items()}
        vectors = [states[2:-1] for states in self._network(texts)]
        padded = {
            key: (list(rows), *_padded([vectors[row] for row in rows.values()]))
            for key, rows in phrases.items()
            if rows
        }
        losses = [self._tags(turns, vectors)]
        for number, _, tokens, row in turns:
            for clause, place in _clauses(tokens):
                relation = _relation(clause.act)
                if relation and (number, relation == "names") in padded:
                    keys, states, mask = padded[number, relation == "names"]
                    head = self._network.ours[f"match.{relation}"]
                    logits = heads.match(torch, head, vectors[row][place], states, mask)
                    losses.append(self._matches(relation, logits, [key in clause.about for key in keys]) / len(turns))
        return torch.stack(losses).sum()

    def _turns(self, group: Group) -> Iterator[tuple[str, list[samples.Token]]]:
        chance = self._chance if self._network.training else None
        for example in group:
            tokens, other = samples.tokens(self._tokenizer, example, chance), self._chance.choice(group)
            if (
                chance
                and other is not example
                and other.party == example.party == "agent"
                and chance.random() < _JOINED
            ):
                tokens += samples.tokens(self._tokenizer, other, chance)
            if (
                chance
                and example.party == "agent"
                and tokens[-1].clause.act in _STATEMENTS
                and chance.random() < _CLOSED
            ):
                tokens += samples.tokens(self._tokenizer, chance.choice(samples.closings()), chance)
            yield example.party, tokens

    def _ids(self, text: str) -> list[int]:
        return [piece.id for piece in self._tokenizer.pieces(text)][: heads.MAX_PHRASE]

    def _tags(self, turns: list[Any], vectors: list[Tensor]) -> Tensor:
        """The loss on acts, courses, marks and the starts of clauses."""
        logits = self._network.tags(torch.cat([vectors[row] for *_, row in turns]))
        clauses, owners, flags = [], [], []
        for _, party, tokens, _ in turns:
            for clause, place in _clauses(tokens):
                owners += [len(clauses)] * (place.stop - place.start)
                clauses.append((party, clause))
            for token, before in zip(tokens, [None, *tokens], strict=False):
                starts = before is None or before.clause is not token.clause
                opens = token.option >= 0 and (before is None or before.option != token.option)
                flags.append([*(mark in token.marks for mark in Mark), starts, opens])
        owner = torch.tensor(owners)
        means = torch.zeros(len(clauses), heads.WIDTH).index_add(0, owner, logits) / owner.bincount()[:, None]
        foreign = torch.stack([_FOREIGN[party] for party, _ in clauses])
        acts = torch.tensor([_ACT[clause.act] for _, clause in clauses])
        self._count("act", (means[:, heads.ACT] + foreign).argmax(1) == acts)
        loss = functional.cross_entropy(means[:, heads.ACT] + foreign, acts)
        loss += functional.cross_entropy(logits[:, heads.ACT] + foreign[owner], acts[owner]) / 2

        offers = [index for index, (_, clause) in enumerate(clauses) if clause.act in (Act.OFFER, Act.PROPOSE)]
        courses = torch.tensor([_COURSE[clauses[index][1].course] for index in offers], dtype=torch.long)
        self._count("course", means[offers, heads.COURSE].argmax(1) == courses)
        loss += functional.cross_entropy(means[offers, heads.COURSE], courses, reduction="sum") / len(turns)
        acting = [index for index, (_, clause) in enumerate(clauses) if _relation(clause.act) == "names"]
        vague = torch.tensor([float("*" in clauses[index][1].about) for index in acting])
        loss += _binary(means[acting, heads.NAMES_NO_ACTION], vague) / len(turns) / 2

        wanted, found = torch.tensor(flags).float(), logits[:, heads.MARK.start : heads.NAMES_NO_ACTION]
        for column, name in enumerate([*Mark, "start"]):
            either = (wanted[:, column] > 0) | (found[:, column] > 0)
            self._count(name, (wanted[either, column] > 0) == (found[either, column] > 0))
        weights = torch.tensor([1.0 if mark in _COMMON_MARKS else _ROLE_WEIGHT for mark in Mark] + [1, 1])
        missed = torch.tensor([_MISSED_MARK] * len(Mark) + [1, 1])
        return loss + _MARK_WEIGHT * _binary(found, wanted, weight=weights, pos_weight=missed) / len(wanted)

    def _matches(self, relation: str, logits: Tensor, truth: list[bool]) -> Tensor:
        wanted = torch.tensor(truth)
        self._count(relation, ((logits > 0) == wanted).all()[None])
        loss = _binary(logits, wanted.float()) / 2
        if any(truth) and not all(truth):  # Each right one should also beat all the wrong ones.
            loss += functional.softplus(logits[~wanted].logsumexp(0) - logits[wanted]).mean() / 2
        return loss

    def _count(self, name: str, right: Tensor) -> None:
        self.tally.update((name, one) for one in right.tolist())


def _relation(act: Act) -> str | None:
    return next((relation for relation, acts in RELATIONS.items() if act in acts), None)


def _binary(logits: Tensor, wanted: Tensor, **weights: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum", **weights)


def _clauses(tokens: list[samples.Token]) -> Iterator[tuple[Any, slice]]:
    for _, run in groupby(enumerate(tokens), key=lambda pair: id(pair[1].clause)):
        indexes = [index for index, _ in run]
        yield tokens[indexes[0]].clause, slice(indexes[0], indexes[-1] + 1)


def _padded(vectors: list[Tensor]) -> tuple[Tensor, Tensor]:
    states = torch.nn.utils.rnn.pad_sequence(vectors, batch_first=True)
    return states, (torch.arange(states.shape[1]) < torch.tensor([len(one) for one in vectors])[:, None]).float()


def batches(blocks: list[Group], chance: random.Random) -> list[list[Group]]:
    groups = []
    for block in blocks:
        mixed, count = chance.sample(block, len(block)), max(1, round(len(block) / _TURNS_OF_A_BLOCK))
        mixed.sort(key=lambda example: any(_relation(clause.act) == "names" for clause in example.clauses))
        groups += [mixed[len(mixed) * part // count : len(mixed) * (part + 1) // count] for part in range(count)]
    chance.shuffle(groups)
    return [groups[first : first + _BLOCKS_OF_A_BATCH] for first in range(0, len(groups), _BLOCKS_OF_A_BATCH)]


def report(network: Network, tokenizer: WordPieces, blocks: list[Group]) -> str:
    """The share that is right: of clauses, of whole sets of facts or tools, and of tokens that have or get a mark."""
    lesson = Lesson(network.eval(), tokenizer, random.Random(0))
    with torch.no_grad():
        for batch in batches(blocks, random.Random(0)):
            lesson.loss(batch)
    tally = lesson.tally
    names = dict.fromkeys(name for name, _ in tally)
    return ", ".join(f"{name} {tally[name, True] / (tally[name, True] + tally[name, False]):.0%}" for name in names)


def export(network: Network) -> None:
    ours = {name: tensor.detach().half().numpy() for name, tensor in network.ours.items()}
    np.savez(install.OURS, **ours)
    base = {name: tensor.numpy() for name, tensor in network.base.items()}
    install.GRAPH.write_bytes(graph.build(install.tensors(base, ours)).SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--held-out", type=int, default=0, metavar="N", help="leave out one block in N")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--rate", type=float, default=1, help="a factor on the learning rate; 0.3 for a few additions")
    parser.add_argument("--stress", type=Path, nargs="+", default=[], metavar="FILE", help="show these more often")
    parser.add_argument("--bfloat16", action="store_true", help="quicker on a CPU that has it, and slower on others")
    args = parser.parse_args()
    torch.manual_seed(0)
    chance, problems, by_block = random.Random(0), [], defaultdict(list)
    files = sorted(FOLDER.glob("*.txt")) + args.stress * (_STRESS - 1)
    for example in (example for path in files for example in read_file(path, problems)):
        by_block[id(example.block)].append(example)
    if problems:
        raise SystemExit("\n".join(problems))
    blocks = chance.sample(list(by_block.values()), len(by_block))
    unseen = len(blocks) // args.held_out if args.held_out else 0
    tokenizer = WordPieces(vocabulary(install.base_file("tokenizer.json")))
    network = Network(
        load_file(install.base_file("model.safetensors")), torch.bfloat16 if args.bfloat16 else torch.float
    )
    for name, weights in np.load(install.OURS).items() if args.resume else ():
        network.ours[name].data = torch.from_numpy(weights).float()
    epochs = [batches(blocks[unseen:], chance) for _ in range(args.epochs)]
    steps, learned = sum(map(len, epochs)), list(network.ours.values())
    rates = [
        {"params": [tensor], "lr": (_HEAD_RATE if name.startswith("tags") else _RATE) * args.rate}
        for name, tensor in network.ours.items()
    ]
    optimizer = torch.optim.AdamW(rates, _RATE, betas=(0.9, 0.98), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step / steps / _WARM_UP, 1 - step / steps))
    began = time.monotonic()
    for number, epoch in enumerate(epochs, 1):
        lesson = Lesson(network.train(), tokenizer, chance)
        for batch in epoch:
            optimizer.zero_grad()
            lesson.loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(learned, 1.0)
            optimizer.step()
            schedule.step()
        print(
            f"epoch {number}, {time.monotonic() - began:.0f} s.",
            report(network, tokenizer, blocks[:unseen]),
            flush=True,
        )
        export(network)


if __name__ == "__main__":
    main()
