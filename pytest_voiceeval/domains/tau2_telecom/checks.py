"""The caller's tools that only look at the phone. Every public function here is one."""

from __future__ import annotations

from pytest_voiceeval.domains.tau2_telecom import network
from pytest_voiceeval.domains.tau2_telecom.network import on_off
from pytest_voiceeval.tooldb.copy_on_write import State

_SIM_STATES = {
    "active": "The SIM card is active.",
    "missing": "The SIM card is missing: the phone detects none.",
    "locked_pin": "The SIM card is locked, and asks for a PIN.",
    "locked_puk": "The SIM card is locked, and asks for a PUK.",
}


def check_status_bar(db: State) -> str:
    """Look at the icons along the top of the screen: signal, network, data, Wi-Fi, VPN and battery."""
    device = db["device"]
    if device["airplane_mode"]:
        icons = ["airplane mode"]
    else:
        signal, technology = device["network_signal_strength"], device["network_technology_connected"]
        has_data = device["data_enabled"] and technology != "none"
        icons = ["no signal" if signal == "none" else f"{signal} signal"]
        icons += [technology] if technology != "none" else []
        icons += [f"data {on_off(has_data)}"]
        icons += ["data saver"] if has_data and device["data_saver_mode"] else []
    icons += ["Wi-Fi connected"] if device["wifi_enabled"] and device["wifi_connected"] else []
    icons += ["VPN connected"] if device["vpn_connected"] else []
    return f"The status bar shows: {', '.join(icons)}, battery {device['battery_level']}%."


def check_network_status(db: State) -> str:
    """Open the network settings: airplane mode, SIM, connection, signal, mobile data, roaming and Wi-Fi."""
    device = db["device"]
    return (
        f"Airplane mode is {on_off(device['airplane_mode'])}. SIM: {network.sim_status(db)}. "
        f"Connection: {device['network_connection_status']}. Signal: {device['network_signal_strength']}. "
        f"Network: {device['network_technology_connected']}. Mobile data is {on_off(device['data_enabled'])}. "
        f"Data roaming is {on_off(device['roaming_enabled'])}. {check_wifi_status(db)}"
    )


def check_sim_status(db: State) -> str:
    """See whether the SIM card is working, missing or locked."""
    return _SIM_STATES[network.sim_status(db)]


def check_network_mode_preference(db: State) -> str:
    """See which kinds of mobile network the phone is set to use."""
    return f"The preferred network mode is {db['device']['network_mode_preference']}."


def check_data_restriction_status(db: State) -> str:
    """See whether data saver is on."""
    return f"Data saver is {on_off(db['device']['data_saver_mode'])}."


def check_wifi_calling_status(db: State) -> str:
    """See whether Wi-Fi calling is on."""
    return f"Wi-Fi calling is {on_off(db['device']['wifi_calling_enabled'])}."


def run_speed_test(db: State) -> str:
    """Measure the speed of mobile data."""
    mbps, grade = network.speed(db)
    return f"The test failed: {grade}." if mbps is None else f"The test measured {mbps:.2f} Mbps, rated {grade}."


def can_send_mms(db: State) -> str:
    """Try to send a picture message (MMS)."""
    return f"The phone {'can' if network.mms_works(db) else 'cannot'} send a picture message (MMS)."


def check_apn_settings(db: State) -> str:
    """Open the access point (APN) settings: its name, and the MMSC address that picture messages use."""
    apn = db["device"]["active_apn_settings"]
    return f"The APN is named {apn['apn_name']}. Its MMSC URL is {apn['mmsc_url'] or 'not set'}."


def check_wifi_status(db: State) -> str:
    """See whether Wi-Fi is on, and which network it has joined."""
    device = db["device"]
    if not device["wifi_enabled"]:
        return "Wi-Fi is off."
    if not device["wifi_connected"]:
        return "Wi-Fi is on, and has joined no network."
    return f"Wi-Fi is on, and has joined {device['wifi_ssid']} with {device['wifi_signal_strength']} signal."


def check_vpn_status(db: State) -> str:
    """See whether a VPN is connected, and how well its server performs."""
    device = db["device"]
    if not device["vpn_connected"]:
        return "The VPN is on, and not connected." if device["vpn_enabled_setting"] else "The VPN is off."
    details = (f" {name.replace('_', ' ')}: {value}." for name, value in (device["vpn_details"] or {}).items())
    return f"The VPN is connected.{''.join(details)}"


def check_installed_apps(db: State) -> str:
    """List the apps on the phone."""
    return f"Installed apps: {', '.join(db['device']['app_statuses'])}."


def check_app_status(db: State, app_name: str) -> str:
    """Open an app's page in the settings.

    Args:
        app_name: As the list of installed apps has it.
    """
    return check_app_permissions(db, app_name)


def check_app_permissions(db: State, app_name: str) -> str:
    """See what an app is allowed to use.

    Args:
        app_name: As the list of installed apps has it.
    """
    app = db["device"]["app_statuses"].get(app_name)
    if app is None:
        return f"The phone has no app named {app_name!r}."
    granted = [permission for permission in network.PERMISSIONS if app["permissions"].get(permission)]
    return f"Permissions of {app_name}: {', '.join(granted) or 'none'}."


def check_payment_request(db: State) -> str:
    """See whether the carrier has asked you to pay a bill."""
    request = db["surroundings"]["payment_request"]
    if request is None:
        return "There is no request to pay."
    return f"The carrier asks for ${request['amount_due']:.2f}, for bill {request['bill_id']}."
