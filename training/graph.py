"""Writes the encoder as an ONNX graph that holds no weights, only their places in the installed file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from network import EPSILON, HEADS, LAYERS
from onnx import TensorProto, helper, numpy_helper

from pytest_voiceeval.language.english.model.install import ALIGNMENT, WEIGHTS


def build(tensors: Iterable[tuple[str, Any]]) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []

    def node(kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [name or f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def fused(kind: str, *inputs: str, **attributes: Any) -> str:
        return node(kind, *inputs, domain="com.microsoft", **attributes)

    def linear(name: str, states: str) -> str:
        return fused("DynamicQuantizeMatMul", states, f"{name}.weight", f"{name}.weight.scale", "", f"{name}.bias")

    def norm(name: str, states: str) -> str:
        return node("LayerNormalization", states, f"{name}.LayerNorm.weight", f"{name}.LayerNorm.bias", epsilon=EPSILON)

    words = node("Cast", node("Gather", "embeddings.word_embeddings.weight", "ids"), to=TensorProto.FLOAT)
    places = node("Slice", "embeddings.position_embeddings.weight", "zero", node("Shape", "ids", start=1))
    segment = node("Gather", "embeddings.token_type_embeddings.weight", "zero")
    states = norm("embeddings", node("Add", node("Add", words, places), segment))
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = [linear(f"{layer}.attention.self.{part}", states) for part in ("query", "key", "value")]
        attended = linear(f"{layer}.attention.output.dense", fused("MultiHeadAttention", *parts, num_heads=HEADS))
        states = norm(f"{layer}.attention.output", node("Add", states, attended))
        inner = fused("Gelu", linear(f"{layer}.intermediate.dense", states))
        states = norm(f"{layer}.output", node("Add", states, linear(f"{layer}.output.dense", inner)))
    node("Identity", states, name="vectors")
    node("Add", node("MatMul", states, "tags.weight"), "tags.bias", name="logits")

    graph = helper.make_graph(
        nodes,
        "reader",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("vectors", "logits")],
        [numpy_helper.from_array(np.zeros(1, np.int64), "zero"), *_places(tensors)],
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=8)


def _places(tensors: Iterable[tuple[str, Any]]) -> Iterable[TensorProto]:
    offset = 0
    for name, tensor in tensors:
        offset += -offset % ALIGNMENT
        kind = helper.np_dtype_to_tensor_dtype(tensor.dtype)
        place = TensorProto(name=name, dims=tensor.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": WEIGHTS, "offset": offset, "length": tensor.nbytes}.items():
            place.external_data.add(key=key, value=str(value))
        yield place
        offset += tensor.nbytes
