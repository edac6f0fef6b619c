"""Text on its way into a message or a record."""

import pytest

from pytest_voiceeval.errors import excerpt, redact


@pytest.mark.parametrize("name", ["api_key", "access_token", "auth", "X-Amz-Credential", "sig", "jwt", "code"])
def test_a_key_in_a_url_is_hidden(name):
    assert redact(f"wss://host/ws?room=4&{name}=s3cr3t&x=1") == f"wss://host/ws?room=4&{name}=[hidden]&x=1"


@pytest.mark.parametrize("login", ["me:s3cr3t", "s3cr3t", ":s3cr3t"])
def test_a_login_in_a_url_is_hidden(login):
    assert redact(f"wss://{login}@host/ws") == "wss://[hidden]@host/ws"


def test_the_rest_of_a_url_is_kept():
    url = "https://host/a@b?zip_code=02110&author=Ng&bypass=1"
    assert redact(url) == url


def test_an_excerpt_is_one_short_line_and_cuts_no_key_in_half(monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "made-up-12345678")
    assert excerpt("bad\n  key made-up-12345678 refused", 16) == "bad key [hidden]..."
