import pytest

from pytest_voiceeval.providers import endpoint


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEEVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, which are noted and not waited out."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(endpoint, "sleep", note)
    return noted
