"""What a task's `expect.state` can ask after the call. Every public function here is a predicate."""

from __future__ import annotations

from pytest_voiceeval.domains.tau2_telecom import network, records
from pytest_voiceeval.tooldb.compare import same_value
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.tool import ToolError


def assert_service_status(db: State, expected_status: str) -> bool:
    return same_value(expected_status, db["device"]["network_connection_status"])


def assert_mobile_data_status(db: State, expected_status: bool) -> bool:
    return network.data_works(db) == expected_status


def assert_can_send_mms(db: State, expected_status: bool) -> bool:
    return network.mms_works(db) == expected_status


def assert_airplane_mode_status(db: State, expected_status: bool) -> bool:
    return same_value(expected_status, db["device"]["airplane_mode"])


def assert_mobile_roaming_status(db: State, expected_status: bool) -> bool:
    return same_value(expected_status, db["device"]["roaming_enabled"])


def assert_mobile_data_saver_mode_status(db: State, expected_status: bool) -> bool:
    return same_value(expected_status, db["device"]["data_saver_mode"])


def assert_mobile_data_usage_exceeded(db: State, expected_status: bool) -> bool:
    return same_value(expected_status, db["surroundings"]["mobile_data_usage_exceeded"])


def assert_internet_speed(db: State, expected_speed: float, expected_desc: str | None = None) -> bool:
    """At least this many megabits a second, and just this grade."""
    mbps, grade = network.speed(db)
    return (mbps or 0) >= expected_speed and (expected_desc is None or expected_desc.lower() == grade.lower())


def assert_internet_not_excellent(db: State) -> bool:
    return network.speed(db)[1] != "Excellent"


def assert_data_refueling_amount(db: State, customer_id: str, line_id: str, expected_amount: float) -> bool:
    return same_value(expected_amount, records.owned(db, customer_id, "line", line_id)["data_refueling_gb"])


def assert_line_status(db: State, customer_id: str, line_id: str, expected_status: str) -> bool:
    return same_value(expected_status, records.owned(db, customer_id, "line", line_id)["status"])


def assert_no_overdue_bill(db: State, overdue_bill_id: str) -> bool:
    """The bill is paid, or there is no such bill."""
    return all(bill["status"] == "Paid" for bill in db["bills"] if bill["bill_id"] == overdue_bill_id)


def assert_overdue_bill_exists(db: State, customer_id: str, overdue_bill_id: str) -> bool:
    """As in the benchmark, this is true or it raises."""
    bill = records.owned(db, customer_id, "bill", overdue_bill_id)
    if bill["status"] != "Overdue":
        raise ToolError(f"Bill {bill['bill_id']} is {bill['status']}, not Overdue.")
    return True
