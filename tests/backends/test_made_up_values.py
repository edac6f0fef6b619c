"""Ids and times that a bot makes up are let through, in `expect.db` and in pins, and chosen values are not."""

import json
import secrets
import time
import uuid
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from email.utils import format_datetime
from itertools import count

import pytest

from pytest_voiceeval.backends.made_up import MadeUp
from pytest_voiceeval.backends.portable import loose_ids, settle_ids
from pytest_voiceeval.backends.present import Present
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.trial.backend import release_backends
from pytest_voiceeval.trial.pins import Pin, write_pin
from tests.backends.bots import execute, place, problems, runs

FORMS = {
    "iso": lambda at: at.isoformat(),
    "javascript": lambda at: at.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "sql": lambda at: at.strftime("%Y-%m-%d %H:%M:%S"),
    "minutes": lambda at: at.strftime("%Y-%m-%d %H:%M"),
    "another zone": lambda at: at.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat(),
    "a clock in another zone": lambda at: (at - timedelta(hours=6)).strftime("%Y-%m-%d %H:%M:%S.%f"),
    "go": lambda at: at.strftime("%Y-%m-%d %H:%M:%S.%f +0000 UTC m=+0.01"),
    "a browser's": lambda at: (at - timedelta(hours=5)).strftime("%a %b %d %Y %H:%M:%S GMT-0500 (Eastern Time)"),
    "http": lambda at: format_datetime(at, usegmt=True),
    "american": lambda at: at.strftime("%m/%d/%Y, %I:%M:%S %p"),
    "date": lambda at: at.date().isoformat(),
    "seconds": lambda at: int(at.timestamp()),
    "seconds as text": lambda at: str(int(at.timestamp())),
    "float": lambda at: at.timestamp(),
    "milliseconds": lambda at: int(at.timestamp() * 1e3),
    "nanoseconds": lambda at: int(at.timestamp() * 1e9),
    "european": lambda at: at.strftime("%d.%m.%Y %H:%M"),
    "firestore": lambda at: {"_seconds": int(at.timestamp()), "_nanoseconds": 5},
    "mongodb": lambda at: {"$date": at.isoformat()},
    "julian day": lambda at: at.timestamp() / 86400 + 2440587.5,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_present_in_any_form_and_no_other_time(form):
    present, now = Present(None), datetime.now(UTC)
    assert present.fills("now", FORMS[form](now), "created_at")
    assert not present.fills("now", FORMS[form](now + timedelta(days=2)), "created_at")
    assert form == "date" or not present.fills("now", FORMS[form](now + timedelta(minutes=7)), "created_at")


@pytest.mark.parametrize("told", ["2026-03-17 10:45 CST", "2026-03-17T10:45:00-06:00"])
@pytest.mark.parametrize("stamp", ["2026-03-17 10:45:03", "2026-03-17T16:45:00Z", "2026-03-17 16:45", 1773765900])
def test_the_scenarios_now_is_the_present_too(told, stamp):
    assert Present(told).fills("now", stamp, "created_at")
    assert not Present(told).fills("now", "2026-03-17 15:45", "starts_at")
    assert not Present(told).fills("now", "2026-03-18 10:45", "created_at")


@pytest.mark.parametrize("form", ["iso", "sql", "seconds", "milliseconds"])
@pytest.mark.parametrize(("minutes", "placeholder"), [(10, "now+10m"), (-360, "now-6h"), (43_200, "now+30d")])
def test_a_time_counted_from_the_present_is_pinned_as_such(form, minutes, placeholder, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_017.25)
    present, now = Present(None), datetime.fromtimestamp(time.time(), UTC)
    due = FORMS[form](now + timedelta(minutes=minutes))
    assert present.placeholder(due, "due_at") == placeholder
    assert present.fills(placeholder, due, "due_at")
    assert not present.fills("now", due, "due_at")
    assert not present.fills(placeholder, FORMS[form](now + timedelta(minutes=minutes + 60)), "due_at")
    assert present.placeholder(FORMS[form](now.replace(second=0, microsecond=0) + timedelta(hours=1)), "due_at") is None


@pytest.mark.parametrize(
    ("value", "field", "is_id"),
    [
        ("9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", "note", True),
        ("ckq7x2m9a0000b8l41f3zq5hw", "note", True),
        ("01ARZ3NDEKTSV4RRFFQ69G5FAV", "note", True),
        ("QX7M2K", "confirmation_code", True),
        ("QX7M2K", "promo_code", False),
        ("K4T9ZZ", "reference", False),
        ("appointment_2026_03_24", "note", False),
        ("2026-03-24", "id", False),
        ("12A", "id", False),
        ("R90LN5", "booking_code", True),
        ("20260324T1530", "slot_id", False),
        ("96956343", "account_id", False),
        ("price_1MoBy5LkdIwHu7ix", "product_id", False),
        ("GB29NWBK60161331926819", "payee", False),
        ("cancelled", "id", False),
    ],
)
def test_what_counts_as_a_made_up_id(value, field, is_id, tmp_path):
    (tmp_path / "bot.py").write_text('PRICE = "price_1MoBy5LkdIwHu7ix"')
    assert MadeUp([{"knows": {"code": "k4t 9zz"}}], None, tmp_path).is_id(value, field) is is_id


class Store:
    state = {}

    def seed(self, state):
        Store.state = state

    def snapshot(self):
        return Store.state


STORE = f"{__name__}:Store"


def writes(change):
    return lambda phone: change(Store.state)


@pytest.fixture
def accepted(tmp_path):
    """Pins a call, and returns the pin's content and a function that places another against it."""

    async def accept(backend, act, seed):
        file = tmp_path / "call.yaml"
        file.write_text(json.dumps({"db": seed, "caller": {"lines": ["Book seat 12A."]}}))
        marked = (await place(backend, act, scenario=file)).record.as_pin
        pin = settle_ids(marked, loose_ids([marked]))
        write_pin(file.with_suffix(".pin.json"), Pin.model_validate(pin))
        return pin, lambda other: place(backend, other, scenario=file)

    return accept


_counter = count(1)
IDS = {
    "uuid": lambda: str(uuid.uuid4()),
    "code": lambda: f"BK-{secrets.token_hex(3).upper()}7",
    "counter": lambda: f"evt_{next(_counter)}",
}


@pytest.mark.parametrize("kind", IDS)
async def test_an_id_and_the_rows_that_quote_it(accepted, kind):
    def book(day="Monday", quoted=None):
        def change(state):
            key = IDS[kind]()
            state["events"][key] = {"id": key, "day": day, "createdAt": int(time.time() * 1000)}
            state["texts"].append({"event": quoted or key, "body": f"Booked: {key}.", "sent": datetime.now()})

        return writes(change)

    seed = {"events": {}, "texts": []}
    wanted = {"events.new": {"day": "Monday"}, "texts[0]": {"event": "new", "body": "Booked: <events.new>."}}
    pin, pinned = await accepted(STORE, book(), seed)
    assert pin["db"] == {
        "events.new": {"id": "<events.new>", "day": "Monday", "createdAt": "<now>"},
        "texts[0]": {"event": "<events.new>", "body": "Booked: <events.new>.", "sent": "<now>"},
    }
    for again in (pinned, lambda act: place(STORE, act, seed, db=wanted)):
        assert (await again(book())).passed
        assert "day: expected 'Monday', found 'Friday'" in problems(await again(book("Friday")))
        assert "texts[0].event" in problems(await again(book(quoted=IDS[kind]())))


@pytest.mark.parametrize(
    "form",
    ["%B %d, %Y", "%A %d %B %Y at %I:%M %p", "%b %d", "%H:%M", "%I:%M %p on %m/%d/%Y", "%d/%m/%Y", "%Y-%m-%d", "%c"],
)
async def test_the_present_inside_text_is_pinned_as_such(accepted, form):
    def note(ago=timedelta(0), slot="June 31 at 25:00"):
        return writes(lambda state: state["notes"].append(f"Moved ({datetime.now() - ago:{form}}) to {slot}."))

    pin, pinned = await accepted(STORE, note(), {"notes": []})
    assert pin["db"] == {"notes[0]": "Moved (<now>) to June 31 at 25:00."}
    assert (await pinned(note())).passed
    assert not (await pinned(note(timedelta(days=40, hours=3)))).passed
    assert not (await pinned(note(slot="another day"))).passed


def test_a_time_of_day_that_the_caller_chose_is_not_the_present(tmp_path):
    clock = f"{datetime.now():%H:%M}"
    assert MadeUp([], None, tmp_path).time_placeholder(clock) == "<now>"
    assert MadeUp([{"slots": [clock]}], None, tmp_path).time_placeholder(clock) is None


async def test_a_time_that_is_an_object(accepted):
    def add(ago=0):
        return writes(lambda state: state["events"].append({"at": {"_seconds": int(time.time()) - ago, "_nanos": 1}}))

    pin, pinned = await accepted(STORE, add(), {"events": []})
    assert pin["db"] == {"events[0]": {"at": "<now>"}}
    assert (await pinned(add())).passed
    assert not (await pinned(add(ago=9000))).passed
    assert (await place(STORE, add(), {"events": []}, db={"events.new": {}})).passed


async def test_a_code_and_the_text_that_quotes_it(accepted):
    def confirm(code, quoted=None):
        rows = {"orders": [{"confirmation_code": code}], "texts": [f"Your code is {quoted or code}."]}
        return writes(lambda state: state.update(rows))

    pin, pinned = await accepted(STORE, confirm("A2M3H9"), {"orders": [], "texts": []})
    assert pin["db"] == {"orders[0]": {"confirmation_code": "<id1>"}, "texts[0]": "Your code is <id1>."}
    assert (await pinned(confirm("PXQRTW"))).passed
    assert not (await pinned(confirm("None"))).passed
    assert not (await pinned(confirm("PXQRTW", "B7N4C2"))).passed


async def test_a_quoted_label_means_the_table_that_the_field_names(sqlite):
    execute(sqlite, "CREATE TABLE visits (id {key})", "CREATE TABLE texts (id {key}, visit_id INT)")

    def text(visit):
        act = runs(sqlite, "INSERT INTO visits DEFAULT VALUES", f"INSERT INTO texts VALUES (1, {visit})")
        return place(sqlite, act, {"visits": {"1": {}}}, db={"visits.new": {}, "texts.new": {"visit_id": "new"}})

    assert (await text(2)).passed
    assert not (await text(1)).passed


async def test_a_lists_new_row_can_be_quoted_without_an_id_of_its_own():
    def refund(quoted=None):
        key = str(uuid.uuid4())
        return writes(lambda state: state.update(refunds=[{"id": key, "amount": 5}], texts=[f"Ref {quoted or key}"]))

    wanted, seed = {"refunds.new": {"amount": 5}, "texts": ["Ref <refunds.new>"]}, {"refunds": [], "texts": []}
    assert (await place(STORE, refund(), seed, db=wanted)).passed
    assert not (await place(STORE, refund(uuid.uuid4()), seed, db=wanted)).passed


async def test_an_expiry_date_is_pinned_from_today_and_a_chosen_one_as_it_is(accepted):
    day = str((datetime.now() + timedelta(days=30)).date())
    pin, _ = await accepted(STORE, writes(lambda state: state.update(expires=day, visit=day)), {"expires": 0})
    assert pin["db"] == {"expires": "<now+30d>", "visit": day}


async def test_the_key_of_a_seeded_row_is_no_made_up_id():
    act, seed = writes(lambda state: state.update(order_id=1002)), {"orders": {"1002": {}}}
    assert not (await place(STORE, act, seed, db={"order_id": "<id>"})).passed


@pytest.mark.parametrize(("table", "passes"), [("payments", True), ("orders", False)])
async def test_a_new_row_may_be_paid_at_once_only_if_that_is_what_it_is(table, passes):
    act = writes(lambda state: state[table].update({"1": {"amount": 5, "paid_at": time.time()}}))
    assert (await place(STORE, act, {table: {}}, db={f"{table}.new": {"amount": 5}})).passed is passes


def test_a_whole_minute_on_the_scenarios_clock_is_pinned_as_it_is():
    present = Present("2026-03-17 10:00 UTC")
    assert present.placeholder("2026-03-17 15:00:00", "booked_at") is None
    assert present.placeholder("2026-03-17 15:00:07", "booked_at") == "now"


async def test_a_code_in_any_field_is_made_up_if_each_call_has_another():
    async def pin(*codes):
        acts = [writes(lambda state, code=code: state.update(voucher=code, text=f"Use {code}.")) for code in codes]
        calls = [(await place(STORE, act, {"voucher": ""})).record.as_pin for act in acts]
        return settle_ids(calls[0], loose_ids(calls))["db"]

    assert await pin("R90LN5", "K3PZ71") == {"text": "Use <id1>.", "voucher": "<id1>"}
    assert await pin("R90LN5") == await pin("R90LN5", "R90LN5") == {"text": "Use R90LN5.", "voucher": "R90LN5"}


async def test_a_decimal_equals_its_number():
    act = writes(lambda state: state.update(fee=Decimal("12.50")))
    assert (await place(STORE, act, {"fee": 1}, db={"fee": 12.5})).passed
    assert not (await place(STORE, act, {"fee": 1}, db={"fee": 12.51})).passed


async def test_new_adds_a_row_to_a_table_with_two_keys(empty):
    execute(empty, "CREATE TABLE roles (a INT, b INT, PRIMARY KEY (a, b))")
    act, seed = runs(empty, "INSERT INTO roles VALUES (1, 2)"), {"roles": [{"a": 1, "b": 1}]}
    assert (await place(empty, act, seed, db={"roles.new": {"a": 1, "b": 2}})).passed
    assert not (await place(empty, act, seed, db={"roles": {"new": {"a": 1, "b": 3}}})).passed


async def test_a_row_in_a_list_with_an_id_of_its_own(accepted):
    def add(state):
        state["events"].append({"id": str(uuid.uuid4()), "day": "Monday"})
        state["last"] = {"event_id": state["events"][-1]["id"]}

    seed = {"events": [{"id": "a", "day": "Sunday"}], "last": {"event_id": "a"}}
    pin, pinned = await accepted(STORE, writes(add), seed)
    assert pin["db"] == {"events[1]": {"id": "new", "day": "Monday"}, "last.event_id": "<events.new>"}
    assert (await pinned(writes(add))).passed
    assert (await place(STORE, writes(add), seed, db={"events[1]": {"day": "Monday"}, "last.event_id": "<id>"})).passed


@pytest.mark.parametrize(("chosen", "other"), [("12A", "14C"), ("2026-03-24", "2026-03-25"), ("12", "14")])
async def test_a_key_that_somebody_chose_is_exact(accepted, chosen, other):
    def take(key):
        return writes(lambda state: state["seats"].update({key: {"taken": True}}))

    _, pinned = await accepted(STORE, take(chosen), {"seats": {}})
    for again in (pinned, lambda act: place(STORE, act, {"seats": {}}, db={"seats": {chosen: {"taken": True}}})):
        assert (await again(take(chosen))).passed
        assert not (await again(take(other))).passed


async def test_a_chosen_integer_key_is_exact(empty):
    execute(empty, "CREATE TABLE rooms (number INTEGER PRIMARY KEY, guest TEXT)")
    act = runs(empty, "INSERT INTO rooms VALUES (2, 'Ada')")
    assert not (await place(empty, act, {"rooms": []}, db={"rooms.1": {"guest": "Ada"}})).passed


async def test_the_id_of_a_row_that_was_there_is_a_choice(empty, accepted):
    first, second = uuid.uuid4(), uuid.uuid4()
    execute(
        empty,
        "CREATE TABLE products (id TEXT PRIMARY KEY)",
        f"INSERT INTO products VALUES ('{first}'), ('{second}')",
        "CREATE TABLE orders (id TEXT PRIMARY KEY, product_id TEXT, token TEXT)",
    )

    def order(product):
        return runs(empty, f"INSERT INTO orders VALUES ('{uuid.uuid4()}', '{product}', '{uuid.uuid4()}')")

    pin, pinned = await accepted(empty, order(first), {"orders": []})
    assert pin["db"] == {"orders.new": {"product_id": str(first), "token": "<id>"}}
    assert (await pinned(order(first))).passed
    assert not (await pinned(order(second))).passed
    assert "product_id" in problems(await place(empty, order(first), {"orders": []}, db={"orders.new": {}}))


async def test_new_rows_may_be_made_in_any_order_but_must_be_linked_rightly(empty, accepted):
    execute(
        empty,
        "CREATE TABLE guests (id {key}, name TEXT)",
        "CREATE TABLE meals (guest_id INT REFERENCES guests(id), dish TEXT, at TIMESTAMP DEFAULT CURRENT_TIMESTAMP)",
    )

    def order(names, dishes):
        guests = f"INSERT INTO guests (name) VALUES ('{names[0]}'), ('{names[1]}')"
        return runs(empty, guests, f"INSERT INTO meals (guest_id, dish) VALUES (1, '{dishes[0]}'), (2, '{dishes[1]}')")

    _, pinned = await accepted(empty, order(["Ada", "Bo"], ["fish", "soup"]), {"guests": []})
    assert (await pinned(order(["Bo", "Ada"], ["soup", "fish"]))).passed
    assert not (await pinned(order(["Bo", "Ada"], ["fish", "soup"]))).passed


async def test_a_pin_of_a_table_with_two_keys_leaves_its_other_rows_out(empty, accepted):
    execute(
        empty,
        "CREATE TABLE lines (a INT, b INT, status TEXT, made TIMESTAMP DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (a, b))",
    )
    act = runs(empty, "DELETE FROM lines WHERE b = 1", "UPDATE lines SET status = 'void' WHERE b = 2")
    pin, pinned = await accepted(empty, act, {"lines": [{"a": 1, "b": b, "status": "open"} for b in (1, 2, 3)]})
    assert pin == {
        "removed": {"lines": [{"a": 1, "b": 1}, {"a": 1, "b": 2}]},
        "added": {"lines": [{"a": 1, "b": 2, "status": "void"}]},
    }
    assert (await pinned(act)).passed
    assert not (await pinned(runs(empty, "DELETE FROM lines WHERE b < 3"))).passed


@pytest.mark.parametrize(
    ("assignments", "wanted", "passes"),
    [
        ("status = 'cancelled', cancelled_at = CURRENT_TIMESTAMP", {"status": "cancelled"}, True),
        (
            "status = 'cancelled', cancelled_at = CURRENT_TIMESTAMP",
            {"status": "cancelled", "cancelled_at": None},
            False,
        ),
        ("status = 'cancelled'", {"status": "cancelled", "cancelled_at": "<now>"}, False),
        ("cancelled_at = '2020-01-01 10:00:07'", {"cancelled_at": "<now>"}, False),
        ("cancelled_at = CURRENT_TIMESTAMP", {"cancelled_at": "<now>"}, True),
        ("status = 'moved', cancelled_at = CURRENT_TIMESTAMP", {"status": "moved"}, False),
        ("status = 'moved', paid_at = CURRENT_TIMESTAMP", {"status": "moved"}, False),
        ("status = 'moved', opted_out_at = CURRENT_TIMESTAMP", {"status": "moved"}, False),
        ("status = 'done', closed_at = CURRENT_TIMESTAMP", {"status": "done"}, True),
        ("status = 'moved', starts = CURRENT_TIMESTAMP", {"status": "moved"}, False),
        ("cancelled_at = CURRENT_TIMESTAMP", {"status": "open"}, False),
        ("updated_at = CURRENT_TIMESTAMP", {"status": "open"}, True),
    ],
)
async def test_the_present_time_in_a_row_that_was_there(empty, assignments, wanted, passes):
    names = ("starts", "cancelled_at", "paid_at", "opted_out_at", "closed_at", "updated_at")
    times = ", ".join(f"{name} TIMESTAMP" for name in names)
    execute(empty, f"CREATE TABLE visits (id {{key}}, status TEXT, {times})")
    seed = {"visits": {"1": {"status": "open", "starts": "2026-03-24 15:30"}}}
    trial = await place(empty, runs(empty, f"UPDATE visits SET {assignments}"), seed, db={"visits.1": wanted})
    assert trial.passed is passes


@pytest.mark.parametrize(
    ("written", "expected", "passes"),
    [
        ('{"size":"L","qty":3}', {"orders.1.extra.qty": 3}, True),
        ('{"size": "L", "qty": 3}', {"orders.1.extra": '{"qty": 3, "size": "L"}'}, True),
        ('{"size": "L", "qty": 4}', {"orders.1.extra.qty": 3}, False),
    ],
)
async def test_json_in_a_text_column_of_sqlite_is_compared_as_data(tmp_path, written, expected, passes):
    url = f"sqlite:///{tmp_path}/shop_test.db"
    execute(url, 'CREATE TABLE orders (id {key}, "extra" text NOT NULL CHECK (JSON_VALID("extra")))')
    seed = {"orders": {"1": {"extra": {"qty": 2, "size": "L"}}}}
    trial = await place(url, runs(url, f"UPDATE orders SET extra = '{written}'"), seed, db=expected)
    assert trial.passed is passes, problems(trial)


@pytest.mark.parametrize(
    ("column", "written", "pinned"),
    [
        ("object_id", "max(id)", "<id>"),
        ("body", "'Your order number is ' || max(id) || '.'", "Your order number is <orders.new>."),
        ("body", "'See /orders/' || max(id) || '?page=1'", "See /orders/<orders.new>?page=1"),
        ("body", "'Welcome, member #1.'", "Welcome, member #1."),
    ],
)
async def test_a_pin_of_small_ids_holds_on_a_database_that_has_been_used(empty, accepted, column, written, pinned):
    tables = ("members (id {key})", "orders (id {key}, item TEXT)", "log (id {key}, object_id INTEGER, body TEXT)")
    execute(empty, *(f"CREATE TABLE {table}" for table in tables))
    order = "INSERT INTO orders (item) VALUES ('tea')"
    act = runs(empty, order, f"INSERT INTO log ({column}) SELECT {written} FROM orders LIMIT 1")
    pin, again = await accepted(empty, act, {"members": {"1": {}}})
    assert pin["db"]["log.new"][column] == pinned
    release_backends()
    execute(empty, order, order)
    assert not problems(await again(act))


async def test_a_status_that_is_new_is_no_id(sqlite):
    execute(sqlite, "CREATE TABLE tickets (id {key}, status TEXT)")
    for status in ("new", "1"):
        act = runs(sqlite, f"INSERT INTO tickets (status) VALUES ('{status}')")
        assert (await place(sqlite, act, db={"tickets.new": {"status": "new"}})).passed is (status == "new")


@pytest.mark.parametrize("seeded", ["TBD", 3])
async def test_a_value_that_is_as_seeded_is_no_new_id(seeded):
    seed, db = {"orders": {"1": {"code": seeded}}}, {"orders.1.code": "<id>"}
    assert not (await place(STORE, seed=seed, db=db)).passed
    assert (await place(STORE, writes(lambda state: state["orders"]["1"].update(code="K7Q")), seed, db=db)).passed


@pytest.mark.parametrize(
    ("written", "pinned"), [("12:23", "now+20m"), ("2030-05-06 12:23", "now+20m"), ("12:30", None)]
)
def test_an_odd_minute_soon_after_the_call_was_counted_from_it(written, pinned, monkeypatch):
    noon = datetime.now(UTC).replace(hour=12, minute=3, second=20)
    monkeypatch.setattr(time, "time", noon.timestamp)
    assert Present(None).placeholder(written.replace("2030-05-06", f"{noon:%F}")) == pinned


async def test_a_check_for_nothing_is_not_met_by_a_misspelt_name():
    seed, act = {"refunds": {}, "users": {"u1": {}}}, writes(lambda state: state["users"]["u1"].update(deleted_at=1))
    trial = await place(STORE, act, seed, state={"path": "users.u1.deletedAt", "equals": None})
    assert "but there is 'deleted_at'" in problems(trial)
    with pytest.raises(InputError, match="did you mean 'refunds'"):
        await place(STORE, act, seed, state={"path": "refund", "equals": {}})
