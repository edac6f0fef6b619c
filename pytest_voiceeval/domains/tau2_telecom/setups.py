"""What a task's `setup` can do before the call. Every public function here is a set-up function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from pytest_voiceeval.domains.tau2_telecom import account, controls, network, records
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolContext, ToolError

_LAST_MONTH = "2025-01"


def set_user_info(db: State, name: str, phone_number: str) -> None:
    db["surroundings"].update(name=name, phone_number=phone_number)


def set_user_location(db: State, abroad: bool) -> None:
    db["surroundings"]["is_abroad"] = abroad


def simulate_network_search(db: State) -> None:
    network.search(db)


def turn_airplane_mode_on(db: State) -> None:
    _switch(db, controls.toggle_airplane_mode, "airplane_mode", on=True)


def turn_airplane_mode_off(db: State) -> None:
    _switch(db, controls.toggle_airplane_mode, "airplane_mode", on=False)


def turn_roaming_on(db: State) -> None:
    _switch(db, controls.toggle_roaming, "roaming_enabled", on=True)


def turn_roaming_off(db: State) -> None:
    _switch(db, controls.toggle_roaming, "roaming_enabled", on=False)


def turn_data_saver_mode_on(db: State) -> None:
    _switch(db, controls.toggle_data_saver_mode, "data_saver_mode", on=True)


def turn_data_saver_mode_off(db: State) -> None:
    _switch(db, controls.toggle_data_saver_mode, "data_saver_mode", on=False)


def turn_data_on(db: State) -> None:
    """Unlike the other switches, this does not make the phone search."""
    db["device"]["data_enabled"] = True


def turn_data_off(db: State) -> None:
    _switch(db, controls.toggle_data, "data_enabled", on=False)


def unseat_sim_card(db: State) -> None:
    db["device"]["sim_card_missing"] = True
    network.search(db)


def lock_sim_card(db: State, mode: Literal["pin", "puk"]) -> None:
    db["device"]["sim_card_status"] = f"locked_{mode}"
    network.search(db)


def break_apn_settings(db: State) -> None:
    db["device"]["active_apn_settings"]["apn_name"] = "broken"
    network.search(db)


def break_apn_mms_setting(db: State) -> None:
    db["device"]["active_apn_settings"]["mmsc_url"] = None


def set_wifi_calling(db: State, enabled: bool, mms_over_wifi: bool | None = None) -> None:
    db["device"]["wifi_calling_enabled"] = enabled
    if mms_over_wifi is not None:
        db["device"]["wifi_calling_mms_over_wifi"] = mms_over_wifi


def remove_app_permission(db: State, app_name: str, permission: str) -> None:
    app = db["device"]["app_statuses"].get(app_name)
    if app and permission.lower() in network.PERMISSIONS:
        app["permissions"][permission.lower()] = False


def break_vpn(db: State, ctx: ToolContext) -> None:
    """Connect to a slow server. It is as slow if the caller connects again, for the rest of this trial only."""
    ctx.memory[controls.VPN_PERFORMANCE] = "poor"
    controls.disconnect_vpn(db)
    controls.connect_vpn(db, ctx)


def set_data_usage(db: State, customer_id: str, line_id: str, data_used_gb: float) -> None:
    records.owned(db, customer_id, "line", line_id)["data_used_gb"] = data_used_gb


def suspend_line_for_overdue_bill(
    db: State, customer_id: str, line_id: str, new_bill_id: str, contract_ended: bool
) -> None:
    customer = records.row(db, "customer", customer_id)
    if records.bills_of(db, customer, "Overdue"):
        raise ToolError("The customer already has an overdue bill.")
    line = account.suspend_line(db, customer_id, line_id, "overdue bill")["line"]
    bill = records.add_bill(db, customer, new_bill_id, _LAST_MONTH, "Overdue")
    price = records.row(db, "plan", line["plan_id"])["price_per_month"]
    records.add_charge(bill, f"Charge for line {line['line_id']}", price)
    if contract_ended:
        line["contract_end_date"] = bill["period_end"]


def _switch(db: State, toggle: Callable[[State], str], switch: str, *, on: bool) -> None:
    """Toggle at least once, so that all that comes with toggling happens even if the switch was right."""
    toggle(db)
    if db["device"][switch] != on:
        toggle(db)
