"""Convert the airline scenarios of ServiceNow's EVA (0.1.3 or 2.x) into scenario files.

    DIR/eva_airline/  1_1_2.yaml ...  policy.md  LICENSE
                      db/1_1_2.seed.json  db/1_1_2.expected.json ...

The policy, the goals and the expected states are EVA's own. The tools are those of our `airline` domain.
"""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_voiceeval.errors import InputError, display_path
from pytest_voiceeval.files import read_text, write_atomically
from pytest_voiceeval.importers import eva_script
from pytest_voiceeval.importers.eva_dataset import Case, Checkout, resolve_placeholders
from pytest_voiceeval.language.lexicon import checked_tag
from pytest_voiceeval.scenario.documents import dump_yaml
from pytest_voiceeval.scenario.model import Scenario

__all__ = ["add_arguments", "convert", "resolve_placeholders", "run"]

FOLDER = "eva_airline"
_SPEAKERS = {"user_utterance": "caller", "agent_utterance": "agent"}
#: In a few references the model that played the agent wrote out a tool call instead of making it.
_LEAKED_CALL = re.compile(r'\{\s*"')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--language", default="en", help="the language of names and first lines in 2.x (default: en)")


def run(args: argparse.Namespace) -> str:
    checkout = Checkout.find(args.path)
    written = convert(args.path, args.out, args.language)
    notes = [f"Wrote {len(written)} scenarios to {display_path(args.out / FOLDER)}."]
    if checkout.other_domains:
        notes.append(f"Left out {', '.join(checkout.other_domains)}: only the airline domain's tools are built in.")
    if args.language != "en":
        notes.append("The scripted caller and the baseline agent speak only English: use --voice-caller=llm.")
    if not checkout.licence:
        notes.append("Found no LICENSE in the checkout: put EVA's beside the scenarios before you share them.")
    return "\n".join(notes)


def convert(path: Path, out: Path, language: str = "en") -> list[Path]:
    """Write the scenarios of the checkout at `path` under `out`, and return their files. Bad input writes nothing."""
    checkout = Checkout.find(path)
    files = {"policy.md": checkout.policy()}
    if checkout.licence:
        files["LICENSE"] = read_text(checkout.licence)
    for case in checkout.cases(language):
        name = re.sub(r"[^a-z0-9]", "_", case.record.id.lower())
        if f"{name}.yaml" in files:
            raise InputError(checkout.dataset, None, f"two records have the id {case.record.id}", "rename one of them")
        try:
            scenario = scenario_data(case, name, language)
            Scenario.model_validate(scenario)
        except (LookupError, TypeError, AttributeError, ValidationError) as error:
            problem = f"record {case.record.id} and its database are not in EVA's airline format: {error!r}"
            raise InputError(checkout.dataset, None, problem, "use both from the same version of EVA") from error
        files[f"{name}.yaml"] = dump_yaml(scenario)
        files[scenario["db"]] = _json(case.seed)
        files[scenario["expect"]["db"]] = _json(case.record.ground_truth.expected_scenario_db)
    try:
        for name, content in files.items():
            write_atomically(out / FOLDER / name, content)
    except OSError as error:
        raise InputError(out, None, f"cannot write here: {error.strerror}", "give --out another folder") from error
    return [out / FOLDER / name for name in files if name.endswith(".yaml")]


def scenario_data(case: Case, name: str, language: str = "en") -> dict[str, Any]:
    """What the file of a case holds. Its paths are those that `convert` writes."""
    record = case.record
    parts = {
        "id": f"{FOLDER}__{name}",
        "description": record.expected_flow,
        "language": checked_tag(language) if language != "en" else None,
        "now": record.current_date_time,
        "domain": "airline",
        "policy": (record.agent_override and record.agent_override.instructions) or "policy.md",
        "tags": ["eva"],
        "db": f"db/{name}.seed.json",
        "caller": eva_script.caller(case),
        "reference": _reference(case, with_dialogue=language == "en"),
        "expect": {
            "db": f"db/{name}.expected.json",
            # Some references transfer a caller whose goal is to refuse that, so they cannot be the measure.
            "transfer": eva_script.asks_for_transfer(record.user_goal) or "either",
        },
        "source": {"benchmark": "eva", "id": record.id, "language": language},
    }
    return {key: value for key, value in parts.items() if value}


def _reference(case: Case, *, with_dialogue: bool) -> list[dict[str, Any]]:
    """The trace's steps. Its recorded responses are not all right, so the calls are run to see which of them fail."""
    trace = case.record.ground_truth.expected_trace
    if trace is None:
        return []
    seeded = {"domain": "airline", "now": case.record.current_date_time, "db": case.seed, "caller": {}}
    db = Scenario.model_validate(seeded).open_db()
    steps: list[dict[str, Any]] = []
    for event in trace.trace:
        if event.event_type == "tool_call":
            outcome = {} if db.call(event.tool_name, event.params).ok else {"fails": True}
            steps.append({"call": event.tool_name, "args": event.params, **outcome})
        elif with_dialogue and event.event_type in _SPEAKERS and not _LEAKED_CALL.search(event.utterance):
            speaker = _SPEAKERS[event.event_type]
            earlier = steps.pop()[speaker] if steps and speaker in steps[-1] else ""
            steps.append({speaker: " ".join(f"{earlier} {event.utterance}".split())})
    return steps


def _json(state: dict[str, Any]) -> str:
    return json.dumps(state, indent=1, ensure_ascii=False) + "\n"
