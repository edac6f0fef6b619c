import pytest

from tests.support.openai_server import OpenAIServer


@pytest.fixture
def server(monkeypatch, tmp_path):
    """An endpoint whose model finds no fault until a test says otherwise, and an empty cache."""
    monkeypatch.setenv("VOICEEVAL_CACHE", str(tmp_path / "cache"))
    with OpenAIServer(lambda body: {"faults": []}) as running:
        running.set_env(monkeypatch)
        yield running
