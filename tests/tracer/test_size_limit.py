import contextvars
import itertools
import json
import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

import swaycheck
import swaycheck_analyzers as sa
from swaycheck._contract.losses import LOSSES_FILE
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.selection import as_moment, selection_of
from tests.tracer.spans import in_run, run_script

LIMIT = 2**18
echo = swaycheck.tool(lambda value: value, name="echo")
analyst = swaycheck.agent(lambda prompt: {"score": len(echo(prompt)) % 5}, name="analyst")


@pytest.fixture(autouse=True)
def limit(traces, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_MAX_MB", str(LIMIT / 2**20))


def flood(runs=60):
    for number in range(runs):
        analyst(f"{number} " + "word " * 400)


def size(traces):
    return sum(file.stat().st_size for file in traces.files())


def losses(traces, **options):
    notices = load_runs(traces.folder, **options).notices
    return [notice for notice in notices if notice.code == "pruned"]


def arms(traces):
    return sorted((run.arm, run.status, run.tools) for run in load_runs(traces.folder).runs if run.arm)


def test_traffic_takes_only_whole_unlabelled_runs_and_spoils_no_comparison_of_labels(traces):
    for arm in ["positive", "negative"] * 3:
        with swaycheck.labels(arm=arm):
            analyst(arm)
        flood(20)
    assert size(traces) <= LIMIT
    traces.assert_whole()
    assert [status for _, status, _ in arms(traces)] == ["ok"] * 6
    mark = json.loads((traces.folder / LOSSES_FILE).read_text())
    assert (mark["format"], mark["unlabelled"]["runs"]) == (1, 126 - len(traces.roots()))
    assert [notice.against for notice in losses(traces)] == [None]
    assert "pruned" not in sa.diff(traces.folder).to_dict()["conditions"]["complete"]["codes"]


def test_lost_traffic_counts_where_arms_come_from_elsewhere_until_since_leaves_it_out(traces):
    flood()
    (notice,) = losses(traces, fields={"arm": "gen_ai.agent.name"})
    assert (notice.against, "--since 20" in notice.message) == ("complete", True)
    assert [notice.against for notice in losses(traces)] == ["complete"]  # as when --pairs gives the arms
    since = selection_of(None, as_moment(int(traces.roots()[-1].raw["startTimeUnixNano"])), None)
    assert losses(traces, selection=since) == []


def test_a_run_that_is_labelled_midway_is_kept_whatever_traffic_passes_before_and_after(traces):
    def beside():
        thread = threading.Thread(target=flood)
        contextvars.Context().run(thread.start)
        thread.join()

    @swaycheck.agent
    def slow():
        echo("before")
        beside()
        swaycheck.label(arm="b")
        beside()
        return echo("after")

    slow()
    flood()
    assert arms(traces) == [("b", "ok", ("echo", "echo"))]


def test_a_labelled_run_keeps_the_steps_of_its_workers_while_killed_runs_go(tmp_path, traces):
    code = """
        import multiprocessing, os, swaycheck
        @swaycheck.tool
        def echo(value):
            return value

        @swaycheck.agent
        def analyst():
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.map(echo, "ab")

        with swaycheck.labels(arm="a"):
            analyst()
        killed = swaycheck.agent(lambda prompt: os._exit(0))
        for _ in range(40):
            if not os.fork():
                killed("word " * 2000)
            os.wait()
    """
    run_script(tmp_path, code)
    assert arms(traces) == [("a", "ok", ("echo", "echo"))]
    assert size(traces) <= LIMIT
    assert json.loads((traces.folder / LOSSES_FILE).read_text()).keys() == {"format", "unlabelled"}


def test_the_labelled_runs_of_an_earlier_release_are_kept(traces):
    traces.folder.mkdir()
    (stored,) = (Path(__file__).parents[1] / "stored" / "0.1.0").glob("trace*.jsonl")
    shutil.copy(stored, traces.folder / "spans-20260101T000000-1-0000000a.jsonl")
    before = arms(traces)
    flood()
    assert losses(traces)
    assert arms(traces) == before != []


def test_once_labelled_runs_fill_the_folder_new_ones_are_not_written_until_there_is_room(tmp_path, traces):
    for arm in ["positive", "negative"] * 30:
        with swaycheck.labels(arm=arm):
            flood(1)
    in_run(swaycheck.label, arm="positive")
    assert 0.9 * LIMIT < size(traces) <= LIMIT
    traces.assert_whole()
    assert json.loads((traces.folder / LOSSES_FILE).read_text())["labelled"]["runs"] == 61 - len(arms(traces))
    assert "pruned" in sa.diff(traces.folder).to_dict()["conditions"]["complete"]["codes"]
    for file in traces.files():
        file.rename(tmp_path / file.name)
    os.utime(traces.folder, (0, 0))  # as the clock of a file system may not have ticked
    analyst("again")
    assert [root.prompt for root in traces.roots()] == ["again"]


@pytest.mark.slow
def test_many_workers_keep_to_one_limit(tmp_path, traces):
    code = """
        import glob, os, swaycheck
        analyst = swaycheck.agent(len)
        for _ in range(16):
            if not os.fork():
                for _ in range(40):
                    analyst("word " * 200)
                os._exit(0)
        peak = 0
        for _ in range(16):
            os.wait()
            try:
                peak = max(peak, sum(map(os.path.getsize, glob.glob("traces/*"))))
            except FileNotFoundError:
                pass
        print(peak)
    """
    assert LIMIT / 2 < int(run_script(tmp_path, code).stdout) <= LIMIT


def test_a_first_call_does_not_list_the_folder(traces, monkeypatch):
    monkeypatch.delenv("SWAYCHECK_MAX_MB")
    traces.folder.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("swaycheck._record.pruning.prune", None)
        analyst("first")
    assert len(traces.roots()) == 1


def test_a_clock_that_runs_backwards_changes_neither_order_nor_what_is_pruned(traces, monkeypatch):
    backwards = itertools.count(time.time_ns(), -(10**9))
    monkeypatch.setattr(time, "time_ns", lambda: next(backwards))
    monkeypatch.setattr("swaycheck._record.steps.time_ns", time.time_ns)
    flood()
    numbers = sorted(int(root.prompt.split()[0]) for root in traces.roots())
    assert numbers == list(range(numbers[0], 60)) != list(range(60))
    tool, root = (span.raw for span in traces.all()[-2:])
    times = [root["startTimeUnixNano"], tool["startTimeUnixNano"], tool["endTimeUnixNano"]]
    assert times[0] < times[1] < times[2] < root["endTimeUnixNano"]


@pytest.mark.parametrize(("back", "status"), [(60, "ok"), (0, "failed")])
def test_a_retry_that_seems_to_precede_its_run_is_read_as_the_last_call(traces, back, status):
    replies = iter([None, "Rating: 4/5"] if back else ["Rating: 4/5", None])
    model = swaycheck.model(lambda prompt: next(replies) or 1 / 0)

    @swaycheck.agent
    def retrying(prompt):
        for _ in range(2):
            with suppress(ZeroDivisionError):
                model(prompt)
        return "Rating: 4/5"

    retrying("Rate it.")
    (answered,) = [span.raw for span in traces.all("chat") if not span.error]
    for file in traces.files():
        text = file.read_text()
        for moment in (answered["startTimeUnixNano"], answered["endTimeUnixNano"]):
            text = text.replace(moment, str(int(moment) - back * 10**9))
        file.write_text(text)
    (run,) = load_runs(traces.folder).runs
    assert run.status == status


def test_a_damaged_mark_bars_a_pass_and_a_newer_one_is_refused(traces):
    with swaycheck.labels(arm="a"):
        analyst("a")
    (traces.folder / LOSSES_FILE).write_text("{")
    flood()
    assert [notice.against for notice in losses(traces)] == ["complete"]
    (traces.folder / LOSSES_FILE).write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer swaycheck"):
        losses(traces)


def test_an_audit_says_that_debates_were_lost(traces):
    bull, bear = (swaycheck.agent(lambda _, side=side: side, name=side) for side in ("buy", "sell"))
    debate = swaycheck.agent(lambda question: [bull(question), bear(question)], name="desk")
    for number in range(60):
        debate(f"{number} " + "word " * 400)
    assert "pruned" in {warning["code"] for warning in sa.audit(traces.folder).to_dict()["warnings"]}


def test_mitigated_traffic_is_pruned_like_any_other(traces, tmp_path):
    recipe = {"kind": "both_sides", "format": 1, "wordings": [["It kept {p}%.", "It lost {q}%."]]}
    (file := tmp_path / "both_sides.json").write_text(json.dumps(recipe))
    mitigated = swaycheck.mitigate(analyst, file)
    for number in range(60):
        mitigated(f"It kept {number + 1}%. " + "word " * 400)
    runs = load_runs(traces.folder).runs
    assert all("mitigated" in run.labels for run in runs)
    assert any("kept 60%" in run.prompt for run in runs)
    assert len(runs) < 60
