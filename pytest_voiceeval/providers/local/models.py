"""Where a model's files are, and whether they are whole.

A model that is named is installed under the cache folder, beside a manifest of each file's size and checksum. Sizes
are cheap enough to check before every request; the server checks the checksums when it loads the model. A model that is
given as a path is the user's own, and is never changed.
"""

from __future__ import annotations

import asyncio
import codecs
import importlib.util
import json
import os
import re
import subprocess
import sys
import zlib
from functools import cached_property
from pathlib import Path
from typing import IO, Literal

from pytest_voiceeval.errors import SetupError, require
from pytest_voiceeval.files import cache_dir, safe_name
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.secrets import redact

Kind = Literal["voice", "ears"]

PIPER_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>\w+)")
_WHISPER_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_LIBRARIES: dict[Kind, tuple[str, ...]] = {
    "voice": ("piper",),
    "ears": ("ctranslate2",),
}
_MANIFEST = "voiceeval-manifest.json"


class BrokenModel(Exception):
    """The files are there, but the engine cannot load them."""


class Model:
    """A local voice or recogniser: its name, and where its files are."""

    def __init__(self, kind: Kind, name: str) -> None:
        self.kind, self.name = kind, name

    @cached_property
    def source(self) -> Path | None:
        """The file or folder that the name points at, if it is a path. A bare `base` never is; `./base` is."""
        path = Path(self.name).expanduser()
        if self.kind == "voice":
            if PIPER_NAME.fullmatch(self.name):
                return None
            if not path.exists():
                raise SetupError(
                    f"unknown local voice {self.name!r}: name a voice of rhasspy/piper-voices, "
                    "such as en_US-john-medium, or an .onnx file"
                )
            return _onnx_file(path).absolute()
        if _WHISPER_NAME.fullmatch(self.name) and not ("/" in self.name and path.is_dir()):
            return None
        if not path.is_dir():
            raise SetupError(
                f"unknown local ears {self.name!r}: name a Whisper size such as base, "
                "a Hugging Face repository or a folder"
            )
        return path.resolve()

    @cached_property
    def identity(self) -> str:
        """Changes when the model does. Needs no download, so neither does a cache hit."""
        if self.source is None:
            revision = defaults.LOCAL_REVISIONS.get(self.name)
            return f"{self.name}@{revision[:8]}" if revision else self.name
        files = sorted(self.source.iterdir()) if self.source.is_dir() else [self.source, Path(f"{self.source}.json")]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
        return f"{self.source.name}-{zlib.crc32(repr((str(self.source), stamps)).encode()):08x}"

    @property
    def is_users_own(self) -> bool:
        """Loaded from where it is. A folder of safetensors is not: a converted copy of it is installed."""
        return self.source is not None and (self.kind == "voice" or (self.source / "model.bin").is_file())

    @property
    def path(self) -> Path:
        """What the engine loads."""
        if self.source and self.is_users_own:
            return self.source
        return cache_dir().resolve() / "models" / self.kind / safe_name(self.identity)

    async def fetch(self) -> None:
        """Make sure that the libraries and the files are there. Takes a few `stat` calls when they are."""
        for library in _LIBRARIES[self.kind]:
            if importlib.util.find_spec(library) is None:
                require(library, "local")
        if not self.is_users_own and not is_whole(self.path):
            await self.install()

    async def install(self) -> None:
        """Run the installer and show its progress. As a process of its own it takes its memory with it."""
        command, environment = python_module("install", self.kind, str(self.source or self.name), str(self.path))
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as installer:
            assert installer.stdout and installer.stderr
            try:
                await asyncio.to_thread(_show, installer.stderr)
            except BaseException:
                installer.kill()
                raise
            problem = installer.stdout.read().decode(errors="replace").strip()
        if installer.returncode:
            problem = problem or f"the installer ended with status {installer.returncode}"
            raise SetupError(redact(f"cannot install the local {self.kind} {self.name!r}: {problem}"))


def has_libraries(kind: Kind) -> bool:
    return all(importlib.util.find_spec(library) for library in _LIBRARIES[kind])


def python_module(module: str, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that run one of this package's modules, with one thread a job."""
    environment = {
        **os.environ,
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONUTF8"), "1"),
        "TOKENIZERS_PARALLELISM": "false",
        "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime would otherwise report to Microsoft
    }
    return [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments], environment


def write_manifest(folder: Path) -> None:
    manifest = {file.name: [file.stat().st_size, _checksum(file)] for file in folder.iterdir()}
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def is_whole(folder: Path, *, read_all: bool = False) -> bool:
    try:
        return all(
            (folder / name).stat().st_size == size and (not read_all or _checksum(folder / name) == checksum)
            for name, (size, checksum) in json.loads((folder / _MANIFEST).read_bytes()).items()
        )
    except (OSError, ValueError):
        return False


def is_damaged(path: Path) -> bool:
    """Whether an installed model has changed since. Nothing is known about a user's own."""
    return (path / _MANIFEST).exists() and not is_whole(path, read_all=True)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _onnx_file(path: Path) -> Path:
    found = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
    if len(found) != 1:
        raise SetupError(f"{path} has {len(found)} .onnx files: name the Piper voice's file itself")
    if not Path(f"{found[0]}.json").is_file():
        raise SetupError(f"{found[0]}.json is missing: a Piper voice needs it beside the .onnx file")
    return found[0]


def _show(progress: IO[bytes]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    while chunk := os.read(progress.fileno(), 4096):
        sys.stderr.write(redact(decoder.decode(chunk)))
        sys.stderr.flush()
