"""The README's steps for a team's own bot, run as they are printed."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi import FastAPI, Response

from pytest_voiceeval.providers.speech import open_voice
from tests.backends.bots import execute
from tests.support.asgi_server import serving
from tests.support.calls import ROOT
from tests.support.languages import ENGLISH
from tests.support.twilio_agent import Behaviour, Turn, TwilioServer


@pytest.mark.speech
async def test_the_teams_own_bot_answers(tmp_path):
    section = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Your own agent")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    port = int(re.search(r"127\.0\.0\.1:(\d+)", commands)[1])
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        pytest.skip(f"the README's port {port} is in use")
    execute(f"sqlite:///{tmp_path}/shop_test.db", "CREATE TABLE orders (id {key})")
    voice, app = open_voice("local", ENGLISH), FastAPI()
    greeting, answer = [(await voice.speak(text)).pcm for text in ("Bicycle shop.", "We open at nine. Goodbye.")]

    with TwilioServer(Behaviour(greeting, [Turn(answer, hang_up=True)])) as bot, serving(app, port):
        twiml = f'<Response><Connect><Stream url="{bot.use.removeprefix("twilio+")}"/></Connect></Response>'
        app.post("/voice")(lambda: Response(twiml, media_type="text/xml"))
        script = f'PATH="{Path(sys.executable).parent}:$PATH"\n{commands}'
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True, timeout=400)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "gate passed" in done.stdout
    assert len(bot.calls) == 6
    records = [json.loads(file.read_text()) for file in tmp_path.glob("main/records/*/*/record.json")]
    assert [record["agent"] for record in records] == ["bot"] * 3
    assert all("shop" in record["heard"][0]["text"].lower() for record in records)
