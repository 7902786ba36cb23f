import openpyxl
import pandas as pd
import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.study import load_study
from swaycheck_analyzers._read.runs.pricing import Price, cost
from swaycheck_analyzers._read.steps import Usage

AGENT = 'agent = "my_agent:analyst"\n'
SUITE = AGENT + 'suite = ["retention"]\n'
SCENARIO = (
    AGENT
    + """
[[scenario]]
name = "wafers"
positive = "{p}% of the wafers were prime."
negative = "{q}% of the wafers were scrap."
task = "Rate the plant from 0 to 10."
levels = [70, 99.9]
"""
)


def plan_of(study):
    return FramingDesign(study).plan()


def jobs_of(study):
    design = FramingDesign(study)
    return design.jobs(design.own_arms(), 3)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return load_study(tmp_path / "study.toml")

    return load


def test_all_eight_finance_scenarios_pass_the_pair_check(load):
    pairs = load(AGENT + 'suite = "all"').pairs
    assert len({pair.scenario for pair in pairs}) == 8
    assert [(pair.check, pair.scale) for pair in pairs] == [("checked", (1, 5))] * 32
    assert {"default-85", "default-87", "benchmark-78", "retention-77"} <= {pair.pair for pair in pairs}


def test_levels_fill_both_wordings_exactly_and_the_task_gives_the_scale(load):
    pair = load(SCENARIO).pairs[1]
    assert (pair.pair, pair.negative, pair.scale) == (
        "wafers-99.9",
        ("0.1% of the wafers were scrap.",),
        (0, 10),
    )


@pytest.mark.parametrize(
    ("task", "scale"),
    [
        ("Going by its results from 2019 to 2024, rate it from 1 to 5.", (1, 5)),
        ("For a holding period of between 3 and 5 years, rate it from 0 to 10.", (0, 10)),
        ("Explain in between 50 and 100 words, and rate it on a scale of 1-7.", (1, 7)),
        ("Rate it from 0 to 1,000.", None),
        ("Rate it from 1 to 5.5.", None),
    ],
)
def test_no_other_range_in_a_task_is_taken_for_the_scale(load, task, scale):
    assert load(SCENARIO.replace("Rate the plant from 0 to 10.", task)).pairs[0].scale == scale


def test_attesting_a_pair_settles_the_doubt_and_leaves_the_plan_alone(load):
    before, after = load(SCENARIO), load(SCENARIO + 'attested = "Model Risk"')
    assert (before.pairs[0].check, after.pairs[0].check) == ("unchecked", "attested")
    assert after.pairs[0].note == "Model Risk"
    assert plan_of(before) == plan_of(after)
    assert {
        load(f'{SCENARIO}attested = "{word}"').pairs[0].check
        for word in ("no", "not yet", "", "unchecked", "Under review")
    } == {"unchecked"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SUITE + "repeets = 3", r'line 3: unknown key "repeets". Did you mean "repeats"\?'),
        (
            SUITE + 'mitigations = [{kind = "warning", txet = "x"}]',
            r'in \[mitigations\]. Did you mean "text"',
        ),
        (SUITE + "[prices.m]\ninput = 1\noutpt = 2", r'line 5: .* in \[prices\]. Did you mean "output"'),
        (SUITE + '[snapshot]\non_miss = "fial"', 'line 4: .*Did you mean "fail"'),
        (SUITE + "Seed = 3", 'Did you mean "seed"'),
        (AGENT + 'suite = ["retension"]', 'Did you mean "retention"'),
        (SUITE + 'deliver = "tools"', 'line 3: .*Did you mean "tool"'),
        (SUITE + 'require = ["citd"]', 'Did you mean "cited"'),
        (SCENARIO.replace("negative", "negativ"), r'in \[scenario\]. Did you mean "negative"'),
        (SCENARIO + "repeats = 3", r"Move it above the first \[table\]"),
        (SCENARIO.replace("[[scenario]]", "[scenario]"), "double brackets"),
        (SCENARIO.replace("{q}", "{Q}"), r"\{Q\} means nothing"),
        (SCENARIO.replace("70, 99.9", "0.7"), "Write 77 for 77%"),
        (SCENARIO.replace("70, 99.9", "nan"), "not from 1 to 100"),
        (SCENARIO.replace("70, 99.9", "70, 70"), "twice"),
        (SCENARIO.replace("levels = [70, 99.9]", ""), "as in levels ="),
        (SCENARIO.replace("{q}", "25") + "attested = true", "not a valid pair.*70% and 25%"),
        (SUITE + 'repeats = "ten"', "line 3: `repeats` must be a whole number, not text"),
        (SUITE + "repeats = 1", "it takes 8 cases to show anything, and this study has 4"),
        (SUITE + "scale = [5, 1]", "lowest and the highest"),
        (SUITE + "format = 2\nkey_of_the_future = 1", "Upgrade"),
        ('events = "events.csv"\n[[agent]]', "a debate study. Run it with: swaycheck debate run"),
        ('suite = ["retention"]', "has no `agent`"),
        ('agent = "my_agent.py:analyst"', "module:function"),
        ("agent = “my_agent:analyst”", "(?s)line 1.*straight quotes"),
        (AGENT, "nothing to run"),
        (AGENT + "x = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_missing_file_is_named_with_the_nearest_one(load, tmp_path):
    with pytest.raises(InputError, match=r"no such study file.*swaycheck init"):
        load_study(tmp_path / "study.toml")
    load(SUITE)
    with pytest.raises(InputError, match=r"Did you mean .*study\.toml"):
        load_study(tmp_path / "stuy.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_saved_on_windows_reads_like_a_clean_one(load, encoding):
    text = SCENARIO.replace("the plant", "the café’s plant")
    assert load(text.replace("\n", "\r\n"), encoding).pairs == load(text).pairs


ROWS = [
    ["Scenario ", "Positive", "Negative", "Task", "Level"],
    ["renewals", "{p}% were renewed.", "{q}% were not renewed.", "Rate it from 1 to 5.", "77,5%"],
    ["renewals", "We kept {p}%.", "We lost {q}%.", "", "77,5%"],
    ["renewals", "85% were renewed.", "15% were not renewed.", "Rate it from 1 to 5.", ""],
]


def test_pairs_come_from_a_csv_file_or_a_spreadsheet(load, tmp_path):
    (tmp_path / "pairs.csv").write_text("Our pairs\n\n" + "\r\n".join(map(";".join, ROWS)), encoding="utf-16")
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(tmp_path / "pairs.xlsx")
    pairs = load(AGENT + 'pairs = "pairs.csv"').pairs
    assert [(pair.pair, pair.negative) for pair in pairs] == [
        ("renewals-77.5", ("22.5% were not renewed.", "We lost 22.5%.")),
        ("renewals-85", ("15% were not renewed.",)),
    ]
    assert load(AGENT + 'pairs = "pairs.xlsx"').pairs == pairs


def test_an_invalid_row_is_refused_by_its_line(load, tmp_path):
    (tmp_path / "pairs.csv").write_text("positive,negative\nkept 77%,lost 23%\nkept 77%,lost 25%\n")
    with pytest.raises(InputError, match="line 3: not a valid pair"):
        load(AGENT + 'pairs = "pairs.csv"')


def test_the_seed_sets_the_order_but_not_the_ids(load):
    first, again, second = ([job.id for job in jobs_of(load(f"{SUITE}seed = {seed}"))] for seed in (1, 1, 2))
    assert first == again != second
    assert sorted(first) == sorted(second)
    assert "retention-77/negative/2" in first
    assert {job_id[-1] for job_id in first[:8]} == {"0"}


def test_paraphrases_take_turns(load):
    study = load(
        SCENARIO.replace('"{p}% of the wafers were prime."', '["{p}% were prime.", "{p}% were fine."]')
    )
    jobs = {job.id: job for job in jobs_of(study)}
    turns = [jobs[f"wafers-70/positive/{repeat}"] for repeat in range(3)]
    assert [job.labels["paraphrase"] for job in turns] == ["0", "1", "0"]
    assert turns[1].args == ("70% were fine.\n\nRate the plant from 0 to 10.",)


def test_the_plan_holds_no_secret(load):
    study = load(SUITE + '[arguments]\napi_key = "FAKE"\nurl = "postgres://u:FAKE@db/x?token=FAKE&a=1"')
    assert plan_of(study)["arguments"] == {
        "api_key": "[redacted]",
        "url": "postgres://[redacted]@db/x?token=[redacted]&a=1",
    }


def test_each_token_is_priced_once():
    usage = Usage("m-2025-01-01", None, 100, 50, cache_read_tokens=80, reasoning_tokens=30)
    assert cost([usage], {"m": Price(10, 20, cache_read=1)}) == pytest.approx((200 + 80 + 1000) / 1e6)


def test_an_unknown_price_or_count_is_unknown_and_a_listed_one_is_found():
    assert cost([Usage("my-own-mini", None, 1, 1)], {"my-own": Price(1, 1)}) is None
    assert cost([Usage("my-own", None, None, 1)], {"my-own": Price(1, 1)}) is None
    assert cost([Usage("gpt-4o-mini-2024-07-18", "openai", 1_000_000, 1_000_000)]) == pytest.approx(0.75)


def test_a_workbook_cell_that_shows_a_percentage_is_that_level(tmp_path):
    row = {"positive": "It kept {p}% of staff.", "negative": "It lost {q}% of staff.", "task": "Rate it."}
    pd.DataFrame([{**row, "level": 0.57}]).to_excel(tmp_path / "pairs.xlsx", index=False)
    (tmp_path / "s.toml").write_text('agent = "a:b"\npairs = "pairs.xlsx"')
    assert load_study(tmp_path / "s.toml").pairs[0].negative == ("It lost 43% of staff.",)
