import pytest

from tests.support.calls import ROOT
from tests.support.project import Project


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return Project(pytester)
