import os
from pathlib import Path

import pytest

from pytest_voiceeval import secrets
from pytest_voiceeval.language.english.model.install import installed
from pytest_voiceeval.providers.endpoint import LEARNED
from tests.support.calls import ROOT
from tests.support.project import Project
from tests.support.suite import Suite

# ONNX Runtime, which Pipecat loads too, would otherwise report to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_SERVICE_PREFIXES = (
    "GEMINI_",
    "GOOGLE_",
    "VAPI_",
    "LIVEKIT_",
    "OPENAI_",
    "ELEVENLABS_",
    "DEEPGRAM_",
    "CARTESIA_",
    "GITHUB_",
    "PYTEST_XDIST_",
)


@pytest.fixture(scope="session")
def reference_data():
    """The folder of others' data and golden traces, which is not part of this repository."""
    folder = os.environ.get("VOICEEVAL_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VOICEEVAL_REFERENCE_DATA does not name a folder with the EVA and tau2 data")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _no_hosted_services(request, monkeypatch):
    """Only `live` tests see the developer's keys and endpoints, and they run only when asked for."""
    if request.node.get_closest_marker("live"):
        if os.environ.get("VOICEEVAL_LIVE") != "1":
            pytest.skip("talks to a hosted service; set VOICEEVAL_LIVE=1 to run it")
        return
    for name in list(os.environ):
        if name.startswith(_SERVICE_PREFIXES):
            monkeypatch.delenv(name)
    LEARNED.clear()  # Ports are reused.


@pytest.fixture(autouse=True)
def _own_secrets(monkeypatch):
    """A password of one test may be an ordinary word in the next."""
    for name in ("_secrets", "_hidden_in_logs", "_public"):
        monkeypatch.setattr(secrets, name, set(getattr(secrets, name)))


@pytest.fixture(scope="session")
def _reader():
    return installed().parent


@pytest.fixture
def pytester(_reader, pytester, tmp_path_factory, monkeypatch):
    """Each run has a cache of its own, but for the reader, which it would otherwise download again."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "models").mkdir()
    (cache / "models" / "reader").symlink_to(_reader)
    monkeypatch.setenv("VOICEEVAL_CACHE", str(cache))
    return pytester


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return Project(pytester)


@pytest.fixture
def suite(pytester, monkeypatch, capsys):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return Suite(pytester, capsys)


@pytest.fixture
def postgres():
    """Makes a new database of a given name on the server that `.ci/run` starts, and returns its URL."""
    server = os.environ.get("VOICEEVAL_TEST_POSTGRES")
    if not server:
        pytest.skip("VOICEEVAL_TEST_POSTGRES does not name a PostgreSQL server on loopback, such as .ci/run starts")
    import psycopg

    def create(name):
        with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
            db.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            db.execute(f"CREATE DATABASE {name}")
        return f"{server.replace('postgresql:', 'postgresql+psycopg:')}/{name}"

    return create


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, which are noted and not waited out."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr("pytest_voiceeval.providers.endpoint.sleep", note)
    return noted
