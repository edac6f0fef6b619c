"""Cancelling, changing, exchanging and returning orders. Amounts are rounded just where the benchmark rounds them."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from pytest_voiceeval.domains._tau2 import find_row, true_id
from pytest_voiceeval.domains.tau2_retail.lookups import get_order_details, get_product_details, get_user_details
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolError

_ANY_PENDING = ("pending", "pending (item modified)")


def cancel_pending_order(db: State, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]) -> State:
    """Cancel an order that is still pending. A gift card is refunded at once, any other method in 5 to 7 working days.

    Tell the caller what will happen and get their yes first.

    Args:
        order_id: Such as #W1234567.
        reason: Why the caller cancels.
    """
    order = _order(db, order_id, "pending")
    for entry in list(order["payment_history"]):
        _settle(order, "refund", entry["amount"], _method(db, order, entry["payment_method_id"]))
    order.update(status="cancelled", cancel_reason=reason)
    return order


def modify_pending_order_address(
    db: State, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> State:
    """Send a pending order to another address. Read the address back and get the caller's yes first.

    Args:
        order_id: Such as #W1234567.
        address1: The number and street.
        address2: The suite or apartment, or an empty text.
        city: The city's name.
        state: Its two-letter code, such as OR.
        country: Such as USA.
        zip: Five digits.
    """
    order = _order(db, order_id, *_ANY_PENDING)
    order["address"] = _address(address1, address2, city, state, country, zip)
    return order


def modify_user_address(
    db: State, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> State:
    """Change a customer's default address; their orders keep theirs. Read it back and get the caller's yes first.

    Args:
        user_id: The customer.
        address1: The number and street.
        address2: The suite or apartment, or an empty text.
        city: The city's name.
        state: Its two-letter code, such as OR.
        country: Such as USA.
        zip: Five digits.
    """
    user = get_user_details(db, user_id)
    user["address"] = _address(address1, address2, city, state, country, zip)
    return user


def modify_pending_order_payment(db: State, order_id: str, payment_method_id: str) -> State:
    """Pay for a pending order with another method, and refund the first. Get the caller's yes first.

    Args:
        order_id: Such as #W1234567.
        payment_method_id: The id of the customer's method that is to pay instead.
    """
    order = _order(db, order_id, *_ANY_PENDING)
    method = _method(db, order, payment_method_id)
    if [entry["transaction_type"] for entry in order["payment_history"]] != ["payment"]:
        raise ToolError("The method can be changed only while the order has a single payment.")
    (paid,) = order["payment_history"]
    if paid["payment_method_id"] == method["id"]:
        raise ToolError("The order is already paid with that method.")
    _check_balance(method, paid["amount"])
    _settle(order, "payment", paid["amount"], method)
    _settle(order, "refund", paid["amount"], _method(db, order, paid["payment_method_id"]))
    return order


def modify_pending_order_items(
    db: State, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> State:
    """Swap items of a pending order for other variants of the same products.

    It works once for an order, so gather every change, tell the caller, and get their yes first.

    Args:
        order_id: Such as #W1234567.
        item_ids: The items to take out. Repeat an id to swap two of a kind.
        new_item_ids: The item that replaces each, in the same order.
        payment_method_id: The id of the customer's method that pays the difference, or takes the refund.
    """
    order = _order(db, order_id, "pending")
    swaps, difference = _swaps(db, order, item_ids, new_item_ids)
    if any(old == variant["item_id"] for old, variant in swaps):
        raise ToolError("Each new item must differ from the one that it replaces.")
    method = _method(db, order, payment_method_id)
    _check_balance(method, difference)
    _settle(order, "payment" if difference > 0 else "refund", abs(difference), method)
    for old, variant in swaps:
        # The benchmark gives every changed item the last variant's price and options, and its gold states hold that.
        last = swaps[-1][1]
        _item(order, old).update(item_id=variant["item_id"], price=last["price"], options=last["options"])
    order["status"] = "pending (item modified)"
    return order


def exchange_delivered_order_items(
    db: State, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> State:
    """Exchange items of a delivered order for variants of the same products.

    An order can have one exchange or one return, so gather every item, tell the caller, and get their yes first.

    Args:
        order_id: Such as #W1234567.
        item_ids: The items to send back. Repeat an id to exchange two of a kind.
        new_item_ids: The item that replaces each, in the same order.
        payment_method_id: The id of the customer's method that pays the difference, or takes the refund.
    """
    order = _order(db, order_id, "delivered")
    swaps, difference = _swaps(db, order, item_ids, new_item_ids)
    difference = round(difference, 2)
    method = _method(db, order, payment_method_id)
    _check_balance(method, difference)
    order.update(
        status="exchange requested",
        exchange_items=sorted(old for old, _ in swaps),
        exchange_new_items=sorted(variant["item_id"] for _, variant in swaps),
        exchange_payment_method_id=method["id"],
        exchange_price_difference=difference,
    )
    return order


def return_delivered_order_items(db: State, order_id: str, item_ids: list[str], payment_method_id: str) -> State:
    """Start a return of items of a delivered order. The customer is emailed how to send them back.

    An order can have one exchange or one return, so gather every item, tell the caller, and get their yes first.

    Args:
        order_id: Such as #W1234567.
        item_ids: The items to send back. Repeat an id to return two of a kind.
        payment_method_id: Where the refund goes: the method that paid for the order, or a gift card of the customer's.
    """
    order = _order(db, order_id, "delivered")
    method = _method(db, order, payment_method_id)
    if method["source"] != "gift_card" and method["id"] != order["payment_history"][0]["payment_method_id"]:
        raise ToolError("A refund can go only to the method that paid for the order, or to a gift card.")
    returned = sorted(_ordered_ids(order, item_ids))
    order.update(status="return requested", return_items=returned, return_payment_method_id=method["id"])
    return order


def _order(db: State, order_id: str, *statuses: str) -> State:
    order = get_order_details(db, order_id)
    if order["status"] not in statuses:
        raise ToolError(f"That needs an order that is {statuses[0]!r}, and {order['order_id']} is {order['status']!r}.")
    return order


def _address(address1: str, address2: str, city: str, state: str, country: str, zip: str) -> dict[str, str]:
    return {"address1": address1, "address2": address2, "city": city, "country": country, "state": state, "zip": zip}


def _method(db: State, order: State, payment_method_id: str) -> State:
    return find_row(get_user_details(db, order["user_id"])["payment_methods"], payment_method_id, "payment method")


def _check_balance(method: State, amount: float) -> None:
    if method["source"] == "gift_card" and method["balance"] < amount:
        raise ToolError(f"{method['id']} holds {method['balance']:.2f}, which does not cover {amount:.2f}.")


def _settle(order: State, kind: Literal["payment", "refund"], amount: float, method: State) -> None:
    order["payment_history"].append({"transaction_type": kind, "amount": amount, "payment_method_id": method["id"]})
    if method["source"] == "gift_card":
        method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)


def _item(order: State, item_id: str) -> State:
    items: list[State] = order["items"]
    return next(item for item in items if item["item_id"] == item_id)


def _ordered_ids(order: State, item_ids: list[str]) -> list[str]:
    """The ids in their true form, if the order holds that many of each."""
    held = Counter(item["item_id"] for item in order["items"])
    ids = [true_id(item_id, held) for item_id in item_ids]
    for item_id in Counter(ids) - held:
        raise ToolError(f"The order has {held[item_id]} of item {item_id!r}, not {ids.count(item_id)}.", "not_found")
    return ids


def _swaps(db: State, order: State, item_ids: list[str], new_ids: list[str]) -> tuple[list[tuple[str, State]], float]:
    """Each old id with the variant that replaces it, and how much more the variants cost."""
    old_ids = _ordered_ids(order, item_ids)
    if len(old_ids) != len(new_ids):
        raise ToolError("Give one new item for each old one.", "invalid_parameter")
    swaps, difference = [], 0.0
    for old, new in zip(old_ids, new_ids, strict=True):
        item = _item(order, old)
        variant = find_row(get_product_details(db, item["product_id"])["variants"], new, f"{item['name']} variant")
        if not variant["available"]:
            raise ToolError(f"Item {variant['item_id']} is out of stock.")
        swaps.append((old, variant))
        difference += variant["price"] - item["price"]
    return swaps, difference
