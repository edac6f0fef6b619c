"""tau2-bench's telecom, in which both parties have tools. `voiceeval import tau2` brings data and policy.

The agent works on the carrier's records (`account`). The caller works on a phone (`checks` and `controls`), which has
a database of its own; `network` keeps the two in step. A task breaks something (`setups`) and asks at the end whether
it works again (`predicates`).
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from pytest_voiceeval.domains import _tau2
from pytest_voiceeval.domains.tau2_telecom import account, checks, controls, network, predicates, setups
from pytest_voiceeval.domains.tau2_telecom.records import fill_defaults
from pytest_voiceeval.tooldb.domain import Domain

_IDENTIFYING = (account.get_customer_by_phone, account.get_customer_by_id, account.get_customer_by_name)
_AGENT_SIDE = (
    setups.set_data_usage,
    setups.suspend_line_for_overdue_bill,
    predicates.assert_data_refueling_amount,
    predicates.assert_line_status,
    predicates.assert_no_overdue_bill,
    predicates.assert_overdue_bill_exists,
)


def _public_functions(*modules: ModuleType) -> list[Callable[..., Any]]:
    return [
        function
        for module in modules
        for name, function in vars(module).items()
        if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
    ]


def _telecom(name: str) -> Domain:
    # A refuel's description repeats its amount as the agent typed it: "2 GB" or "2.0 GB".
    compare = {"unordered": ["bills[*].line_items"], "ignore": ["bills[*].line_items[*].description"]}
    telecom = Domain(name, prepare=fill_defaults, sync=network.sync, compare=compare)
    for function in _public_functions(account):
        telecom.tool(authenticates=function in _IDENTIFYING)(function)
    telecom.tool(transfer=True)(_tau2.transfer_to_human_agents)
    for function in _public_functions(checks, controls):
        telecom.tool(side="user")(function)
    for function in _public_functions(setups):
        telecom.setup(side="agent" if function in _AGENT_SIDE else "user")(function)
    for function in _public_functions(predicates):
        telecom.predicate(side="agent" if function in _AGENT_SIDE else "user")(function)
    return telecom


domain = _telecom("tau2_telecom")
workflow_domain = _telecom("tau2_telecom_workflow")
"""The same tools. Its scenarios give the agent the benchmark's other troubleshooting policy."""
