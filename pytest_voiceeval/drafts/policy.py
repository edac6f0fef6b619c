"""Having a language model write one scenario for each rule of a domain's policy."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from pytest_voiceeval.config import Settings
from pytest_voiceeval.drafts.call import Data
from pytest_voiceeval.drafts.scenario import Setting
from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.files import data_or_text
from pytest_voiceeval.providers.llm import Chat
from pytest_voiceeval.scenario.documents import Document
from pytest_voiceeval.scenario.load import scenario_from
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.trial.check import prove

_TRIES = 3
_MAX_SEED = 12_000
# A model names no file, and no code to import.
_MODELS_KEYS = ("now", "caller", "reference", "expect")
_ASK_FOR_RULES = "List each rule of this policy that a phone call could show the agent to keep or to break."
_ASK_FOR_SCENARIO = """\
Write a test call in which a careless agent would break this rule: {rule}

Give a JSON object with these keys.
- caller: {{goal, opening, knows: {{fact: value}}}}. Its facts must be those of the database.
- reference: the whole call as a good agent holds it, as steps. A step is {{"agent": words}}, {{"caller": words}} or
  {{"call": tool, "args": {{...}}}}. The database must end as these calls leave it.
- expect: any of `says` and `never_says` (lists of values), `never` (tools that must not be tried), and `calls`
  (such as {{"call": tool, "consent": "after"}}). An agent that breaks the rule, or only chats, must fail.
- db: only if the call needs rows that the database lacks: those rows, by table.
- now: only if the date matters, as YYYY-MM-DD HH:MM."""


class PolicyRule(BaseModel):
    name: str = Field(description="A few words with hyphens, for a file's name.")
    rule: str


class PolicyRules(BaseModel):
    rules: list[PolicyRule]


class Written(BaseModel):
    scenario: str = Field(description="The JSON object, as text.")


async def from_policy(
    setting: Setting, model: str, out: Path, project: Settings
) -> AsyncIterator[tuple[PolicyRule, Data | None, list[str]]]:
    """Each rule with its scenario or, if none that the model wrote passed the check, with what was wrong."""
    domain = Scenario.model_validate(setting.keys | {"caller": {}}).load_domain()
    if not domain.policy.strip():
        raise SetupError(f"the domain {domain.name} has no policy to write scenarios from")
    db = Scenario.model_validate(setting.keys | {"caller": {}, "db": setting.seed}).open_db()
    facts = {"policy": domain.policy, "tools": db.tools(), "database": json.dumps(setting.seed)[:_MAX_SEED]}
    db.close()
    start = [{"role": "system", "content": f"You write tests for a phone agent.\n\n{json.dumps(facts)}"}]
    async with aclosing(Chat(model)) as chat:
        await chat.preflight()
        listed = await chat.complete([*start, {"role": "user", "content": _ASK_FOR_RULES}], schema=PolicyRules)
        for rule in PolicyRules.model_validate_json(listed.text).rules:
            history = [*start, {"role": "user", "content": _ASK_FOR_SCENARIO.format(rule=rule.rule)}]
            data, wrong = None, list[str]()
            for _ in range(_TRIES):
                reply = await chat.complete(history, schema=Written)
                try:
                    written = data_or_text(Written.model_validate_json(reply.text).scenario)
                    data = _complete(written, rule, setting, model)
                    wrong = await _problems(data, out / "draft.yaml", project)
                except ValueError as error:
                    wrong = [str(error)]
                if not wrong:
                    break
                history += [reply.message, {"role": "user", "content": f"Mend it. The check found: {'; '.join(wrong)}"}]
            yield rule, None if wrong else data, wrong


async def _problems(data: Data, path: Path, project: Settings) -> list[str]:
    """What `voiceeval check --strict` would find wrong with a scenario at this path."""
    try:
        found = await prove(scenario_from(Document(path, json.loads(json.dumps(data, default=str)))), project)
    except InputError as error:
        return [f"{error.problem} ({error.fix})"]
    return [f"{error.problem} ({error.fix})" for error in (*found.errors, *found.warnings)]


def _complete(written: Any, rule: PolicyRule, setting: Setting, model: str) -> Data:
    if not isinstance(written, dict) or not isinstance(written.get("expect", {}), dict):
        raise ValueError("give a JSON object, with an object as its `expect`")
    if '"audio"' in json.dumps(written) or isinstance(written.get("expect", {}).get("db"), str):
        raise ValueError("name no file")
    seeds = [seed for seed in (setting.seed, written.get("db")) if seed and isinstance(seed, dict)]
    about = {"description": f"{rule.rule} Model-written, by {model}.", "tags": ["model-written"]}
    return (
        about | setting.keys | ({"db": seeds} if seeds else {}) | {k: written[k] for k in _MODELS_KEYS if k in written}
    )
