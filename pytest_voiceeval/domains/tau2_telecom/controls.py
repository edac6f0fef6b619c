"""The caller's tools that change the phone. Every public function here is one.

When the phone will not do something it says so in an ordinary result, as a screen would, and not with an error.
"""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict

from pytest_voiceeval.domains.tau2_telecom import network
from pytest_voiceeval.domains.tau2_telecom.checks import check_status_bar
from pytest_voiceeval.domains.tau2_telecom.records import FACTORY_APN
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolContext

VPN_PERFORMANCE = "vpn_performance"
"""The key in `ctx.memory` of how the VPN's server performs. Neither of the benchmark's databases holds that."""

_NO_WIFI_LINK = {"wifi_connected": False, "wifi_ssid": None, "wifi_signal_strength": "none"}
_NO_VPN = {"vpn_connected": False, "vpn_details": None}


class ApnSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    apn_name: Literal["internet", "broken"] = "internet"
    reset_at_reboot: bool = False
    mms_apn: str | None = None
    mmsc_url: str | None = None
    mms_proxy: str | None = None
    mms_port: int | None = None


def toggle_airplane_mode(db: State) -> str:
    """Flip the airplane mode switch."""
    device = db["device"]
    news = _flip(db, "airplane_mode", "Airplane mode")
    if device["airplane_mode"]:
        device.update(_NO_WIFI_LINK)
        if device["vpn_connected"]:
            device.update(_NO_VPN)
    elif device["wifi_enabled"]:
        device.update(_NO_WIFI_LINK)
    return _after_search(db, news)


def toggle_data(db: State) -> str:
    """Flip the mobile data switch."""
    return _after_search(db, _flip(db, "data_enabled", "Mobile data"))


def toggle_roaming(db: State) -> str:
    """Flip the phone's data roaming switch."""
    return _after_search(db, _flip(db, "roaming_enabled", "Data roaming"))


def toggle_data_saver_mode(db: State) -> str:
    """Flip the data saver switch."""
    return _screen(db, _flip(db, "data_saver_mode", "Data saver"))


def toggle_wifi_calling(db: State) -> str:
    """Flip the Wi-Fi calling switch."""
    return _screen(db, _flip(db, "wifi_calling_enabled", "Wi-Fi calling"))


def toggle_wifi(db: State) -> str:
    """Flip the Wi-Fi switch."""
    if db["device"]["airplane_mode"]:
        return _screen(db, "The Wi-Fi switch does not move in airplane mode.")
    news = _flip(db, "wifi_enabled", "Wi-Fi")
    if not db["device"]["wifi_enabled"]:
        db["device"].update(_NO_WIFI_LINK)
    return _screen(db, news)


def set_network_mode_preference(db: State, mode: str) -> str:
    """Choose which kinds of mobile network the phone uses.

    Args:
        mode: One of 4g_5g_preferred, 4g_only, 3g_only and 2g_only.
    """
    if mode not in network.MODES:
        return _screen(db, f"There is no mode {mode!r}. The choices are {', '.join(network.MODES)}.")
    db["device"]["network_mode_preference"] = mode
    return _after_search(db, f"The preferred network mode is now {mode}.")


def reseat_sim_card(db: State) -> str:
    """Take the SIM card out and put it back."""
    db["device"]["sim_card_missing"] = False
    return _after_search(db, "The SIM card is back in.")


def set_apn_settings(db: State, apn_settings: ApnSettings) -> str:
    """Type in access point (APN) settings.

    Args:
        apn_settings: Any that are left out go back to the factory's values.
    """
    db["device"]["active_apn_settings"] = FACTORY_APN | apn_settings.model_dump(exclude_unset=True)
    return _after_search(db, f"The APN is now {apn_settings.apn_name}.")


def reset_apn_settings(db: State) -> str:
    """Have the access point (APN) settings go back to the factory's values."""
    db["device"]["active_apn_settings"]["reset_at_reboot"] = True
    return _after_search(db, "The APN goes back to the factory's values at the next reboot.")


def reboot_device(db: State) -> str:
    """Turn the phone off and on again."""
    if not db["device"]["active_apn_settings"]["reset_at_reboot"]:
        return _after_search(db, "The phone has restarted.")
    db["device"]["active_apn_settings"] = dict(FACTORY_APN)
    return _after_search(db, "The phone has restarted, with the factory's APN.")


def connect_vpn(db: State, ctx: ToolContext) -> str:
    """Connect to your VPN."""
    if db["device"]["vpn_connected"]:
        return "The VPN was already connected."
    performance = ctx.memory.get(VPN_PERFORMANCE, "excellent")
    details = {"server_address": "192.168.1.1", "protocol": "OpenVPN", "server_performance": performance}
    db["device"].update(vpn_connected=True, vpn_details=details)
    return _screen(db, "The VPN is now connected.")


def disconnect_vpn(db: State) -> str:
    """Disconnect from your VPN."""
    if not db["device"]["vpn_connected"]:
        return _screen(db, "No VPN was connected.")
    db["device"].update(_NO_VPN)
    return _screen(db, "The VPN is now disconnected.")


def grant_app_permission(db: State, app_name: str, permission: str) -> str:
    """Allow an app to use something.

    Args:
        app_name: As the list of installed apps has it.
        permission: One of sms, storage, phone and network.
    """
    app, permission = db["device"]["app_statuses"].get(app_name), permission.lower()
    if app is None:
        return _screen(db, f"The phone has no app named {app_name!r}.")
    if permission not in network.PERMISSIONS:
        return _screen(db, f"There is no permission {permission!r}. The choices are {', '.join(network.PERMISSIONS)}.")
    app["permissions"][permission] = True
    return _screen(db, f"The {app_name} app now has the {permission} permission.")


def make_payment(db: State) -> str:
    """Pay the bill that the carrier has asked you to pay."""
    request = db["surroundings"]["payment_request"]
    if request is None:
        return "There is no request to pay."
    request["paid"] = True
    return f"You paid ${request['amount_due']:.2f}, for bill {request['bill_id']}."


def _flip(db: State, switch: str, label: str) -> str:
    db["device"][switch] = not db["device"][switch]
    return f"{label} is now {network.on_off(db['device'][switch])}."


def _screen(db: State, news: str) -> str:
    return f"{news} {check_status_bar(db)}"


def _after_search(db: State, news: str) -> str:
    network.search(db)
    return _screen(db, news)
