"""The encoder in PyTorch. The base model's matrices stay as they are, and a low-rank change to each is learned."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from pytest_voiceeval.language.acts import RELATIONS
from pytest_voiceeval.language.english.model import heads

LAYERS, HEADS, SIZE, EPSILON = 6, 12, 384, 1e-12
RANK, DROPOUT = 32, 0.05
# The first layer mostly joins the pieces of words, and leaving it alone saves a sixth of the way back.
_FIRST_TUNED = 1


class Network(nn.Module):
    """`ours` holds all that is learned, under the names that the package's installer reads."""

    def __init__(self, base: dict[str, Tensor], precision: torch.dtype) -> None:
        super().__init__()
        self.base, self.ours, self._precision = base, {}, precision
        self._matrices = {name: tensor.to(precision) for name, tensor in base.items() if tensor.ndim == 2}
        for name, tensor in base.items():
            if name.startswith("encoder.") and int(name.split(".")[2]) >= _FIRST_TUNED:
                if tensor.ndim == 2:
                    self.ours[f"{name}.up"] = torch.zeros(len(tensor), RANK)
                    self.ours[f"{name}.down"] = torch.randn(RANK, tensor.shape[1]) * (3 * tensor.shape[1]) ** -0.5
                else:
                    self.ours[name] = tensor.clone()
        self.ours["tags.weight"] = torch.randn(heads.WIDTH, SIZE) * 0.02
        self.ours["tags.bias"] = torch.zeros(heads.WIDTH)
        self.ours["tags.bias"][heads.MARK.start :] = -3
        for relation in RELATIONS:
            self.ours[f"match.{relation}"] = head = torch.zeros(3, SIZE)
            head[2, :4] = torch.tensor([0.7, 0.4, 0.5, -0.75])
        for tensor in self.ours.values():
            tensor.requires_grad_()

    def forward(self, texts: list[list[int]]) -> list[Tensor]:
        """Each text's vectors. The texts are packed, and padded only for attention, in groups of like length."""
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        lengths = [len(texts[index]) for index in order]
        ids = torch.tensor([token for index in order for token in texts[index]])
        places = torch.cat([torch.arange(length) for length in lengths])
        states = self.base["embeddings.word_embeddings.weight"][ids]
        states += self.base["embeddings.position_embeddings.weight"][places]
        states += self.base["embeddings.token_type_embeddings.weight"][0]
        states = self._dropped(self._norm("embeddings", states))
        groups = [torch.tensor(lengths[first : first + 16]) for first in range(0, len(lengths), 16)]
        masks = [torch.arange(int(group.max())) < group[:, None] for group in groups]
        for number in range(LAYERS):
            states = self._layer(f"encoder.layer.{number}", states, masks)
        by_index = dict(zip(order, states.split(lengths), strict=True))
        return [by_index[index] for index in range(len(texts))]

    def tags(self, vectors: Tensor) -> Tensor:
        return functional.linear(vectors, self.ours["tags.weight"], self.ours["tags.bias"])

    def _layer(self, name: str, states: Tensor, masks: list[Tensor]) -> Tensor:
        parts = [self._linear(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")]
        packed = torch.cat(parts, 1).float().split([int(mask.sum()) for mask in masks])
        attended = torch.cat([_attend(*pair) for pair in zip(packed, masks, strict=True)])
        states = self._added(f"{name}.attention.output", attended, states)
        return self._added(
            f"{name}.output", functional.gelu(self._linear(f"{name}.intermediate.dense", states)), states
        )

    def _added(self, name: str, inner: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._dropped(self._linear(f"{name}.dense", inner)))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        states, bias = states.to(self._precision), self._get(f"{name}.bias").to(self._precision)
        result = functional.linear(states, self._matrices[f"{name}.weight"], bias)
        if f"{name}.weight.up" not in self.ours:
            return result
        down, up = (self.ours[f"{name}.weight.{part}"].to(self._precision) for part in ("down", "up"))
        return torch.addmm(result, states @ down.T, up.T)

    def _norm(self, name: str, states: Tensor) -> Tensor:
        weight, bias = (self._get(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return functional.layer_norm(states, (SIZE,), weight, bias, EPSILON)

    def _get(self, name: str) -> Tensor:
        return self.ours.get(name, self.base[name])

    def _dropped(self, states: Tensor) -> Tensor:
        return functional.dropout(states, DROPOUT, self.training)


def _attend(packed: Tensor, mask: Tensor) -> Tensor:
    rows = mask.flatten().nonzero()[:, 0]
    padded = packed.new_zeros(mask.numel(), 3 * SIZE).index_copy(0, rows, packed)
    query, key, value = padded.view(*mask.shape, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None, :])
    return attended.transpose(1, 2).reshape(-1, SIZE).index_select(0, rows)
