"""The private API of pytest and its plugins that is used once a scenario has been met. `_compat` has the rest."""

from __future__ import annotations

import copy
import logging
import types
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar
from xml.etree import ElementTree

import pytest
import pytest_asyncio
from _pytest._code.code import ExceptionChainRepr, ReprEntry, ReprFileLocation, ReprTraceback, TerminalRepr
from _pytest.junitxml import bin_xml_escape, xml_key
from _pytest.runner import runtestprotocol

# The parameter in which pytest-repeat numbers a test's repeats, from 0.
REPEAT_PARAMETER = "__pytest_repeat_step_number"
_Item = TypeVar("_Item")


class EmptyModule(pytest.Module):
    """A test module that is not imported from its file."""

    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.stem)


def run_unreported(item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    """Set a test up, run it and tear it down. Returns the reports without logging them."""
    return runtestprotocol(item, nextitem=nextitem, log=False)


def skip(reason: str) -> NoReturn:
    """Skip the test that is being set up, pointing at the test's file instead of ours."""
    raise pytest.skip.Exception(reason, _use_item_location=True)


def mark_async_fixture(function: Callable[..., Any]) -> None:
    """Have pytest-asyncio run a plain async fixture. This marks the function in place."""
    pytest_asyncio.fixture(function, loop_scope=getattr(function, "_loop_scope", None))


def replace_fixture_value(fixturedef: pytest.FixtureDef[object], value: object) -> None:
    """Have a fixture that raised give a value instead."""
    assert fixturedef.cached_result
    fixturedef.cached_result = (value, fixturedef.cached_result[1], None)


def plain_failure(text: str, path: str, line: int) -> ExceptionChainRepr:
    """A failure's text with no traceback, pointing at a line of a file, in a form that crosses xdist."""
    entry = ReprEntry(lines=text.split("\n"), reprfuncargs=None, reprlocals=None, reprfileloc=None, style="value")
    traceback = ReprTraceback(reprentries=[entry], extraline=None, style="value")
    return ExceptionChainRepr([(traceback, ReprFileLocation(path=path, lineno=line, message=text), None)])


def replace_texts(value: Any, replace: Callable[[str], str]) -> Any:
    """A part of a report with each of its texts replaced. A traceback is changed in place, and keeps its form."""
    if isinstance(value, str):
        return replace(value)
    if type(value) in (list, tuple):
        return type(value)(replace_texts(item, replace) for item in value)
    if type(value) is dict:
        return {key: replace_texts(item, replace) for key, item in value.items()}
    if isinstance(value, TerminalRepr):
        vars(value).update(replace_texts(vars(value), replace))
    return value


def log_handlers(config: pytest.Config) -> list[logging.Handler]:
    """The handlers behind `--log-file` and the live log."""
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    return [plugin.log_file_handler, plugin.log_cli_handler] if plugin else []


def add_suite_property(config: pytest.Config, name: str, value: object) -> None:
    """Add a property to the JUnit suite, which `record_testsuite_property` does not do under xdist."""
    if xml := config.stash.get(xml_key, None):
        xml.add_global_property(name, value)


def junit_output(config: pytest.Config, report: pytest.TestReport) -> Callable[[str], None] | None:
    """A way to add lines to a testcase's `system-out` once it is finished, whatever `junit_logging` says."""
    xml = config.stash.get(xml_key, None)
    if xml is None:
        return None
    reporter = xml.node_reporter(report)

    def add(lines: str) -> None:
        case = reporter.to_xml()
        output = case.find("system-out")  # GitLab reads no second one.
        if output is None:
            output = ElementTree.SubElement(case, "system-out")
        output.text = "\n".join(filter(None, [output.text, bin_xml_escape(lines)]))

    return add


def remember_failure(config: pytest.Config, report: pytest.TestReport, *, failed: bool) -> None:
    """Say whether `--lf` is to run a test again, whatever its report's outcome."""
    if last_failed := config.pluginmanager.get_plugin("lfplugin"):
        shown = copy.copy(report)
        shown.outcome = "failed" if failed else "skipped"
        last_failed.pytest_runtest_logreport(shown)


def report_failed_test(session: pytest.Session, name: str, message: str) -> None:
    """Report a failed test that was never collected. The exit status, the terminal and JUnit all follow from it."""
    node, location = f"voiceeval::{name}", ("voiceeval", None, f"voiceeval {name}")
    setup = pytest.TestReport(node, location, {}, "passed", None, "setup")
    call = pytest.TestReport(node, location, {}, "failed", message, "call")
    teardown = pytest.TestReport(node, location, {}, "passed", None, "teardown")
    session.testscollected += 1
    hook = session.config.hook
    hook.pytest_runtest_logstart(nodeid=node, location=location)
    for report in (setup, call, teardown):
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=node, location=location)
    remember_failure(session.config, call, failed=False)


def hand_out_tests_singly(config: pytest.Config) -> None:
    """Have xdist send a worker one test at a time, unless the user chose a chunk size."""
    xdist = config.pluginmanager.get_plugin("dsession")
    if xdist and config.getoption("maxschedchunk") is None:
        xdist.sched.maxschedchunk = 1


def reorder(config: pytest.Config, nodes: list[str], running: str) -> None:
    """From the controller: run these tests in this order, as far as they have not been handed out.

    Only xdist's default scheduler, and a run without xdist, can be reordered.
    """
    ranks = {node: rank for rank, node in enumerate(nodes)}
    if xdist := config.pluginmanager.get_plugin("dsession"):
        names, pending = getattr(xdist.sched, "collection", None) or [], getattr(xdist.sched, "pending", [])
        sort_among(pending, lambda index: names[index] in ranks, lambda index: ranks[names[index]])
    elif session := config.pluginmanager.get_plugin("session"):
        # The test after the running one has been promised to its fixtures.
        first = next(index for index, item in enumerate(session.items) if item.nodeid == running) + 2
        later = session.items[first:]
        sort_among(later, lambda item: item.nodeid in ranks, lambda item: ranks[item.nodeid])
        session.items[first:] = later


def sort_among(items: list[_Item], moves: Callable[[_Item], bool], rank: Callable[[_Item], int]) -> None:
    """Sort some of a list's items among the places that they have."""
    places = [index for index, item in enumerate(items) if moves(item)]
    for index, item in zip(places, sorted((items[index] for index in places), key=rank), strict=True):
        items[index] = item


def stop_run(config: pytest.Config, reason: str) -> None:
    """From the controller: start no more tests, with xdist or without."""
    for name in ("session", "dsession"):
        if session := config.pluginmanager.get_plugin(name):
            session.shouldstop = reason
