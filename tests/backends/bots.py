"""A bot that does one thing on a backend, and plain SQL beside it."""

from pathlib import Path

import sqlalchemy as sa

from pytest_voiceeval import Reply, TextAgent, register
from pytest_voiceeval.config import Profile
from tests.support.calls import call


def execute(url, *statements):
    """`{key}` is an integer key that the database counts. Returns the last statement's rows."""
    key = "INTEGER PRIMARY KEY" if url.startswith("sqlite") else "SERIAL PRIMARY KEY"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as db:
        for statement in statements:
            result = db.exec_driver_sql(statement.replace("{key}", key), execution_options={"no_parameters": True})
            rows = result.all() if result.returns_rows else None
        return rows


class Bot(TextAgent):
    def __init__(self, act, words="Thank you."):
        self.act, self.words = act, words

    async def respond(self, heard, phone):
        self.act(phone)
        return Reply(f"{self.words} Goodbye.", hang_up=True)


def runs(url, *statements):
    return lambda phone: execute(url, *statements)


def place(
    backend,
    act=lambda phone: None,
    seed=None,
    profile=None,
    scenario=None,
    root=Path(__file__).parent,
    words="Thank you.",
    **expect,
):
    name = f"bot{id(act)}"
    register("agent", name, lambda: Bot(act, words))
    agents = {"bot": Profile(use=name, backend=backend, **{"backend_wait": 0.02} | (profile or {}))}
    scenario = scenario or {"db": seed or {}, "caller": {"lines": ["Lend me a book."]}, "expect": expect}
    return call(scenario, "bot", text=True, agents=agents, root=root)


def problems(trial):
    return "\n".join(problem for failure in trial.verdict.failures for problem in failure.problems)
