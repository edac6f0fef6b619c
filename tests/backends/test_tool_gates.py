"""A gate on a bot's own tool calls either can fail, or is refused."""

import pytest

from pytest_voiceeval.errors import InputError, SetupError
from tests.backends.bots import execute, place, runs

REPORTS = {"reports_tools": True}
SEED = {"orders": {"1": {"status": "open"}}}


@pytest.fixture
def url(sqlite):
    execute(sqlite, "CREATE TABLE orders (id {key}, status TEXT)")
    return sqlite


def reports(*names):
    return lambda phone: [phone.report_tool(name) for name in names]


@pytest.mark.parametrize(
    "gate", [{"never": "cancel"}, {"calls": "cancel"}, {"says": {"text": "done", "after": "cancel"}}]
)
async def test_it_needs_the_bots_reports(url, gate):
    with pytest.raises(InputError, match="reports_tools"):
        await place(url, **gate)


async def test_a_reported_call_fails_never(url):
    trial = await place(url, reports("cancel"), SEED, REPORTS, never="cancel")
    assert [failure.gate for failure in trial.verdict.failures] == ["never"]


@pytest.mark.parametrize("gate", ["never", "calls"])
async def test_a_tool_that_the_profile_does_not_list_is_refused(url, gate):
    with pytest.raises(InputError, match=r"(?s)no tool 'cancelOrder'.*did you mean 'cancel_order'"):
        await place(url, profile=REPORTS | {"own_tools": ["cancel_order"]}, **{gate: "cancelOrder"})


@pytest.mark.parametrize(
    ("gate", "name", "words"),
    [
        ("never", "cancelOrder", "the bot called 'cancel_order'"),
        ("calls", "cancelOrder", "the bot called 'cancel_order'"),
        ("never", "cancel", "the bot called 'cancel_order'"),
        ("never", "void_purchase", "code defines no 'void_purchase'"),
    ],
)
async def test_with_no_list_a_name_in_doubt_is_refused(url, tmp_path, gate, name, words):
    (tmp_path / "bot.py").write_text('status = "void_purchase"')
    with pytest.raises(SetupError, match=words):
        await place(url, reports("cancel_order"), SEED, REPORTS, root=tmp_path, **{gate: name})


async def test_a_name_that_is_not_in_doubt_passes(url, tmp_path):
    (tmp_path / "tools.ts").write_text("export const refund = tool({});")
    assert (await place(url, reports("look_up"), SEED, REPORTS, root=tmp_path, never="refund")).passed
    listed = REPORTS | {"own_tools": ["cancel", "cancel_fee"]}
    assert (await place(url, reports("cancel_fee"), SEED, listed, root=tmp_path, never="cancel")).passed


async def test_arguments_may_be_reported_as_json_text(url):
    def act(phone):
        phone.report_tool("refund", '{"amount": 500}')

    assert not (await place(url, act, SEED, REPORTS, never={"call": "refund", "args": {"amount": 500}})).passed


async def test_a_list_that_lacks_a_reported_tool_is_refused(url):
    with pytest.raises(SetupError, match="called 'shop_refund', which its profile's `own_tools` lacks"):
        await place(url, reports("shop_refund"), SEED, REPORTS | {"own_tools": "refund"}, never="refund")


async def test_a_forbidden_argument_that_the_tool_may_lack_is_refused(url, tmp_path):
    (tmp_path / "bot.py").write_text("def refund(order_id, force=False): ...")

    def forbidding(**args):
        def act(phone):
            phone.report_tool("refund", {"order_id": 1})

        return place(url, act, SEED, REPORTS, root=tmp_path, never={"call": "refund", "args": args})

    assert (await forbidding(force=True)).passed
    with pytest.raises(SetupError, match="did you mean 'order_id'"):
        await forbidding(order=1)


async def test_a_forbidden_name_that_nothing_vouches_for_is_refused(url, tmp_path):
    (tmp_path / "bot.py").write_text('TOOLS = ["issue_refund"]')
    with pytest.raises(SetupError, match="nothing shows that the bot has a tool isue_refund"):
        await place(url, profile=REPORTS, root=tmp_path, never="isue_refund")
    with pytest.warns(UserWarning, match="nothing shows that the bot has a tool issue_refund"):
        record = (await place(url, profile=REPORTS, root=tmp_path, never="issue_refund")).record
    assert "own_tools" in record.not_applied["never issue_refund"]


@pytest.mark.parametrize("gate", ["never", "calls"])
async def test_a_change_with_no_report_is_refused(url, gate):
    with pytest.raises(SetupError, match=r"orders\.1\.status changed and the bot reported no tool call"):
        await place(url, runs(url, "UPDATE orders SET status = 'gone'"), SEED, REPORTS, db="ignore", **{gate: "cancel"})


async def test_the_record_lists_the_checks_that_did_not_apply(url):
    act = runs(url, "INSERT INTO orders VALUES (2, 'open')")
    record = (await place(url, act, SEED, state={"path": "orders.1.status", "equals": "open"})).record
    assert record.not_applied["task_completion"] == "`state` alone says what is expected; not compared: orders.2"
    assert record.not_applied["used_tools"] == "the bot does not report its tool calls"
    assert "took_part" not in record.not_applied
