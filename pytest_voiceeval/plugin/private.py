"""All that the plugin takes from pytest's private API, in one place."""

from __future__ import annotations

import pytest
from _pytest._code.code import ExceptionChainRepr, ReprEntry, ReprFileLocation, ReprTraceback
from _pytest.junitxml import xml_key
from _pytest.runner import runtestprotocol as runtestprotocol


def plain_failure(text: str, path: str, line: int) -> ExceptionChainRepr:
    """A failure's text with no traceback, pointing at a line of a file, in a form that crosses xdist."""
    entry = ReprEntry(text.split("\n"), None, None, None, "value")
    return ExceptionChainRepr([(ReprTraceback([entry], None, "value"), ReprFileLocation(path, line, text), None)])


def add_suite_property(config: pytest.Config, name: str, value: object) -> None:
    """`record_testsuite_property` does nothing under xdist. This works until the XML is written at session finish."""
    if xml := config.stash.get(xml_key, None):
        xml.add_global_property(name, value)


def remember_failure(config: pytest.Config, report: pytest.TestReport, *, failed: bool) -> None:
    """Say whether `--lf` is to run a test again, whatever its report's outcome."""
    if cache := config.pluginmanager.get_plugin("lfplugin"):
        key = getattr(report, "id", report.nodeid)  # Older releases key it by the plain node id.
        if failed:
            cache.lastfailed[key] = True
        else:
            cache.lastfailed.pop(key, None)
