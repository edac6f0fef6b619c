import re
import shutil
import subprocess

import pytest

from pytest_voiceeval.plugin.options import OPTIONS, flag
from tests.support.calls import ROOT


def test_the_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    result = subprocess.run(["actionlint", ROOT / "examples/ci/voiceeval.yml"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("name", ["examples/ci/voiceeval.yml", "examples/ci/Jenkinsfile", "docs/ci.md"])
def test_only_options_that_exist_are_shown(name):
    shown = set(re.findall(r"--voice-[a-z-]+[a-z]", (ROOT / name).read_text(encoding="utf-8")))
    assert shown
    assert shown <= set(map(flag, OPTIONS))
