"""No row of others' is lost, each call starts from the seed as written, and every table is watched."""

import json

import pytest

from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.trial.backend import release_backends
from tests.backends.bots import execute, place, problems, runs

SEED = {"orders": {"7": {"status": "open"}}}
REFUND = "INSERT INTO refunds (order_id, amount) VALUES (7, 500)"


@pytest.fixture
def shop(empty):
    execute(
        empty,
        "CREATE TABLE orders (id {key}, status TEXT)",
        "CREATE TABLE refunds (id {key}, order_id INTEGER REFERENCES orders(id), amount INTEGER)",
        "CREATE TABLE products (id {key}, stock INTEGER)",
        "INSERT INTO products (stock) VALUES (5), (6)",
    )
    return empty


async def test_others_rows_stop_the_run_whatever_the_databases_name(shop):
    execute(shop, "INSERT INTO orders (status) VALUES ('real')")
    with pytest.raises(SetupError, match=r"no run of ours left there: orders \(1 row\), products \(2 rows\)"):
        await place(shop, seed=SEED | {"products": []})
    assert execute(shop, "SELECT status FROM orders") == [("real",)]


async def test_with_may_clear_they_make_way_and_come_back(shop):
    execute(shop, "INSERT INTO orders VALUES (7, 'real'), (8, 'real')", REFUND)
    trial = await place(shop, seed=SEED, profile={"backend_may_clear": True})
    assert trial.db.snapshot() == SEED
    release_backends()
    assert execute(shop, "SELECT id, status FROM orders ORDER BY id") == [(7, "real"), (8, "real")]
    assert execute(shop, "SELECT amount FROM refunds") == [(500,)]
    with pytest.raises(SetupError, match="refunds, which the seed does not name, has rows that refer"):
        await place(shop, seed={"orders": []}, profile={"backend_may_clear": True})


async def test_a_name_that_lacks_test_is_refused_too(tmp_path):
    execute(url := f"sqlite:///{tmp_path}/latest.db", "CREATE TABLE orders (id {key}, status TEXT)")
    with pytest.raises(SetupError, match="its name lacks the word `test`"):
        await place(url, seed=SEED)
    assert (await place(url, seed=SEED, profile={"backend_may_clear": True})).passed


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        (REFUND, "refunds.1: expected None, found {'order_id': 7, 'amount': 500}"),
        ("UPDATE products SET stock = 4 WHERE id = 1", "products.1.stock: expected 5, found 4"),
        ("DELETE FROM products WHERE id = 2", "products.2: expected {'stock': 6}, found None"),
        ("CREATE TABLE IF NOT EXISTS notes AS SELECT 'hi' AS body", "notes[0]: expected None, found {'body': 'hi'}"),
    ],
)
async def test_a_change_to_any_table_fails_and_is_undone(shop, statement, words):
    assert words in problems(await place(shop, runs(shop, statement), SEED, db="unchanged"))
    release_backends()
    assert execute(shop, "SELECT id, stock FROM products ORDER BY id") == [(1, 5), (2, 6)]
    assert execute(shop, "SELECT id FROM refunds UNION SELECT id FROM orders") == []


async def test_the_failure_gives_the_lines_that_ignore_the_table(shop):
    message = problems(await place(shop, runs(shop, REFUND), SEED))
    assert '`compare: {ignore: ["refunds"]}` under `expect`, or `backend_ignore = ["refunds"]`' in message
    for _ in range(2):
        assert (await place(shop, runs(shop, REFUND), SEED, compare={"ignore": ["refunds"]})).passed
        assert (await place(shop, runs(shop, REFUND), SEED, {"backend_ignore": ["refunds"]})).passed
    assert execute(shop, "SELECT id FROM refunds") == [(1,)]


async def test_what_a_scenario_expects_is_checked_although_it_is_ignored_elsewhere(shop):
    wanted = {"refunds.new": {"order_id": 7, "amount": 50}}
    message = problems(await place(shop, runs(shop, REFUND), SEED, {"backend_ignore": "refunds"}, db=wanted))
    assert message == "refunds.1.amount: expected 50, found 500"
    with pytest.raises(InputError, match=r"ignores refunds, so refunds\.new would never be checked"):
        await place(shop, seed=SEED, db=wanted, compare={"ignore": ["refunds"]})


async def test_a_table_that_the_profile_ignores_is_left_alone(shop):
    act = runs(shop, "INSERT INTO products (stock) VALUES (7)")
    assert (await place(shop, act, SEED, {"backend_ignore": "products"})).passed
    release_backends()
    assert execute(shop, "SELECT max(stock) FROM products") == [(7,)]


async def test_a_gate_may_name_a_table_that_the_seed_does_not(shop):
    act = runs(shop, REFUND, "UPDATE products SET stock = 4 WHERE id = 1")
    wanted = {"refunds.new": {"order_id": 7, "amount": 500}, "products.1.stock": 4}
    assert (await place(shop, act, SEED, db=wanted, state={"path": "products.2.stock", "equals": 6})).passed
    assert not (await place(shop, seed=SEED, db=wanted)).passed
    with pytest.raises(InputError, match="did you mean 'refunds'"):
        await place(shop, seed=SEED, db={"refund.new": {}})


@pytest.mark.parametrize("statement", [REFUND, "UPDATE orders SET status = 'paid'", "DELETE FROM products"])
async def test_a_write_after_the_state_was_read_stops_the_run_and_is_kept(shop, statement):
    await place(shop, seed=SEED)
    execute(shop, statement)
    query = "SELECT status, (SELECT count(*) FROM refunds), (SELECT count(*) FROM products) FROM orders"
    written = execute(shop, query)
    with pytest.raises(SetupError, match=r"was written after trial 1 of call had been read.*backend_wait"):
        await place(shop, seed=SEED)
    with pytest.raises(SetupError, match="voiceeval restore"):
        release_backends()
    assert execute(shop, query) == written


async def test_a_late_write_to_an_ignored_table_is_undone(shop):
    await place(shop, seed=SEED, profile={"backend_ignore": "refunds"})
    execute(shop, REFUND)
    await place(shop, seed=SEED)
    assert execute(shop, "SELECT id FROM refunds") == []


@pytest.mark.parametrize("action", ["CASCADE", "RESTRICT"])
async def test_rows_that_swap_a_unique_value_are_put_back_with_those_that_refer_to_them(empty, action):
    execute(
        empty,
        "CREATE TABLE guests (id {key}, seat TEXT UNIQUE)",
        f"CREATE TABLE meals (guest_id INT REFERENCES guests(id) ON DELETE {action})",
        "INSERT INTO guests (seat) VALUES ('a'), ('b')",
        "INSERT INTO meals VALUES (1), (2), (2)",
    )
    swap = [f"UPDATE guests SET seat = {seat} WHERE id = {key}" for key, seat in ((1, "NULL"), (2, "'a'"), (1, "'b'"))]
    for _ in range(2):
        assert (await place(empty, runs(empty, *swap), db={"guests.1.seat": "b", "guests.2.seat": "a"})).passed
    release_backends()
    query = "SELECT id, seat FROM guests JOIN meals ON guest_id = id ORDER BY id"
    assert execute(empty, query) == [(1, "a"), (2, "b"), (2, "b")]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "NO ACTION"])
async def test_a_foreign_key_from_another_schema_is_followed(postgresql, action):
    execute(
        postgresql,
        "CREATE TABLE orders (id {key}, status TEXT)",
        "CREATE SCHEMA billing",
        f"CREATE TABLE billing.audit (order_id INT REFERENCES orders ON DELETE {action})",
    )
    profile, act = {"backend_ignore": "billing.audit"}, runs(postgresql, "INSERT INTO billing.audit VALUES (7)")
    assert '`backend_ignore = ["billing.audit"]`' in problems(await place(postgresql, act, SEED))
    for _ in range(2):
        assert (await place(postgresql, act, SEED, profile)).passed
    release_backends()
    execute(postgresql, "INSERT INTO orders VALUES (50, 'theirs')", "INSERT INTO billing.audit VALUES (50)")
    with pytest.raises(SetupError, match=r"billing\.audit, which the seed does not name, has rows that refer"):
        await place(postgresql, seed=SEED, profile=profile | {"backend_may_clear": True})
    assert execute(postgresql, "SELECT order_id FROM billing.audit") == [(50,)]


async def test_a_fixture_may_reset_the_database_between_calls(shop):
    await place(shop, seed=SEED)
    execute(shop, "DELETE FROM orders")
    assert (await place(shop, seed=SEED)).passed


async def test_a_table_that_the_bot_drops_stops_the_run_and_its_copy_is_kept(shop):
    with pytest.raises(SetupError, match="products was dropped or altered"):
        await place(shop, runs(shop, "DROP TABLE products"), SEED)


@pytest.mark.parametrize("options", ["", ", content='faq', content_rowid='id'"])
async def test_a_full_text_index_follows_the_seed(sqlite, options):
    execute(
        sqlite,
        "CREATE TABLE faq (id {key}, body TEXT)",
        "CREATE TABLE outbox (body TEXT)",
        f"CREATE VIRTUAL TABLE search USING fts5(body{options})",
        "CREATE TRIGGER mail AFTER INSERT ON faq BEGIN INSERT INTO outbox VALUES (new.body); END",
        "CREATE TRIGGER t AFTER INSERT ON faq BEGIN INSERT INTO search (rowid, body) VALUES (new.id, new.body); END",
    )
    found = []

    def act(phone):
        found.append(execute(sqlite, "SELECT rowid FROM search WHERE search MATCH 'hours'"))
        found.append(execute(sqlite, "SELECT body FROM outbox"))
        execute(sqlite, "INSERT INTO faq (body) VALUES ('more hours')")

    for _ in range(2):
        wanted = {"faq.new": {"body": "more hours"}, "outbox[0]": {"body": "more hours"}}
        assert (await place(sqlite, act, {"faq": [{"body": "opening hours"}]}, db=wanted)).passed
    assert found == [[(1,)], []] * 2
    release_backends()
    check = "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)"
    assert execute(sqlite, check, "SELECT rowid FROM search WHERE search MATCH 'hours'") == []


async def test_a_full_text_table_is_watched_by_its_rows_and_its_shadows_cannot_be_seeded(sqlite):
    execute(sqlite, "CREATE VIRTUAL TABLE faq USING fts5(body)", "INSERT INTO faq VALUES ('opening hours')")
    trial = await place(sqlite, runs(sqlite, "UPDATE faq SET body = 'closed'"))
    assert "faq[0].body: expected 'opening hours', found 'closed'" in problems(trial)
    assert "faq_" not in json.dumps(trial.db.snapshot())
    with pytest.raises(SetupError, match="no table 'faq_data'"):
        await place(sqlite, seed={"faq_data": []}, profile={"backend_may_clear": True})
    assert execute(sqlite, "SELECT body FROM faq WHERE faq MATCH 'hours'") == [("opening hours",)]


async def test_a_trigger_fills_in_what_the_seed_leaves_out_and_no_more(postgresql):
    execute(
        postgresql,
        "CREATE DOMAIN tier AS TEXT NOT NULL DEFAULT 'basic'",
        "CREATE TABLE faq (id {key}, body TEXT, slug TEXT NOT NULL, level tier)",
        "CREATE TABLE outbox (body TEXT)",
        "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO outbox VALUES (new.body);"
        " new.slug = lower(new.body); new.body = 'changed'; RETURN new; END $$",
        "CREATE TRIGGER fill BEFORE INSERT ON faq FOR EACH ROW EXECUTE FUNCTION fill()",
    )
    trial = await place(postgresql, seed={"faq": [{"body": "Hours"}, {"body": "Returns", "slug": "mine"}]})
    assert trial.db.snapshot()["faq"] == {
        "1": {"body": "Hours", "slug": "hours", "level": "basic"},
        "2": {"body": "Returns", "slug": "mine", "level": "basic"},
    }
    assert execute(postgresql, "SELECT body FROM outbox") == []


@pytest.fixture
def limited(postgresql, worker_id):
    """A login that owns nothing, as a bot's often is."""
    role = f"bot_{worker_id}"
    execute(
        postgresql,
        f"DROP ROLE IF EXISTS {role}",
        f"CREATE ROLE {role} LOGIN",
        "CREATE TABLE orders (id {key}, status TEXT)",
        "CREATE TABLE secrets (body TEXT)",
        f"GRANT ALL ON orders, secrets TO {role}",
        f"GRANT ALL ON SEQUENCE orders_id_seq TO {role}",
    )
    yield postgresql.replace("//postgres@", f"//{role}@"), role
    release_backends()
    execute(postgresql, f"DROP OWNED BY {role}", f"DROP ROLE {role}")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            "REVOKE UPDATE ON SEQUENCE orders_id_seq FROM {role}",
            "GRANT SELECT, UPDATE ON SEQUENCE public.orders_id_seq",
        ),
        ("REVOKE SELECT ON secrets FROM {role}", r'backend_ignore = \["secrets"\]'),
        ("ALTER TABLE orders ENABLE ROW LEVEL SECURITY", "cannot see every row of orders"),
        ("CREATE RULE kept AS ON DELETE TO orders DO INSTEAD NOTHING", "the rule kept on orders would fire"),
    ],
)
async def test_a_login_that_cannot_keep_the_promises_is_refused(postgresql, limited, change, words):
    url, role = limited
    assert (await place(url, seed=SEED)).passed
    release_backends()
    execute(postgresql, change.format(role=role))
    with pytest.raises(SetupError, match=words):
        await place(url, seed=SEED)
    assert execute(postgresql, "SELECT id FROM orders") == []


async def test_a_table_that_cannot_be_read_can_be_ignored(postgresql, limited):
    url, role = limited
    execute(postgresql, f"REVOKE ALL ON secrets FROM {role}")
    assert (await place(url, seed=SEED, profile={"backend_ignore": "secrets"})).passed


async def test_a_materialized_view_shows_the_seed_and_nothing_of_an_earlier_call(postgresql):
    execute(
        postgresql,
        "CREATE TABLE orders (id {key}, status TEXT)",
        "CREATE VIEW open_orders AS SELECT id FROM orders WHERE status = 'open'",
        "CREATE MATERIALIZED VIEW kept AS SELECT id FROM open_orders",
        "CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM kept",
        "CREATE SEQUENCE ticket_no START 100",
        "CREATE TABLE audit (line TEXT)",
    )
    seen = []

    def act(phone):
        seen.append(execute(postgresql, "SELECT *, nextval('ticket_no') FROM counted"))
        refreshes = (f"REFRESH MATERIALIZED VIEW {name}" for name in ("kept", "counted"))
        execute(postgresql, "INSERT INTO orders (status) VALUES ('open')", *refreshes)

    for _ in range(2):
        await place(postgresql, act, SEED, profile={"backend_ignore": ["audit"]})
    assert seen == [[(1, 100)]] * 2
    release_backends()
    assert execute(postgresql, "SELECT * FROM counted") == [(0,)]


@pytest.mark.parametrize("seeded", [["1"], ["1", "2"], ["1", "5"]])
async def test_a_new_row_may_get_the_id_of_one_that_was_removed(shop, seeded):
    seed, last = {"orders": {key: {"status": "open"} for key in seeded}}, seeded[-1]
    db = {f"orders.{last}": None, "orders.new": {"status": "moved"}, "refunds.new": {"order_id": "new", "amount": 5}}
    cancel, refund = f"DELETE FROM orders WHERE id = {last}", "INSERT INTO refunds SELECT 1, max(id), 5 FROM orders"
    book = "INSERT INTO orders (status) VALUES ('{}')".format
    for steps in ([cancel, book("moved")], [book("moved"), cancel]):
        assert not problems(await place(shop, runs(shop, *steps, refund), seed, db=db))
    for steps in ([cancel, book("lost")], [book("moved")], []):
        assert problems(await place(shop, runs(shop, *steps, refund), seed, db=db))


@pytest.mark.parametrize("empty_table", [{}, []])
async def test_a_table_that_equals_nothing_has_to_be_empty(shop, empty_table):
    seed, state = SEED | {"refunds": {}}, {"path": "refunds", "equals": empty_table}
    assert (await place(shop, seed=seed, state=state)).passed
    assert not (await place(shop, runs(shop, REFUND), seed, state=state)).passed
