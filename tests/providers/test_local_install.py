"""Downloading and healing models, against a loopback stand-in for Hugging Face that serves the installed ones."""

import asyncio
import hashlib
import os
import shutil
import sys

import pytest
from aiohttp import web

from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.local import client
from pytest_voiceeval.providers.local.models import Model
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.hosted_server import HostedServer, Rejection, tone
from tests.support.languages import ENGLISH

VOICE_FILE = f"{defaults.LOCAL_VOICE}.onnx"
EARS_FOLDER = f"ears/{Model('ears', defaults.LOCAL_EARS).identity}"


class Hub(HostedServer):
    """Every repository holds the files of one folder."""

    def __init__(self):
        super().__init__(key=None)
        self.folder = None

    @property
    def downloads(self):
        return [r.path.rpartition("/")[2] for r in self.requests if r.method == "GET" and "/resolve/" in r.path]

    def routes(self):
        return [("GET", "/api/models/{owner}/{name}/tree/{rest:.+}", self._tree), ("*", "/{rest:.+}", self._file)]

    def error_body(self, rejection):
        return {"error": rejection.message}

    async def _tree(self, request):
        return web.json_response(
            [{"type": "file", "path": f.name, "size": 1, "oid": "0"} for f in self.folder.iterdir()]
        )

    async def _file(self, request):
        path = self.folder / request.path.rpartition("/")[2]
        if not path.is_file():
            raise Rejection(404, "Entry not found")
        headers = {"ETag": hashlib.sha256(path.name.encode()).hexdigest(), "X-Repo-Commit": "a" * 40}
        return web.Response(body=path.read_bytes(), headers=headers)


@pytest.fixture
def hub(installed_models, own_cache, tmp_path, monkeypatch):
    with Hub() as hub:
        hub.folder = installed_models / "voice" / Model("voice", defaults.LOCAL_VOICE).identity
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", hub.base_url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        yield hub
    client.release()
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.mark.speech
async def test_a_voice_is_downloaded_once_with_a_progress_bar_and_heals(hub, own_cache, tmp_path, capsys):
    await asyncio.gather(open_voice("local", ENGLISH).preflight(), open_voice("local", ENGLISH).preflight())
    assert hub.downloads == [f"{VOICE_FILE}.json", VOICE_FILE]
    assert f"{VOICE_FILE}: 100%" in capsys.readouterr().err

    hub.requests.clear()
    await open_voice("local", ENGLISH).preflight()
    assert capsys.readouterr().err == ""
    (installed,) = own_cache.rglob(VOICE_FILE)
    with installed.open("r+b") as file:
        file.seek(30_000_000)
        file.write(b"damage that keeps the size")
    assert len((await open_voice("local", ENGLISH).speak("Hello.")).pcm)
    assert installed.read_bytes() == (hub.folder / VOICE_FILE).read_bytes()
    assert hub.requests == []

    for copy in tmp_path.rglob(VOICE_FILE):
        os.truncate(copy, 1000)
    await open_voice("local", ENGLISH).preflight()
    assert VOICE_FILE in hub.downloads
    assert installed.read_bytes() == (hub.folder / VOICE_FILE).read_bytes()


@pytest.mark.speech
async def test_a_voice_that_does_not_exist_says_so_and_leaves_nothing(hub, own_cache):
    with pytest.raises(SetupError, match=r"(?s)cannot install the local voice 'en_US-nobody-low'.*check the name"):
        await open_voice("local:en_US-nobody-low", ENGLISH).preflight()
    assert not [path for path in (own_cache / "models/voice").iterdir() if path.is_dir()]


@pytest.mark.speech
async def test_a_ready_ctranslate2_repository_is_used_as_it_is(hub, installed_models):
    hub.folder = installed_models / EARS_FOLDER
    await open_ears("local:someone/ready-whisper", ENGLISH).preflight()
    assert sorted(hub.downloads) == ["config.json", "model.bin", "tokenizer.json", "vocabulary.json"]


@pytest.mark.speech
async def test_a_folder_of_safetensors_is_converted(installed_models, own_cache):
    from huggingface_hub import try_to_load_from_cache

    revision = defaults.LOCAL_REVISIONS[defaults.LOCAL_EARS]
    weights = try_to_load_from_cache(f"openai/whisper-{defaults.LOCAL_EARS}", "model.safetensors", revision=revision)
    if not isinstance(weights, str):
        pytest.skip("Whisper's safetensors are no longer in the Hugging Face cache")
    await open_ears(f"local:{weights.removesuffix('model.safetensors')}", ENGLISH).preflight()
    (converted,) = own_cache.rglob("model.bin")
    assert converted.read_bytes() == (installed_models / EARS_FOLDER / "model.bin").read_bytes()
    shutil.rmtree(own_cache)


async def test_a_name_or_a_path_that_leads_nowhere_is_explained(own_cache, tmp_path):
    with pytest.raises(SetupError, match="such as en_US-john-medium"):
        await open_voice("local:john", ENGLISH).preflight()
    with pytest.raises(SetupError, match="such as base"):
        await open_ears("local:./missing", ENGLISH).transcribe(tone("sound", 16_000))
    with pytest.raises(SetupError, match=r"has 0 \.onnx files"):
        await open_voice(f"local:{tmp_path}", ENGLISH).preflight()
    (tmp_path / "mine.onnx").touch()
    with pytest.raises(SetupError, match=r"mine\.onnx\.json is missing"):
        await open_voice(f"local:{tmp_path}", ENGLISH).preflight()


async def test_a_missing_extra_gives_the_pip_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    with pytest.raises(SetupError, match=r"pip install 'pytest-voiceeval\[local\]'"):
        await open_voice("local", ENGLISH).preflight()
