"""Finding customers, orders and products."""

from __future__ import annotations

import json

from pytest_voiceeval.domains._tau2 import find_row
from pytest_voiceeval.tooldb.copy_on_write import State, peek
from pytest_voiceeval.tooldb.tool import ToolError


def find_user_id_by_name_zip(db: State, first_name: str, last_name: str, zip: str) -> str:
    """Identify a customer by name and zip code, and get their user id. For callers who cannot give their email.

    Args:
        first_name: As on the account.
        last_name: As on the account.
        zip: The five digits of the account's address.
    """
    sought = (first_name.lower(), last_name.lower(), zip)
    for user_id, user in peek(db["users"]).items():
        if (user["name"]["first_name"].lower(), user["name"]["last_name"].lower(), user["address"]["zip"]) == sought:
            return user_id
    raise ToolError("No customer has that name and zip code.", "not_found")


def find_user_id_by_email(db: State, email: str) -> str:
    """Identify a customer by email address, and get their user id.

    Args:
        email: As on the account.
    """
    for user_id, user in peek(db["users"]).items():
        if user["email"].lower() == email.lower():
            return user_id
    raise ToolError("No customer has that email address.", "not_found")


def get_user_details(db: State, user_id: str) -> State:
    """Fetch a customer's profile: address, payment methods and order ids.

    Args:
        user_id: Two names and a number, such as lena_ortiz_1234.
    """
    return find_row(db["users"], user_id, "user")


def get_order_details(db: State, order_id: str) -> State:
    """Fetch an order: its status, items, address, tracking and payments.

    Args:
        order_id: #W and seven digits, such as #W1234567.
    """
    return find_row(db["orders"], order_id, "order")


def get_product_details(db: State, product_id: str) -> State:
    """Fetch a product with all its variants: each one's item id, options, price and whether it is in stock.

    Args:
        product_id: Ten digits. This is not an item id, which names one variant.
    """
    return find_row(db["products"], product_id, "product")


def get_item_details(db: State, item_id: str) -> State:
    """Fetch one variant of a product: its options, price and whether it is in stock.

    Args:
        item_id: Ten digits. This is not a product id.
    """
    variants = {key: item for product in peek(db["products"]).values() for key, item in product["variants"].items()}
    return find_row(variants, item_id, "item")


def list_all_product_types(db: State) -> str:
    """List every product that the shop sells, by name, with its product id."""
    products = peek(db["products"]).values()
    return json.dumps({product["name"]: product["product_id"] for product in products}, sort_keys=True)
