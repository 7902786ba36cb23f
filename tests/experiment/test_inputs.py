import pytest

from swaycheck_analyzers._base.errors import InputError
from tests.experiment.helpers import Project
from tests.experiment.test_portfolio import EVENTS, PRICES, fund

CLEAN = [[100, 50], [110, 50], [99, 60]]
LONG = "date,ticker,close,currency\n" + "".join(
    f"2024-01-{day:02},{asset},{price},usd\n"
    for day, row in zip((2, 9, 16), CLEAN, strict=True)
    for asset, price in zip("AB", row, strict=True)
)


@pytest.mark.parametrize(
    ("prices", "rules", "warning"),
    [
        (LONG, "", None),
        ("Date;A (USD);b\n16.01.2024;$99,00;60\n09.01.2024;$110,00;50\n02.01.2024;$100,00;50\n", "", None),
        ("date,A,B\n2024-01-09,110,50\n2024-01-02,100,50\n2024-01-16,99,60\n", "", "prices"),
        (PRICES + "2024-01-09,110,50\n", "", "prices"),
        (PRICES + "2024-01-17,,50\n", 'missing_prices = "skip"', "missing_prices"),
        (",date,A,B\n0,2024-01-02,100,50\n1,2024-01-09,110,50\n2,2024-01-16,99,60\n", "", None),
        (PRICES.replace("\n", ",x\n"), 'assets = ["a", "b"]', None),
    ],
)
def test_prices_as_people_keep_them_read_alike(tmp_path, prices, rules, warning):
    study = fund(tmp_path, rules=rules, prices=prices).load()
    assert (study.market.assets, study.market.prices.tolist()) == (("A", "B"), CLEAN)
    assert [one.code for one in study.notices] == ([warning] if warning else [])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prices": PRICES.replace("110", "")}, "line 3: missing price: A has none on 2024-01-09"),
        ({"prices": PRICES + "2024-01-09,111,50\n"}, "line 5, column A: duplicated price: A has 110 and 111"),
        ({"prices": PRICES.replace("110", "0")}, "line 3, column A: 0 cannot be a price"),
        ({"prices": PRICES.replace("110", "€110")}, "mixed currencies: this price is in €"),
        ({"prices": PRICES.replace("B", "B (GBP)")}, "mixed currencies: this price is in GBP"),
        ({"prices": LONG.replace("60,usd", "60,EUR")}, "line 7, column close: mixed currencies"),
        (
            {"events": EVENTS.replace("08", "08T10:00+02:00")},
            "mixed time zones: the time in .*line 3 has a zone",
        ),
        ({"events": "event,time\ne,2024-01-01T10:00Z\n"}, "mixed time zones.*prices.csv, line 2 has none"),
        ({"keys": 'timezone = "Mars/Base"'}, 'no time zone "Mars/Base"'),
        ({"rules": 'assets = ["A", "C"]'}, "no prices for C"),
        ({"prices": PRICES.replace("A,B", "Open,Close")}, "look like one asset's prices"),
        ({"rules": 'price_time = "late"'}, "`price_time`"),
        ({"events": "event,time\ne,2020-01-01\n"}, "the prices start on 2024-01-02, long after event e"),
        ({"events": EVENTS + "e3,2024-01-08\n"}, "e2 and e3 both decide the weights"),
        ({"events": EVENTS + "e3,\n"}, "line 4, column time: it is empty"),
        ({"events": "event\ne1\n"}, "needs the time of each event"),
        ({"answers": "number"}, "a rule from forecast to position"),
        ({"answers": "number", "rules": "scale = 1"}, "e1 is about no asset"),
        (
            {"answers": "label", "rules": "positions = { sell = -0.5 }"},
            "sell a weight of -0.5, which min_weight = 0",
        ),
        ({"answers": "label", "rules": "positions = { buy = 1 }\nmin_cash = 0.1"}, "min_cash = 0.1 forbids"),
        ({"days": 0}, "`horizon_days` of 1 or more"),
    ],
)
def test_a_portfolio_that_cannot_be_simulated_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        fund(tmp_path, **changes).load()


def test_dated_documents_for_undated_events_are_pointed_out(tmp_path):
    (notice,) = Project(tmp_path, documents="id,event,published,text\nd,q1,2024-01-01,T\n").load().notices
    assert notice.code == "events"


@pytest.mark.parametrize("price", ["55", "74", "1100"])
def test_a_jump_like_a_split_is_refused_until_confirmed_which_changes_no_plan(tmp_path, price):
    plan = fund(tmp_path).load().config.scoring_plan()
    prices = PRICES.replace("99", price)
    for rules in ("", "confirmed_jumps = { A = [2024-01-09], B = [2024-01-16] }"):
        with pytest.raises(InputError, match=f"prices.csv: A goes from 110 to {price} on 2024-01-16"):
            fund(tmp_path, rules=rules, prices=prices).load()
    study = fund(tmp_path, rules="confirmed_jumps = { a = [2024-01-16] }", prices=prices).load()
    assert (study.market.prices[-1, 0], study.config.scoring_plan()) == (float(price), plan)


def test_a_split_before_the_first_event_does_no_harm(tmp_path):
    assert len(fund(tmp_path, prices=PRICES + "2023-06-01,400,50\n").load().market.days) == 4


def test_unsorted_events_are_put_in_order_and_a_repeated_row_counts_once(tmp_path):
    study = fund(tmp_path, events="event,time\ne2,2024-01-08\ne1,2024-01-01\ne2,2024-01-08\n").load()
    assert [one.name for one in study.events] == ["e1", "e2"]
    assert study.notices[0].code == "events"


def test_a_date_saved_as_its_midnight_does_not_let_that_days_news_in(tmp_path):
    documents = "id,event,published,text\nd,e,2024-03-01 00:00:00,News.\nc,e,2024-02-29 00:00:00,Old news.\n"
    events = "event,question,time\ne,Q,2024-03-01 09:00\n"
    study = Project(tmp_path, "horizon_days = 1", events=events, documents=documents).load()
    assert [one.id for one in study.store.handed(study.events[0], "ann")] == ["c"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": 'agent = [{ model = "m" }]\n'}, "a debate needs 2 to 50 agents"),
        ({"agents": 'agent = [{ model = "m" }, { role = "r" }]\n'}, "agent 2 has no `model` or `function`"),
        ({"agents": 'agent = [{ name = "x", model = "m" }, { name = "X", model = "m" }]\n'}, "two agents"),
        ({"keys": "budgets = [900, 300]"}, "`budgets` must rise"),
        ({"keys": "round = 2"}, 'Did you mean "rounds"'),
        ({"keys": 'answers = "weights"'}, r"Add \[portfolio\]"),
        ({"keys": '[arguments]\napi_key = "FAKE"'}, "`api_key` is a secret"),
        ({"keys": 'choices = ["up", "down"]'}, "line 2, column outcome: 'yes' is not one of the choices"),
        ({"keys": 'answers = "number"'}, "line 2, column outcome: 'yes' is not a number"),
        ({"keys": "held_out_from = 2024-01-01"}, "needs the time of each event"),
        ({"events": "event,question,time\nq,Q,2024-01-01\n"}, "declare `horizon_days`"),
        ({"events": "event,question\nq,One?\nQ,Two?\n"}, "line 3, column event: Q is also the event of"),
        ({"events": "event,question\n"}, "no rows"),
        ({"events": "name,question\nq,Q\n"}, "no column event"),
        ({"documents": "id,event,Analyst,text\nd,q1,Ann,T\n"}, "the column Analyst holds the agents' names"),
        ({"documents": "id,event,text\nd,q9,T\n"}, 'no event "q9"'),
        ({"documents": "id,event,agent,text\nd,q1,anne,T\n"}, 'no agent "anne". Did you mean "ann"'),
        ({"documents": "id,event,text\nd,q1,T\nd,q1,U\n"}, "d also names a different document"),
    ],
)
def test_a_study_that_cannot_be_run_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        Project(tmp_path, **changes).load()
