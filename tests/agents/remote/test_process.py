import socket
import subprocess
import sys
import time

import psutil
import pytest

from pytest_voiceeval.agents.remote import process as server
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.errors import SetupError

SERVER = """
import os, signal, socket, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
nap = [sys.executable, "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(nap), subprocess.Popen(nap, start_new_session=True)]
print(os.getpid(), *(child.pid for child in children))
print("my key is", os.environ["DESK_API_KEY"], file=sys.stderr)
if sys.argv[1] != "never":
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
time.sleep(60)
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run" / "agent.log"


@pytest.fixture
def serve(tmp_path, port, log, monkeypatch):
    monkeypatch.setenv("DESK_API_KEY", "hunter2-hunter2")
    monkeypatch.setattr(server, "GRACE", 0.3)
    (tmp_path / "desk.py").write_text(SERVER)

    def serve(start, **fields):
        profile = Profile(use=f"twilio+ws://127.0.0.1:{port}/ws", start=start, **fields)
        return server.serve(profile, Settings(root=tmp_path), log)

    return serve


def survivors(log):
    pids = [int(pid) for pid in log.read_text().splitlines()[0].split()]
    return [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("as_text", [True, False])
def test_the_server_runs_for_the_block_and_its_whole_tree_stops_on_ctrl_c(serve, port, log, as_text):
    command = ["python", "desk.py", str(port)]
    with pytest.raises(KeyboardInterrupt), serve(" ".join(command) if as_text else command):
        socket.create_connection(("127.0.0.1", port)).close()
        raise KeyboardInterrupt
    assert not survivors(log)
    assert "my key is [hidden]" in log.read_text()


RUN = """
import pathlib, sys
from pytest_voiceeval.agents.remote.process import serve
from pytest_voiceeval.config import Profile, Settings
port = sys.argv[1]
profile = Profile(use=f"twilio+ws://127.0.0.1:{port}", start=f"python -m http.server -b 127.0.0.1 {port}")
with serve(profile, Settings(), pathlib.Path("agent.log")):
    print("serving", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_the_server_stops_when_the_run_is_killed(tmp_path, port):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RUN, str(port)], cwd=tmp_path, **pipes) as run:
        assert run.stdout.readline() == b"serving\n"
        tree = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    for _ in range(100):
        if not any(map(server._is_alive, tree)):
            break
        time.sleep(0.1)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_server_that_dies_is_reported_with_the_end_of_its_log(serve):
    dying = serve(["python", "-c", "import no_such_module"])
    with pytest.raises(SetupError, match=r"(?s)exited with status 1 .*agent\.log.*No module named"), dying:
        pytest.fail("the block must not run")


def test_a_server_that_never_listens_is_stopped(serve, log):
    with pytest.raises(SetupError, match=r"(?s)within 2 s.*\[hidden\]"), serve("python desk.py never", start_timeout=2):
        pytest.fail("the block must not run")
    assert not survivors(log)


def test_a_port_that_is_taken_is_refused(serve, port, log):
    with socket.create_server(("127.0.0.1", port)), pytest.raises(SetupError, match="already listens"), serve("python"):
        pytest.fail("the block must not run")
    assert not log.exists()


def test_a_missing_program_is_named(serve):
    with pytest.raises(SetupError, match="cannot start the agent's server"), serve(["no-such-program"]):
        pytest.fail("the block must not run")


def test_the_log_is_bounded(serve, log, monkeypatch):
    monkeypatch.setattr(server, "MAX_LOG_BYTES", 1000)
    with (
        pytest.raises(SetupError, match="line 4999"),
        serve(["python", "-c", "for n in range(5000): print('line', n)"]),
    ):
        pytest.fail("the block must not run")
    assert log.stat().st_size < 1100
    assert log.read_text().endswith("[the rest is left out]\n")
