"""Turns Whisper's published safetensors into an 8-bit CTranslate2 model.

CTranslate2's own converter needs torch and transformers. All that it takes is to put each weight in its place in the
model's specification, joining the projections that CTranslate2 runs as one.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs.whisper_spec import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pytest_voiceeval.errors import SetupError

# Tokens past the tokenizer's last are timestamps, this many seconds apart.
_TIMESTAMP_STEP = 0.02


class _Weights:
    def __init__(self, path: Path) -> None:
        self._tensors = load_file(path)

    def __getitem__(self, name: str) -> Any:
        return self._tensors[f"model.{name}"].astype(np.float32, copy=False)

    def fill_norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def fill_linear(self, spec: Any, *names: str) -> None:
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self[f"{name}.bias"]
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def fill_attention(self, spec: Any, name: str, *groups: str) -> None:
        """Each of `groups` lists the projections that become one, such as "qkv"."""
        self.fill_norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=False):
            self.fill_linear(linear, *(f"{name}.{letter}_proj" for letter in group))
        self.fill_linear(spec.linear[-1], f"{name}.out_proj")

    def fill_stack(self, spec: Any, name: str) -> None:
        spec.position_encodings.encodings = self[f"{name}.embed_positions.weight"]
        self.fill_norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            prefix = f"{name}.layers.{number}"
            self.fill_attention(layer.self_attention, f"{prefix}.self_attn", "qkv")
            if name == "decoder":
                self.fill_attention(layer.attention, f"{prefix}.encoder_attn", "q", "kv")
            self.fill_norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self.fill_linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self.fill_linear(layer.ffn.linear_1, f"{prefix}.fc2")


def convert_whisper(files: Mapping[str, Path], folder: Path) -> None:
    config = json.loads(files["config.json"].read_bytes())
    if config.get("model_type") != "whisper":
        raise SetupError(f"it is a {config.get('model_type')} model, and only Whisper models can be used")
    generation = json.loads(files["generation_config.json"].read_bytes())
    weights = _Weights(files["model.safetensors"])

    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    weights.fill_linear(spec.encoder.conv1, "encoder.conv1")
    weights.fill_linear(spec.encoder.conv2, "encoder.conv2")
    weights.fill_stack(spec.encoder, "encoder")
    weights.fill_stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]

    numbered = Tokenizer.from_file(str(files["tokenizer.json"])).get_vocab()
    tokens = sorted(numbered, key=numbered.__getitem__)
    tokens += [f"<|{step * _TIMESTAMP_STEP:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())

    spec.validate()
    spec.optimize("int8")
    spec.save(str(folder))
    shutil.copyfile(files["tokenizer.json"], folder / "tokenizer.json")
