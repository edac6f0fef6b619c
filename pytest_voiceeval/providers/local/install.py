"""Downloads a model and readies it for its engine: `python -m ...install KIND NAME FOLDER`.

Progress goes to stderr, and the reason for a failure to stdout. Installers of one model take turns, and the folder
appears whole or not at all.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.hub import Repository
from pytest_voiceeval.providers.defaults import LOCAL_REVISIONS
from pytest_voiceeval.providers.local.models import PIPER_NAME, is_whole, write_manifest

_PIPER_REPOSITORY = "rhasspy/piper-voices"
_READY_FILES = ("model.bin", "config.json", "tokenizer.json", "vocabulary.json", "vocabulary.txt")
_SAFETENSORS_FILES = ("model.safetensors", "config.json", "generation_config.json", "tokenizer.json")


def _fill_voice(name: str, folder: Path, afresh: bool) -> None:
    from pytest_voiceeval.providers.local.piper import Piper

    parts = PIPER_NAME.fullmatch(name)
    assert parts
    repository = Repository(_PIPER_REPOSITORY, LOCAL_REVISIONS.get(name), afresh)
    directory = "/".join(parts.group("language", "locale", "speaker", "quality"))
    for file in (f"{name}.onnx.json", f"{name}.onnx"):
        shutil.copyfile(repository.get(f"{directory}/{file}"), folder / file)
    Piper(folder)


def _fill_ears(name: str, folder: Path, afresh: bool) -> None:
    from pytest_voiceeval.providers.local.convert import convert_whisper
    from pytest_voiceeval.providers.local.whisper import Whisper

    if Path(name).is_absolute():
        files = {file: Path(name, file) for file in _SAFETENSORS_FILES}
    else:
        repository = Repository(name if "/" in name else f"openai/whisper-{name}", LOCAL_REVISIONS.get(name), afresh)
        listed = _SAFETENSORS_FILES if all(map(repository.stored, _SAFETENSORS_FILES)) else repository.listing()
        wanted = [file for file in _READY_FILES if file in listed] if "model.bin" in listed else _SAFETENSORS_FILES
        files = {file: repository.get(file) for file in wanted}
    if "model.bin" in files:
        for file, path in files.items():
            shutil.copyfile(path, folder / file)
    else:
        convert_whisper(files, folder)
    Whisper(folder, jobs=1)


def install(kind: str, name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if is_whole(folder, read_all=True):
            return
        print(f"voiceeval: installing the local {kind} {name} in {folder} (first use only)", file=sys.stderr)
        try:
            _build(kind, name, folder, afresh=False)
        except (SetupError, OSError):
            raise
        except Exception:  # each library has its own error for a damaged file
            if Path(name).is_absolute():
                raise
            print("voiceeval: the downloaded files are damaged; downloading them again", file=sys.stderr)
            _build(kind, name, folder, afresh=True)


def _build(kind: str, name: str, folder: Path, afresh: bool) -> None:
    """Each `_fill` ends by loading the model, so only one that works is installed."""
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        (_fill_voice if kind == "voice" else _fill_ears)(name, partial, afresh)
        write_manifest(partial)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def main(kind: str, name: str, folder: str) -> int:
    try:
        install(kind, name, Path(folder))
    except KeyboardInterrupt:
        return 1
    except Exception as error:
        print(error if isinstance(error, SetupError) else f"{type(error).__name__}: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
