"""From a profile's `backend` to a `Backend`."""

from __future__ import annotations

from pytest_voiceeval import registry
from pytest_voiceeval.backends.base import Backend
from pytest_voiceeval.config import Profile, Settings, expand_variables
from pytest_voiceeval.errors import SetupError, require
from pytest_voiceeval.secrets import hide_in_message


def open_backend(profile: Profile, settings: Settings) -> Backend | None:
    """Raises `SetupError`. `{worker}` and `{port}` must have been filled in."""
    if profile.backend is None:
        return None
    backend = _open(expand_variables(profile.backend).strip(), profile, settings)
    backend.wait, backend.ignore = profile.backend_wait, profile.backend_ignore
    return backend


def _open(target: str, profile: Profile, settings: Settings) -> Backend:
    if target.startswith(("http://", "https://")):
        from pytest_voiceeval.backends.http import HttpBackend

        headers = {name: expand_variables(value) for name, value in profile.backend_headers.items()}
        return HttpBackend(target, headers, settings.ca_file(profile))
    if "://" in target or target.startswith("file:"):
        require("sqlalchemy", "sql")
        from pytest_voiceeval.backends.sql.backend import SqlBackend

        return SqlBackend(target, settings.root, may_clear=profile.backend_may_clear)
    if registry.is_import_path(target):
        from pytest_voiceeval.backends.python import PythonBackend

        return PythonBackend(target)
    forms = "sqlite:///app_test.db, postgresql://HOST/app_test, an http:// URL or package.module:object"
    raise SetupError(hide_in_message(f"`backend` cannot be {target!r}: write {forms}"))
