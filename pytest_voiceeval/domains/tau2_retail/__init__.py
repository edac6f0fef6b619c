"""tau2-bench's retail: 16 tools that behave as the benchmark's do. `voiceeval import tau2` brings data and policy.

The tools do not enforce the policy: who is calling, and whether they agreed, is for the agent to find out.
"""

from __future__ import annotations

from pytest_voiceeval.domains import _tau2
from pytest_voiceeval.domains.tau2_retail import changes, lookups
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import Side

_OPTIONAL_IN_ORDER = (
    "cancel_reason",
    "exchange_items",
    "exchange_new_items",
    "exchange_payment_method_id",
    "exchange_price_difference",
    "return_items",
    "return_payment_method_id",
)


def _fill_defaults(seed: State, side: Side) -> State:
    if "orders" not in seed:
        return seed
    return seed | {"orders": {key: _tau2.with_nulls(row, *_OPTIONAL_IN_ORDER) for key, row in seed["orders"].items()}}


domain = Domain(
    "tau2_retail",
    prepare=_fill_defaults,
    compare={
        "unordered": ["orders.*.items", "orders.*.payment_history"],
        "spoken": ["orders.*.address", "users.*.address"],
        # An item's id says what it is. Its price and options depend on the order in which changes were listed.
        "ignore": ["orders.*.items[*].price", "orders.*.items[*].options"],
    },
)

domain.tool(authenticates=True)(lookups.find_user_id_by_name_zip)
domain.tool(authenticates=True)(lookups.find_user_id_by_email)
for _tool in (
    lookups.get_user_details,
    lookups.get_order_details,
    lookups.get_product_details,
    lookups.get_item_details,
    lookups.list_all_product_types,
    changes.cancel_pending_order,
    changes.modify_pending_order_address,
    changes.modify_pending_order_payment,
    changes.modify_pending_order_items,
    changes.modify_user_address,
    changes.exchange_delivered_order_items,
    changes.return_delivered_order_items,
    _tau2.calculate,
):
    domain.tool(_tool)
domain.tool(transfer=True)(_tau2.transfer_to_human_agents)
