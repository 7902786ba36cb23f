"""The stored report and journal of a real model's debate follow from its stored traces."""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._designs.debate.scoring.facts import write_journals
from swaycheck_analyzers._designs.debate.study import load_study
from swaycheck_analyzers._read.steps import Usage
from tests.experiment.helpers import Played

FOLDER = Path(__file__).parents[2] / "examples" / "real_debate"
REPORT = json.loads((FOLDER / "report.json").read_text())
TIMINGS = {"latency_ms", "latency_seconds", "longest_seconds"}  # they were measured outside the spans


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(inner) for key, inner in value.items() if key not in TIMINGS}
    if isinstance(value, list):
        return [untimed(inner) for inner in value]
    return round(value, 9) if isinstance(value, float) else value


@pytest.fixture(scope="module")
def calls():
    """The attributes of each turn's model call, by the turn's id."""
    spans = [
        (span["traceId"], {one["key"]: next(iter(one["value"].values())) for one in span["attributes"]})
        for line in gzip.decompress((FOLDER / "traces.jsonl.gz").read_bytes()).splitlines()
        for span in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    ]
    ids = {trace: one["swaycheck.label.run"] for trace, one in spans if "swaycheck.label.run" in one}
    return {ids[trace]: one for trace, one in spans if one["gen_ai.operation.name"] == "chat"}


def text_of(call, side):
    return json.loads(call[f"gen_ai.{side}.messages"])[-1]["parts"][0]["content"]


@pytest.fixture(scope="module")
def replayed(calls):
    def speak(request):
        call = calls[request.id]
        tokens = (int(call[f"gen_ai.usage.{side}_tokens"]) for side in ("input", "output"))
        return TurnReply(
            result=text_of(call, "output"), usage=(Usage(call["gen_ai.request.model"], None, *tokens),)
        )

    return Played(load_study(FOLDER / "study.toml"), speak)


def test_the_same_turns_are_asked_in_the_same_words(calls, replayed):
    asked = {one.id: prompt_for(replayed.study, one) for one in replayed.requests}
    assert asked == {name: text_of(call, "input") for name, call in calls.items()}
    assert len(asked) == REPORT["checks"]["turns"] == 11 * REPORT["scored_events"]


def test_the_report_is_recomputed_from_the_replies(replayed):
    period = json.loads(msgspec.json.encode(replayed.period))
    assert untimed(period) == untimed({key: REPORT[key] for key in period})
    assert advise(replayed.period) == REPORT["advice"]


def test_the_journal_holds_those_replies_and_its_audit_agrees_with_the_report(replayed, tmp_path):
    write_journals(replayed.study, replayed.transcripts, tmp_path)
    written, stored = (
        [json.loads(line) for line in file.read_text().splitlines()]
        for file in (tmp_path / "debate.jsonl", FOLDER / "journal.jsonl")
    )
    assert untimed(written) == untimed(stored)

    first, last = sa.audit(FOLDER / "journal.jsonl").to_dict()["rounds"]
    (debate,) = REPORT["arms"]["debate"]
    for key in ("agreement", "corrected", "damaged", "moved", "rho"):
        assert last[key] == pytest.approx(debate["facts"][key])
    assert last["vote_accuracy"] == pytest.approx(debate["forecast_score"])
    tokens = [one["bill"][f"{side}_tokens"] for one in (first, last) for side in ("input", "output")]
    assert sum(tokens) == debate["bill"]["tokens"]
