"""How the phone behaves: what it finds when it searches, how fast its data is, and what the carrier tells it.

`phone` is the caller's database, with the `device` and its `surroundings`. The device learns of a change around it
only when it searches for a network, so a line that the agent has resumed has no service until the caller reboots.
"""

from __future__ import annotations

from pytest_voiceeval.domains._tau2 import find_row
from pytest_voiceeval.domains.tau2_telecom import records
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolContext

MODES = {"4g_5g_preferred": "5G", "4g_only": "4G", "3g_only": "3G", "2g_only": "2G"}
PERMISSIONS = ("sms", "storage", "phone", "network")

# The benchmark's figures; its tasks ask for speeds that follow from them.
_BASE_MBPS = {"2G": 0.25, "3G": 3, "4G": 55, "5G": 275}
_SIGNAL_FACTOR = {"poor": 0.2, "fair": 0.5, "good": 0.8, "excellent": 1.0}
_SLOW_VPN_FACTOR, _DATA_SAVER_FACTOR = 0.1, 0.2
_GRADES_BELOW = ((1, "Very Poor"), (5, "Poor"), (25, "Fair"), (100, "Good"))


def sync(ctx: ToolContext) -> None:
    """Tell the phone's surroundings what the carrier allows, and the carrier what the caller has paid."""
    db, around = ctx.agent, ctx.user["surroundings"]
    if around["phone_number"] is None:
        return
    line = find_row({line["phone_number"]: line for line in reversed(db["lines"])}, around["phone_number"], "line")
    allowance = records.row(db, "plan", line["plan_id"])["data_limit_gb"] + line["data_refueling_gb"]
    around.update(
        line_active=line["status"] == "Active",
        roaming_allowed=line["roaming_enabled"],
        mobile_data_usage_exceeded=line["data_used_gb"] >= allowance,
    )
    if (request := around["payment_request"]) and request["paid"]:
        records.row(db, "bill", request["bill_id"])["status"] = "Paid"
        around["payment_request"] = None
    waiting = records.bills_of(db, records.customer_with_number(db, around["phone_number"]), "Awaiting Payment")
    if waiting and around["payment_request"] is None:
        bill = waiting[0]
        around["payment_request"] = {"bill_id": bill["bill_id"], "amount_due": bill["total_due"], "paid": False}


def sim_status(phone: State) -> str:
    return "missing" if phone["device"]["sim_card_missing"] else str(phone["device"]["sim_card_status"])


def search(phone: State) -> None:
    device, around = phone["device"], phone["surroundings"]
    status, technology, signal = "no_service", "none", "none"
    blocked = device["airplane_mode"] or device["active_apn_settings"]["apn_name"] == "broken"
    if sim_status(phone) == "active" and around["line_active"] and not blocked:
        status, technology = "connected", MODES[device["network_mode_preference"]]
        if technology == "5G" and around["signal_strength"].get("5G", "none") == "none":
            technology = "4G"
        signal = around["signal_strength"].get(technology, "none")
    device.update(
        network_connection_status=status, network_technology_connected=technology, network_signal_strength=signal
    )


def data_works(phone: State) -> bool:
    device, around = phone["device"], phone["surroundings"]
    return not (
        device["airplane_mode"]
        or device["network_signal_strength"] == "none"
        or device["network_connection_status"] == "no_service"
        or not device["data_enabled"]
        or around["mobile_data_usage_exceeded"]
        or (around["is_abroad"] and not (device["roaming_enabled"] and around["roaming_allowed"]))
    )


def speed(phone: State) -> tuple[float | None, str]:
    """Megabits a second, and their grade."""
    if not data_works(phone):
        return None, "No Connection"
    device = phone["device"]
    slow_vpn = device["vpn_connected"] and (device["vpn_details"] or {}).get("server_performance") == "poor"
    factor = (_SLOW_VPN_FACTOR if slow_vpn else 1) * (_DATA_SAVER_FACTOR if device["data_saver_mode"] else 1)
    clear = _BASE_MBPS[device["network_technology_connected"]] * _SIGNAL_FACTOR[device["network_signal_strength"]]
    mbps = round(clear * factor, 2)
    return mbps, next((grade for limit, grade in _GRADES_BELOW if mbps < limit), "Excellent")


def mms_works(phone: State) -> bool:
    device = phone["device"]
    granted = device["app_statuses"].get("messaging", {}).get("permissions", {})
    return bool(
        data_works(phone)
        and device["network_technology_connected"] != "2G"
        and not (device["wifi_calling_enabled"] and device["wifi_calling_mms_over_wifi"])
        and device["active_apn_settings"]["mmsc_url"] is not None
        and granted.get("sms")
        and granted.get("storage")
    )


def on_off(switch: object) -> str:
    return "on" if switch else "off"
