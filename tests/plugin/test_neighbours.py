"""Living beside other projects, plugins and conftests."""

import pytest

from tests.support.project import INI


def test_a_project_without_scenarios_sees_and_loads_nothing(pytester):
    pytester.makeini(INI)
    pytester.makefile(".yaml", compose="services: {db: {image: postgres}}")
    pytester.makepyfile(
        """
        import sys

        def test_light():
            assert not {"numpy", "pydantic", "yaml", "openai", "soundfile"} & set(sys.modules)
        """
    )
    result = pytester.runpytest_subprocess("-q", "-p", "no:hypothesispytest", "-W", "error")
    result.assert_outcomes(passed=1)
    assert "voiceeval" not in result.stdout.str() + result.stderr.str()
    assert not (pytester.path / "voiceeval-runs").exists()


def test_pytest_rewrites_the_users_asserts_and_not_our_modules(pytester):
    pytester.makepyfile(
        """
        from pytest_voiceeval import stats

        def test_loaders():
            assert type(__loader__).__name__ == "AssertionRewritingHook"
            assert type(stats.__loader__).__name__ == "SourceFileLoader"
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


OWN_AGENT = "def pytest_addoption(parser):\n    parser.addoption('--agent', default='mine')\n"


def test_a_conftest_may_own_the_short_option(project):
    project.write("conftest.py", OWN_AGENT)
    project.write("test_own.py", "def test_own(request):\n    assert request.config.getoption('--agent') == 'curl'\n")
    project.run("--agent=curl", "--voice-agent=desk:Wrong").assert_outcomes(passed=1, failed=1)


def test_so_may_one_that_loads_late(project):
    project.write("deep/er/conftest.py", OWN_AGENT)
    project.write("deep/er/test_own.py", "def test_own(request):\n    assert request.config.getoption('agent')\n")
    project.run().assert_outcomes(passed=2)


def test_pytest_repeats_repeats_are_trials_and_are_not_multiplied(project):
    pytest.importorskip("pytest_repeat")
    project.write("pytest.ini", "[pytest]\nvoice_agent = desk:Good\nvoice_text = true\nvoice_count = 2\n")
    project.write("test_plain.py", "def test_plain():\n    assert True\n")
    project.run("--count=3").assert_outcomes(passed=6)
    summary = project.read("summary.json")
    assert (summary["k"], summary["scenarios"]["book"]["trials"]) == (3, 3)
    assert sorted(path.name for path in (project.out / "records/book").iterdir()) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("args", "config", "message"),
    [
        (["--count=0"], "", "*--voice-count cannot be '0'*"),
        (["--voice-clock=slow"], "", "*--voice-clock cannot be 'slow'*'real' or 'fast'*"),
        (["--voice-out=desk.py/run"], "", "*cannot write a run to *desk.py*"),
        (["--voice-domain=dsk"], "", "*did you mean 'desk'*"),
        ([], '[agents.a]\nuse = "x"\npromt = "y"\n', "*voiceeval.toml:3: unknown key 'promt'*"),
    ],
)
def test_a_bad_setting_is_one_usage_error(project, args, config, message):
    project.scenario("second")
    project.write("voiceeval.toml", config)
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_native_toml_may_give_numbers(project):
    (project.path / "pytest.ini").unlink()
    project.write("pyproject.toml", '[tool.pytest]\nvoice_agent = "desk:Good"\nvoice_text = true\nvoice_count = 2\n')
    project.run().assert_outcomes(passed=2)


def test_a_project_that_makes_errors_of_warnings_needs_no_setting_for_us(project):
    project.write("pytest.ini", "[pytest]\nfilterwarnings = error\n")
    project.run("--agent=desk:Good", "--voice-text").assert_outcomes(passed=1)
