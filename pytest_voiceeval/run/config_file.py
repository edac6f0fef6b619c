"""`config.json`: the settings that a run's folder keeps, without their secrets."""

from __future__ import annotations

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.record.model import FORMAT_VERSION
from pytest_voiceeval.record.store import read_json, to_json
from pytest_voiceeval.secret_places import hide_settings, is_variable_name
from pytest_voiceeval.secrets import HIDDEN, hide_in_message


def run_config(settings: Settings) -> dict[str, Any]:
    """Of the profiles, only those in use are kept, and without what may hold a key."""
    private = {"headers", "parameters", "start", "auth_token", "backend", "backend_headers", "password", "place_call"}
    config = settings.model_dump(mode="json", exclude={"root", "agents", "callers", "live"})
    for name in ("language", "attempt"):  # Runs of format 1 began without these, and compare equal by default.
        if config[name] == Settings.model_fields[name].default:
            del config[name]
    for role, profiles in (("agent", settings.agents), ("caller", settings.callers)):
        if profile := profiles.get(config[role]):
            config[f"{role}_profile"] = profile.model_dump(mode="json", exclude=private, exclude_defaults=True)
    return without_secrets({"format_version": FORMAT_VERSION, "version": version("pytest-voiceeval"), **config})


def without_secrets(config: dict[str, Any]) -> dict[str, Any]:
    """A run's configuration with its secrets and `settings` hidden. One that holds them in full then compares equal."""
    config = dict(json.loads(to_json(config, hide=hide_in_message)))
    for table in (config.get("agent_profile"), config.get("caller_profile"), *config.get("judges", {}).values()):
        if table and "settings" in table:
            table["settings"] = hide_settings(table["settings"])
        if table and not is_variable_name(table.get("api_key_env", "")):  # An earlier release stored whatever it got.
            table["api_key_env"] = HIDDEN
    return config


def stored_config(run: Path) -> dict[str, Any]:
    if not (run / "config.json").is_file():
        raise InputError(run, None, "no run is here", "name a run's folder, which has a config.json")
    return without_secrets(read_json(run / "config.json"))
