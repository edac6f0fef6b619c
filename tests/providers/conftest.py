import asyncio
import shutil

import pytest

from pytest_voiceeval.files import cache_dir
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.local import client
from pytest_voiceeval.providers.local.models import Model
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.languages import ENGLISH


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEEVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def installed_models():
    """The user's own folder of installed models, with the default voice and ears in it."""
    for service in (open_voice("local", ENGLISH), open_ears("local", ENGLISH)):
        asyncio.run(service.preflight())
    return cache_dir() / "models"


@pytest.fixture(scope="module")
def cold_cache(installed_models, tmp_path_factory):
    """A cache with those models and no results, and so with a speech server of its own."""
    folder = tmp_path_factory.mktemp("cache")
    for kind, name in (("voice", defaults.LOCAL_VOICE), ("ears", defaults.LOCAL_EARS)):
        model = f"{kind}/{Model(kind, name).identity}"
        shutil.copytree(installed_models / model, folder / "models" / model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOICEEVAL_CACHE", str(folder))
        yield folder
    client.release()
    shutil.rmtree(folder, ignore_errors=True)
