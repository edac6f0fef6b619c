import shutil

from tests.support.calls import ROOT


def test_the_example_passes_and_catches_a_bug_in_the_team_s_sql(pytester):
    shutil.copytree(ROOT / "examples" / "sqlite", pytester.path, dirs_exist_ok=True)
    pytester.runpytest("--voice-text").assert_outcomes(passed=2)

    code = pytester.path / "library.py"
    code.write_text(code.read_text().replace("renewals + 1 WHERE id = ?", "renewals + 2 WHERE id IS ?"))
    result = pytester.runpytest("--voice-text")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*loans.L1.renewals: expected 1, found 2*"])
