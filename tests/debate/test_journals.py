import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from swaycheck_analyzers._audit import load
from swaycheck_analyzers._audit.reading import rows as reading_rows
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.debate import app
from tests.debate.journals import SOURCE, audit_files, codes, debate, row, save

CLAIM = {"text": "It kept 79%", "source": "release", "value": 79}
ROWS = debate(
    ["buy", "sell"], ["buy", "buy"], outcome="buy", time="2025-03-03", sources=[SOURCE], claims=[CLAIM]
)


def run(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_every_format_gives_one_audit(audit, tmp_path, suffix):
    path, frame = tmp_path / f"saved.{suffix}", pd.DataFrame(ROWS).rename(columns={"agent": "Speaker"})
    {
        "csv": lambda: frame.to_csv(path, sep=";", index=False, encoding="utf-16"),
        "xlsx": lambda: frame.astype({"sources": str, "claims": str}).to_excel(path, startrow=2, index=False),
        "parquet": lambda: frame.to_parquet(path),
        "json": lambda: frame.to_json(path, orient="records", indent=2),
    }[suffix]()
    found, expected = audit_files(path, fields={"agent": "speaker"}), audit(ROWS)
    assert (found["events"], found["rounds"]) == (expected["events"], expected["rounds"])


@pytest.mark.parametrize("column", ["Speaker", "debater", "name"])
def test_the_agents_column_may_have_a_usual_synonym(audit, column):
    rows = [{(column if key == "agent" else key): value for key, value in one.items()} for one in ROWS]
    assert audit(rows)["events"] == audit(ROWS)["events"]


def test_a_streamed_journal_reads_like_a_whole_one(audit, monkeypatch):
    whole = audit(ROWS)
    monkeypatch.setattr(load, "_STREAMED_FROM_BYTES", 0)
    monkeypatch.setattr(load, "read_table", None)
    assert audit(ROWS) == whole


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"event": "e", "who": "a", "round": 0, "answer": 1}] * 2, "no column agent.*--field agent="),
        ([ROWS[0], row("a", "first", "buy")], "line 2, column round: 'first' is not a round"),
        ([ROWS[0], row(None, 0, "buy")], "line 2, column agent: it is empty"),
        ([ROWS[0], row("b", 0, {"AAA": "lots"})], "line 2, column answer"),
        ([ROWS[0], row("b", 0, "buy", time="soon")], "line 2, column time"),
        ([ROWS[0], row("b", 0, "buy", outcome="sell")], "two outcomes, buy and sell"),
        ([ROWS[0], row("b", 0, "buy", format=2)], "format 2"),
        ([ROWS[0], row("b", 0, "buy", claims='[{"text": "It kept')], "column claims.*broken JSON"),
        ([row("a", 10**6, "buy")], "past the limit"),
    ],
)
def test_bad_input_names_its_place_and_fix(audit, rows, message):
    with pytest.raises(InputError, match=message):
        audit(rows)


def test_a_confidence_in_words_does_not_stop_the_audit(audit):
    assert "unreadable_confidence" in codes(audit(debate(["buy", "buy"], confidence="high"))["warnings"])


def test_duplicate_rows_count_once(audit):
    report = audit(ROWS + ROWS)
    assert report["rounds"] == audit(ROWS)["rounds"]
    assert "duplicate_rows" in codes(report["warnings"])


def test_an_absent_agent_keeps_its_answer(audit):
    report = audit(
        debate(["buy", "buy", "sell"], event="short") + debate(["buy", "buy", "sell"]) + [row("c", 1, "sell")]
    )
    assert [one["decision"] for one in report["events"]] == ["buy", "buy"]
    assert {"missing_statements", "uneven_rounds"} <= set(codes(report["warnings"]))


def test_a_journal_that_starts_after_round_0_has_no_independent_round(audit):
    assert codes(audit([row("a", 1, "buy", format=1), row("b", 1, "buy")])["events"][0]["flags"]) == [
        "no_independent_round"
    ]


def test_a_second_first_answer_does_not_replace_the_first(audit):
    (event,) = audit([row("a", 0, "buy"), row("a", 0, "sell")])["events"]
    assert (event["decision"], codes(event["flags"])) == ("buy", ["first_answer_changed"])


def test_an_earlier_audit_shows_that_a_first_answer_was_rewritten(tmp_path):
    journal, first, second = tmp_path / "journal.jsonl", tmp_path / "first.json", tmp_path / "second.json"
    run(save(journal, debate(["buy", "sell"])), "--json", first)

    save(journal, debate(["buy", "sell"], ["buy", "sell"], outcome="buy"))
    assert audit_files(journal, first)["flag_counts"] == {}

    run(save(journal, debate(["buy", "buy"])), first, "--json", second)
    for earlier in (first, second):
        flags = audit_files(journal, earlier)["events"][0]["flags"]
        assert [(one["code"], one["agent"]) for one in flags] == [("first_answer_changed", "b")]

    first.write_text(json.dumps(json.loads(first.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        audit_files(journal, first)


@pytest.mark.parametrize(("planned", "warned"), [(2, False), (3, True)])
def test_rounds_held_are_checked_against_the_plan(audit, planned, warned):
    report = audit(debate(["x", "y"], ["x", "y"], planned_rounds=planned))
    assert ("rounds_not_as_planned" in codes(report["warnings"])) is warned


def test_a_report_never_overwrites_its_journal(tmp_path):
    journal = save(tmp_path / "journal.jsonl", ROWS)
    with pytest.raises(InputError, match="overwritten"):
        run(journal, "--json", journal)


def test_users_text_stays_text(tmp_path):
    hostile = "</script><b>x</b>[bold]\x1b[2J"
    sources = [SOURCE | {"id": hostile}, SOURCE]
    rows = [
        row(hostile + agent, number, answer, hostile, sources=sources, claims=[CLAIM | {"text": hostile}])
        for agent, number, answer in [("a", 0, "<b>y"), ("b", 0, "n"), ("b", 1, "<b>y")]
    ]
    printed = run(save(tmp_path / "journal.jsonl", rows), "--html", tmp_path / "audit.html").stdout
    page = (tmp_path / "audit.html").read_text()
    assert "[bold]" in printed
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    assert "\x1b" not in printed + page


@pytest.mark.parametrize("answers", [["x", None], [1.5, 4], [{"A": 1}, {"B": 1}], [None, None]])
def test_every_kind_of_answer_reaches_all_three_reports(tmp_path, answers):
    rows = [
        one for n in range(4) for one in debate(answers, answers[::-1], event=f"e{n}", outcome=answers[n % 2])
    ]
    printed = run(
        save(tmp_path / "j.jsonl", rows), "--json", tmp_path / "a.json", "--html", tmp_path / "a.html"
    ).stdout
    report = json.loads((tmp_path / "a.json").read_text())
    assert report == audit_files(tmp_path / "j.jsonl")
    assert printed.startswith(report["summary"][:60])
    assert f"<h1>{report['summary']}</h1>" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("filler", ["(", "\n", "1+", "1,", "9"])
def test_a_reply_that_degenerates_into_repetition_is_still_audited(audit, filler):
    text = "a = " + filler * 20_000 + " x\nAnswer: yes"
    assert audit([row("a", 0, text)])["events"][0]["decision"] == "yes"


def test_text_around_a_list_of_sources_does_not_turn_its_pieces_into_sources(audit):
    with pytest.raises(InputError, match=r"column sources.*broken JSON"):
        audit([row("a", 0, "buy", sources='**[{"id": "x", "text": "Up, up, and away"}]**')])


def test_journals_may_come_from_a_generator(tmp_path):
    save(tmp_path / "journal.jsonl", ROWS)
    assert len(load.load_journal(tmp_path.glob("*.jsonl")).statements) == len(ROWS)


@pytest.mark.parametrize("due", ["2025-02-27", "2025-02-27 00:00:00"])
def test_a_date_saved_as_its_midnight_does_not_make_that_days_sources_late(audit, due):
    report = audit(debate(["buy", "buy"], time=due, sources=[SOURCE | {"published": "2025-02-27 16:00"}]))
    assert report["flag_counts"] == {}
    assert "unclear_time" in codes(report["warnings"])


@pytest.mark.parametrize(
    ("answer", "decision"),
    [
        ({"probability": 0.7, "confidence": 0.9}, 0.7),
        ({"score": 4, "confidence": 0.8}, 4),
        ({"action": "BUY", "confidence": 0.8}, "buy"),
        ({"A": 0.6, "B": 0.4, "confidence": 0.8, "reason": "Both are cheap."}, {"A": 0.6, "B": 0.4}),
        ({"A": 40, "B": 30}, {"A": 0.4, "B": 0.3}),
        ({"A": 1.5, "B": -0.7}, {"A": 1.5, "B": -0.7}),
    ],
)
def test_a_mapping_is_weights_only_in_its_assets(audit, answer, decision):
    assert audit([row("a", 0, answer)])["events"][0]["decision"] == decision


def test_a_newer_journal_is_refused_whatever_its_columns(audit):
    with pytest.raises(InputError, match=r"format 2.*Upgrade swaycheck"):
        audit([{"format": 2, "case": "e", "speaker": "a"}] * 2)


def test_the_hashes_of_first_answers_never_change(audit):
    rows = [
        row("a", 0, "Buy", confidence=0.8, claims=[CLAIM], text="Größe zählt."),
        row("b", 0, "All in all, we would buy."),
        row("a", 0, 1e22, event="number"),
        row("a", 0, {"B": 0.25, "A": 0.75}, event="weights"),
    ]
    assert [one["first_answers"] for one in audit(rows)["events"]] == [
        {"a": "8bdf6acd0181a342ee8cfd6485519bf0", "b": "3c045c4c09fe355593f60908941f7541"},
        {"a": "154d3694090ff4dd489ebcefe48b39fb"},
        {"a": "d0dcddf339f16e9f8322b5f9d2fc1d46"},
    ]


def test_prose_that_a_later_release_reads_better_is_not_a_changed_first_answer(audit, monkeypatch):
    rows = [row("a", 0, "Acme is, all told, a keeper")]
    (before,) = audit(rows)["events"]
    monkeypatch.setattr(reading_rows, "as_position", lambda *_: "hold")
    (after,) = audit(rows)["events"]
    assert before["decision"] != after["decision"] == "hold"
    assert before["first_answers"] == after["first_answers"]


def test_a_simulated_journal_says_so_in_every_report(tmp_path):
    journal = save(tmp_path / "journal.jsonl", debate(["buy", "sell"], simulated=True))
    assert run(journal, "--html", tmp_path / "audit.html").stdout.startswith("Simulated")
    assert "<strong>Simulated." in (tmp_path / "audit.html").read_text()
    assert audit_files(journal)["simulated"]


def test_an_unknown_kind_of_numbers_is_refused(audit):
    with pytest.raises(InputError, match='give "exact" or "estimates"'):
        audit(ROWS, numbers="estimate")


def test_the_summary_says_what_talk_did_to_the_vote_and_that_no_reasons_were_logged(audit):
    rounds = ["buy", "sell", "sell"], ["buy", "buy", "buy"]
    summary = audit([one for n in range(10) for one in debate(*rounds, event=f"e{n}", outcome="buy")])[
        "summary"
    ]
    assert "20 answers changed for reasons unknown; the vote went from 0% to 100% right." in summary


def test_an_agent_that_heard_nobody_did_not_herd(audit):
    rows = debate(["buy", "sell", "sell"], ["buy"] * 3, text="I think so.", heard=[])
    rows[-1]["heard"] = "A"
    (event,) = audit(rows)["events"]
    assert [one["basis"] for one in event["moves"]] == ["alone", "none"]
    with pytest.raises(InputError, match="no agent"):
        audit(debate(["buy", "sell"], heard=["z"]))


def test_a_spreadsheets_error_casts_no_vote(audit):
    report = audit(debate(["#DIV/0!", "#DIV/0!", "buy"], outcome="#REF!"))
    assert (report["events"][0]["decision"], report["events"][0]["outcome"]) == ("buy", None)
    assert "unreadable_answers" in codes(report["warnings"])


LOG = [
    {"date": f"2025-01-{day:02}", "ticker": ticker, "agent": agent, "round": 0, "answer": answer}
    for day in range(1, 7)
    for ticker, answer in (("AAA", "buy"), ("BBB", "sell"))
    for agent in "ab"
]


def test_an_event_may_be_several_columns_and_is_refused_where_it_must_be(audit):
    report = audit(LOG, fields={"event": "date+ticker"})
    assert [one["event"] for one in report["events"]][:2] == ["2025-01-01 AAA", "2025-01-01 BBB"]
    with pytest.raises(InputError, match=r"12 times, an agent has two answers.*event=date\+ticker"):
        audit(LOG, fields={"event": "date"})


def test_usual_names_of_columns_are_read_and_others_are_listed(audit):
    report = audit([row("a", 0, "buy", rationale="Up 5%.", prompt_tokens=7, completion_tokens=2, mood="ok")])
    (only,) = report["rounds"]
    assert (only["unverified"], only["bill"]["input_tokens"], only["bill"]["output_tokens"]) == (1, 7, 2)
    assert "the columns 'mood' were not read" in report["assumptions"][0]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ("e,BUY\nother,sell", None),
        ("e,buy\ne,sell", "line 3.*another outcome"),
        ("x,buy", "none of its events"),
    ],
)
def test_outcomes_may_come_later_in_a_table_of_their_own(tmp_path, outcomes, message):
    journal, table = save(tmp_path / "journal.jsonl", debate(["buy", "buy"])), tmp_path / "events.csv"
    table.write_text(f"Event,Outcome\n{outcomes}\n")
    if message is None:
        assert audit_files(table, journal)["decision_accuracy"] == 1
    else:
        with pytest.raises(InputError, match=message):
            audit_files(journal, table)
    with pytest.raises(InputError, match="no column agent"):
        audit_files(table)


def test_outcomes_in_other_words_than_the_answers_are_not_scored_as_all_wrong(audit):
    rows = [one for n in range(10) for one in debate(["buy", "sell"], event=n, outcome=("up", "down")[n % 2])]
    report = audit(rows)
    assert report["decision_accuracy"] is None
    assert "foreign_outcomes" in codes(report["warnings"])


def test_the_error_suggests_no_column_that_another_field_uses(audit):
    with pytest.raises(InputError, match="--field agent=COLUMN"):
        audit([{"Event": "e", "Round": 0, "Who": "a", "Answer": "buy"}])
