"""The life of the speech server, seen from the processes that use it."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest

from pytest_voiceeval.providers.local import client, server, wire
from pytest_voiceeval.providers.speech import open_voice
from tests.support.languages import ENGLISH

pytestmark = [pytest.mark.speech, pytest.mark.usefixtures("cold_cache")]

WORKER = """
import asyncio, sys
from pytest_voiceeval.providers.speech import open_voice
from pytest_voiceeval.language import language_of
voice = open_voice("local", language_of("en-US"))
asyncio.run(voice.preflight())
asyncio.run(voice.speak(sys.argv[1]))
print(*sorted({"onnxruntime", "ctranslate2", "piper", "huggingface_hub"} & set(sys.modules)), "spoke", flush=True)
sys.stdin.read()
"""


def address_file():
    return client.server_folder() / wire.ADDRESS_FILE


def address():
    return json.loads(address_file().read_text())


def servers():
    return [p for p in psutil.process_iter(["cmdline"]) if str(client.server_folder()) in (p.info["cmdline"] or ())]


def wait_until_no_server():
    deadline = time.monotonic() + 60
    while servers():
        assert time.monotonic() < deadline, "the server is still running"
        time.sleep(0.05)


def start_worker(text):
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", WORKER, text], stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_workers_share_one_server_that_ends_with_the_last_even_if_it_is_killed():
    client.release()
    wait_until_no_server()
    with start_worker("One.") as first, start_worker("Two.") as second:
        assert [first.stdout.readline(), second.stdout.readline()] == ["spoke\n", "spoke\n"]
        (shared,) = servers()
        starter, other = (first, second) if shared.ppid() == first.pid else (second, first)
        assert starter.communicate(timeout=60) == ("", "")  # the pipes reach their end, so the server holds none
        assert servers() == [shared]
        other.kill()
    wait_until_no_server()
    assert not address_file().exists()

    with start_worker("One.") as cached:
        assert cached.stdout.readline() == "spoke\n"
        assert servers() == []


def test_successive_event_loops_use_one_server_and_a_dead_one_is_replaced(cold_cache):
    voice = open_voice("local", ENGLISH)
    asyncio.run(voice.warm())
    first = address()["pid"]
    before = asyncio.run(voice.speak("This is said while the server dies."))
    shutil.rmtree(cold_cache / "results")
    assert address()["pid"] == first

    async def speak_while_it_dies():
        speaking = asyncio.create_task(voice.speak("This is said while the server dies."))
        await asyncio.sleep(0.02)
        psutil.Process(first).kill()
        return await speaking

    assert asyncio.run(speak_while_it_dies()).pcm.tobytes() == before.pcm.tobytes()
    asyncio.run(voice.warm())
    assert address()["pid"] != first


async def test_equal_requests_are_run_once_and_outlast_one_that_is_cancelled():
    tasks = [asyncio.create_task(open_voice("local", ENGLISH).speak("The same for all of us.")) for _ in range(4)]
    await asyncio.sleep(0.01)
    tasks[0].cancel()
    assert len({speech.work for speech in await asyncio.gather(*tasks[1:])}) == 1


async def test_only_the_user_can_use_the_server():
    await open_voice("local", ENGLISH).warm()
    with socket.create_connection((wire.HOST, address()["port"])) as connection:
        connection.sendall(b"0" * len(address()["token"]))
        assert connection.recv(1) == b""
    if os.name == "posix":
        assert address_file().stat().st_mode & 0o077 == 0


@pytest.mark.skipif(os.name != "posix", reason="niceness is a POSIX idea")
async def test_the_server_yields_to_calls():
    await open_voice("local", ENGLISH).warm()
    assert psutil.Process(address()["pid"]).nice() == min(19, psutil.Process().nice() + 5)


def test_overlapping_jobs_share_the_cpu_time_and_idle_time_goes_to_none(monkeypatch):
    readings = iter([10, 11, 15, 17])
    meter = server.CpuMeter()
    with monkeypatch.context() as patch:
        patch.setattr(time, "process_time", lambda: next(readings))
        with meter.measure() as long, meter.measure() as short:
            pass
    assert (long.seconds, short.seconds) == (1 + 2 + 2, 2)
