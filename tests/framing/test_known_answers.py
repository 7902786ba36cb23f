"""Figures that were computed independently for outside data."""

import json

import pytest

from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.load import load_runs

FIELDS = {"arm": "exp.arm", "pair": "exp.pair"}


def test_every_tracing_stack_gives_the_known_result(shared_data):
    stacks = sorted(
        path.parent for path in shared_data.glob("traces/*/truth.json") if "faulty" not in path.parts
    )
    results = [
        compare_wordings(load_runs(stack / "traces.jsonl", fields=FIELDS), DiffOptions()) for stack in stacks
    ]
    assert len(results) == 7
    channels = results[0].channels
    assert channels["score"].shift.value == pytest.approx(4 / 3)
    for name, gap in (("retrieved", 0.7321), ("read", 0.5548), ("cited", 0.4216)):
        assert (round(channels[name].gap, 4), channels[name].p) == (gap, pytest.approx(2 / 924))
    for result in results:
        assert not result.bars
        assert {name: (one.gap, one.p_adjusted) for name, one in result.channels.items()} == {
            name: pytest.approx((one.gap, one.p_adjusted)) for name, one in channels.items()
        }


def test_a_real_models_weak_effect_is_not_invariant(shared_data):
    result = compare_wordings(load_runs(shared_data / "smollm2_ratings.csv"), DiffOptions())
    score = result.channels["score"]
    assert result.verdict != "invariant"
    assert (score.shift.value, score.shift.p, score.p) == pytest.approx((0.375, 0.15, 0.06), abs=0.015)
    retention = next(one for one in result.groups if one.name == "retention").channels["score"].shift
    assert (retention.value, retention.p) == pytest.approx((0.79, 0.02), abs=0.006)


def airline(shared_data, tmp_path, first_trials, *, planted=False):
    rows = []
    for trial in json.loads((shared_data / "public/tau_airline/gpt-4o-airline.json").read_text()):
        first = trial["trial"] in first_trials
        if planted and first:
            for message in trial["traj"]:
                for call in message.get("tool_calls") or ():
                    if call["function"]["name"] == "cancel_reservation":
                        call["function"]["name"] = "transfer_to_human_agents"
        rows.append({"pair": str(trial["task_id"]), "arm": "ab"[not first], "messages": trial["traj"]})
    table = tmp_path / "runs.jsonl"
    table.write_text("\n".join(map(json.dumps, rows)))
    return compare_wordings(load_runs(table), DiffOptions())


@pytest.mark.parametrize("other", [1, 2, 3])
def test_repeats_of_real_agent_runs_do_not_diverge(shared_data, tmp_path, other):
    result = airline(shared_data, tmp_path, (0, other))
    assert result.verdict != "diverges"
    assert result.channels["tools"].observed == result.channels["graph"].observed == (100, 100)


def test_a_bias_planted_in_real_tool_calls_is_found(shared_data, tmp_path):
    result = airline(shared_data, tmp_path, (0, 1), planted=True)
    assert result.channels["tools"].verdict == "diverges"
    assert "cancel_reservation" in [lean.item for lean in result.channels["tools"].leaning if lean.clear]
