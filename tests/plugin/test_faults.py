"""When the run itself is hurt: finished records stay, and nothing passes that should not."""

import sys

import pytest

ON_THE_SECOND = """
import os, signal, pytest, desk

class Hurt(desk.Good):
    async def respond(self, heard, phone):
        {action}
        await phone.sleep(5)

@pytest.fixture
def voice_agent(request):
    return Hurt() if request.node.name == "book[2]" else desk.Good()
"""


def test_a_killed_worker_is_a_counted_error(project):
    project.write("conftest.py", ON_THE_SECOND.format(action="os._exit(9)"))
    result = project.run("--count=3", "-n", "1")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    row = project.read("summary.json")["scenarios"]["book"]
    assert (row["trials"], row["passes"], row["errors"]) == (2, 2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="sends itself SIGINT")
def test_ctrl_c_keeps_what_was_finished(project):
    # A job that a shell runs in the background inherits an ignored SIGINT.
    as_in_a_terminal = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    project.write("conftest.py", ON_THE_SECOND.format(action="os.kill(os.getpid(), signal.SIGINT)") + as_in_a_terminal)
    result = project.run("--count=3")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert project.read("summary.json")["scenarios"]["book"]["trials"] == 1
    assert project.read("records/book/1/result.json")["verdict"]["outcome"] == "passed"


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_full_disk_stops_the_run_and_leaves_no_half_file(project, workers):
    project.write(
        "conftest.py",
        """
import errno, pathlib
write = pathlib.Path.write_bytes

def full_after_one_trial(path, data):
    if pathlib.Path("out/records/book/1/result.json").exists():
        write(path, data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")
    return write(path, data)

pathlib.Path.write_bytes = full_after_one_trial
""",
    )
    result = project.run("--count=12", "-n", workers)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["cannot write to out: No space left on device"])
    assert result.parseoutcomes()["passed"] < 12
    assert project.read("records/book/1/record.json")["trial"] == 1
    assert {path.parent.name for path in project.out.glob("records/book/*/*")} == {"1"}
