"""Finds the names of people and places in English text of any case, with a BERT model from the hub."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.hub import Repository

MODEL, REVISION = "dslim/bert-base-NER-uncased", "301540b48433e31000058882c971ddd7bc726547"
#: Names a folder with the model's files, for a machine that cannot reach the hub.
VARIABLE = "VOICEEVAL_NAMES_MODEL"
# Tokens that are read together, and that go through the model at once.
_WINDOW, _BATCH = 200, 2000


class Tag(NamedTuple):
    """The chance that a word is part of a person's name, of a place's, and of any name."""

    person: float = 0
    place: float = 0
    name: float = 0


class Tagger:
    """Keeps the tags of each text that it has read, by the place at which a word starts."""

    def __init__(self) -> None:
        self._read: dict[str, dict[int, Tag]] = {}

    def tags(self, text: str) -> dict[int, Tag]:
        self.read([text])
        return self._read[text]

    def knows(self, word: str) -> bool:
        """Whether a word is so well known that the model has it as one token."""
        return _model().tokenizer.token_to_id(word) is not None

    def read(self, texts: Iterable[str]) -> None:
        """Several texts at once take less time than one by one."""
        batch: list[tuple[str, list[int], list[int]]] = []
        for text in (text for text in texts if text not in self._read):
            self._read[text] = {}
            tokens = _model().tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
            ids, starts = tokens.ids, [start for start, _ in tokens.offsets]
            for first in range(0, len(ids), _WINDOW):
                batch.append((text, ids[first : first + _WINDOW], starts[first : first + _WINDOW]))
                if sum(len(window) for _, window, _ in batch) > _BATCH:
                    self._tag(batch)
        self._tag(batch)

    def _tag(self, batch: list[tuple[str, list[int], list[int]]]) -> None:
        for (text, _, starts), tags in zip(
            batch, _model().tag([ids for _, ids, _ in batch]) if batch else (), strict=True
        ):
            self._read[text].update(zip(starts, tags, strict=True))
        batch.clear()


class _Bert:
    """The model's forward pass, which needs no more than NumPy."""

    def __init__(self) -> None:
        from safetensors.numpy import load_file
        from tokenizers import BertWordPieceTokenizer

        config = json.loads(_file("config.json").read_bytes())
        self.tokenizer = BertWordPieceTokenizer(str(_file("vocab.txt")), lowercase=True)
        self._weights = {name.removeprefix("bert."): one for name, one in load_file(_file("model.safetensors")).items()}
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        kinds = [config["id2label"][str(index)][2:] for index in range(len(config["id2label"]))]
        self._to_tag = np.array([[kind == "PER", kind == "LOC", kind != ""] for kind in kinds], np.float32)

    def tag(self, windows: list[list[int]]) -> list[list[Tag]]:
        opening, closing = (self.tokenizer.token_to_id(token) for token in ("[CLS]", "[SEP]"))
        rows = [[opening, *ids, closing] for ids in windows]
        spans = list(pairwise(np.cumsum([0, *map(len, rows)])))
        words, places, types = (
            self._weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        states = self._norm("embeddings", np.concatenate([words[row] + places[: len(row)] for row in rows]) + types[0])
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            projected = [self._dense(f"{layer}.attention.self.{name}", states) for name in ("query", "key", "value")]
            mixed = np.concatenate([self._attend(*(one[start:end] for one in projected)) for start, end in spans])
            states += self._dense(f"{layer}.attention.output.dense", mixed)
            states = self._norm(f"{layer}.attention.output", states)
            wide = self._dense(f"{layer}.intermediate.dense", states)
            wide *= 0.5 + 0.5 * np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide))  # GELU.
            states = self._norm(f"{layer}.output", states + self._dense(f"{layer}.output.dense", wide))
        chances = _softmax(self._dense("classifier", states)) @ self._to_tag
        return [[Tag(*row) for row in chances[start + 1 : end - 1].tolist()] for start, end in spans]

    def _attend(self, *projected: Any) -> Any:
        query, key, value = (one.reshape(len(one), self._heads, -1).swapaxes(0, 1) for one in projected)
        mixed = _softmax(query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5) @ value
        return mixed.swapaxes(0, 1).reshape(projected[0].shape)

    def _dense(self, name: str, states: Any) -> Any:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, states: Any) -> Any:
        scaled = (states - states.mean(-1, keepdims=True)) / np.sqrt(states.var(-1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


@cache
def _model() -> _Bert:
    return _Bert()


def _softmax(logits: Any) -> Any:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


def _file(name: str) -> Path:
    if not (folder := os.environ.get(VARIABLE)):
        return Repository(MODEL, REVISION, instead=f"set {VARIABLE} to a folder with a copy of the model").get(name)
    if not Path(folder, name).is_file():
        raise SetupError(f"{VARIABLE} names a folder with no {name}: copy it there from {MODEL} on Hugging Face")
    return Path(folder, name)
