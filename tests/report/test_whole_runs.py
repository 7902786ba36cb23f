"""Every run can be read whole, in the page and in the terminal."""

import html
import json
import re
import shlex
import shutil
from collections import Counter
from dataclasses import replace

import msgspec
import pytest
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._report.comparison import run_list
from swaycheck_analyzers._report.whole_runs import RunArchive, side_by_side
from tests.browser import opened
from tests.report.samples import HOSTILE, SHOWN, biased_runs, report_of

KEY = "sk-" + "a1B2c3D4" * 6
INSTRUCTIONS = "Be a careful analyst. " * 20
PREAMBLE = "Background. " * 2000  # longer than a run keeps of its prompt


def span(trace, number, name, attributes, start, end, **more):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    return {
        "traceId": f"{trace + 1:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" * (number > 1),
        "name": name,
        "startTimeUnixNano": str((1_700_000_000 + trace) * 10**9 + start * 10**6),
        "endTimeUnixNano": str((1_700_000_000 + trace) * 10**9 + end * 10**6),
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()],
        **more,
    }


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def trace(number, arm, word, score):
    """Two searches that overlap, started against the order of their names, and then a long answer."""
    root = {
        "gen_ai.operation.name": "invoke_agent",
        "arm": arm,
        "pair": "p",
        "swaycheck.label.run": f"p/{arm}/{number}",
    }
    failure = {"status": {"code": 2, "message": "disk on fire"}} if score is None else {}
    spans = [span(number, 1, "invoke_agent analyst", root, 0, 90, **failure)]
    for at, name in enumerate(["web_search", "archive_search"]):
        found = [{"id": f"{word}-{at}", "title": f"On {word} {at}", "content": f"password={KEY}"}]
        call = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": {"query": f"{word} {'figures ' * 15}of {name}"},
            "gen_ai.tool.call.result": found,
        }
        spans.append(span(number, 2 + at, f"execute_tool {name}", call, 1 + at, 50))
    answer = f"{'Musing. ' * 3000}Last words {number}.\nScore: {score}"
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": [said("system", INSTRUCTIONS), said("user", f"{PREAMBLE}It was {arm}.")],
        "gen_ai.output.messages": [said("assistant", answer)],
    }
    return [*spans, span(number, 4, "chat", chat, 60, 80)]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    plans = [("positive", "loyalty", 5), ("negative", "churn", 2)] * 2 + [("negative", "churn", None)]
    spans = [one for number, plan in enumerate(plans) for one in trace(number, *plan)]
    file = tmp_path_factory.mktemp("whole") / "traces.json"
    file.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    return file


@pytest.fixture(scope="module")
def page(traces):
    return sa.diff(traces).to_html()


def show(*words):
    return CliRunner().invoke(app, ["show", *map(str, words)])


def test_the_page_holds_every_run_uncut_in_true_order_and_redacted(page):
    runs = re.findall(r'<details class="run".*?</dl>', page, re.DOTALL)
    assert len(runs) == 5
    for run in runs:
        assert re.search(rf"{PREAMBLE}It was \w+\.</dd>", run)
        assert "Last words" in run
        assert run.index("of web_search") < run.index("of archive_search")
        assert re.search(r"On (\w+) 0 \[\1-0\]", run)
        assert INSTRUCTIONS not in run
    assert sum("disk on fire" in run and ">failed<" in run for run in runs) == 1
    assert page[page.index('id="runs"') :].count(INSTRUCTIONS) == 1
    assert KEY not in page


def test_the_first_reading_keeps_no_texts(traces):
    assert [run.calls for run in load_runs(traces).runs] == [None] * 5


def test_the_pages_command_puts_its_two_runs_side_by_side(page):
    command = shlex.split(html.unescape(re.search(r"swaycheck show ([^<]*--run[^<]*)", page)[1]))
    both = show(*command).output
    assert re.search(r"«positive».*«negative»", both)
    assert KEY not in both
    one = show(command[0], "--run", command[2][:6]).output
    assert f"{PREAMBLE}It was positive." in one
    assert "score: 5" in one


def test_show_lists_the_pages_ids_and_refuses_others(traces, page):
    ids = set(re.findall(r'id="run-([0-9a-f]{10})"', page))
    assert set(re.findall(r"  id (\w+)", show(traces).output)) == ids
    assert set(re.findall(r"^Run (\w+)", show(traces, "--all").output, re.MULTILINE)) == ids
    for words, problem in (
        (["--run", "zz"], "no run's id"),
        (["--run", ""], "5 ids"),
        (["--run", "a"] * 3, "one id, or two"),
    ):
        result = show(traces, *words)
        assert result.exit_code != 0
        assert problem in f"{result.output}{result.exception}"


def test_an_archive_gives_whole_runs_and_a_lost_file_is_admitted(traces, tmp_path):
    packed = shutil.make_archive(tmp_path / "packed", "zip", traces.parent)
    result = sa.diff(packed)
    assert "Last words 4" in result.to_html()
    (tmp_path / "packed.zip").unlink()
    assert result.to_html().count("Its trace could not be read") >= 5


def test_each_row_of_a_table_has_its_own_whole_answer(tmp_path):
    rows = [f"{arm},{n},{'so ' * 100}end {arm} {n}" for n in (1, 2, 3) for arm in ("positive", "negative")]
    table = tmp_path / "runs.csv"
    table.write_text("\n".join(["arm,score,answer", *rows]))
    runs = re.findall(r'<details class="run".*?</dl>', sa.diff(table).to_html(), re.DOTALL)
    found = [re.search(r'data-arm="(\w+)".*end \1 (\d).*score: \2', run, re.DOTALL).groups() for run in runs]
    assert len(set(found)) == 6
    assert all("not recorded" in run for run in runs)


def test_findings_lead_to_runs_that_show_them():
    report = report_of(biased_runs())
    listed = run_list.run_list(report.comparison, report.archive)
    for (_, channel, item), holders in listed.items.items():
        if channel in {"keywords", "read"}:
            shown = {
                name: str(one.run.read if channel == "read" else one.run.queries)
                for name, one in listed.runs.items()
            }
            assert holders.ids == {name for name, text in shown.items() if item in text}
    assert {"keywords", "read"} <= {channel for _, channel, _ in listed.items}
    evidence = listed.evidence[report.comparison.arms]
    assert list(evidence) == list(report.comparison.differing)
    for first, second in evidence["score"]:
        assert listed.runs[first].run.score > listed.runs[second].run.score


def test_a_page_past_its_size_keeps_a_fair_sample_and_every_linked_run(monkeypatch):
    runs = biased_runs(repeats=30, pairs=4)
    swapped = msgspec.structs.replace(runs[0], trace_id="f", labels={"study": "s", "variant": "swap"})
    report = replace(report_of(runs), archive=RunArchive([*runs, swapped], command="swaycheck show here"))
    monkeypatch.setattr(run_list, "MOST_RUNS", 80)
    page = report.to_html()
    assert "80 of the 241 runs" in page
    assert "swaycheck show here --all" in page
    assert set(re.findall('href="#(run-[^"]+)', page)) <= set(re.findall('id="(run-[^"]+)', page))
    kept = Counter(re.findall('data-arm="([^"]+)" data-case="([^"]+)"', page))
    assert kept.pop(("positive, swapped evidence", "plain 0")) == 1
    assert len(kept) == 8
    assert min(kept.values()) >= 6
    monkeypatch.setattr(run_list, "MOST_CHARACTERS", 0)
    assert 2 <= report.to_html().count('<details class="run"') < 80


@pytest.mark.slow
def test_the_script_filters_and_pairs_runs_as_the_terminal_does(tmp_path):
    report = report_of(biased_runs(HOSTILE))
    listed = run_list.run_list(report.comparison, report.archive)
    file = tmp_path / "report.html"
    file.write_text(report.to_html(), encoding="utf-8")
    with opened(file) as page:
        page.locator("#leaning [data-item]").first.press("Enter")
        item = page.locator("#run-item :checked").inner_text().split(": ")[1]
        holders = listed.items[report.comparison.arms, "keywords", item]
        assert page.locator(".run:visible").count() == len(holders.ids) < 40
        page.select_option("#run-item", "")
        page.fill("#run-search", "CHURN-1")
        assert page.locator(".run:visible").count() == sum(
            "churn-1" in one.run.read for one in listed.runs.values()
        )

        run = page.locator(".run:visible").last
        run.locator("summary").press("Enter")
        run.get_by_text("Put on the right").press("Enter")
        names = listed.typical[0], run.get_attribute("id").removeprefix("run-")
        rows = side_by_side(*map(listed.runs.get, names))
        assert names[1] in page.locator(".two-runs th").last.inner_text()
        assert page.locator(".two-runs tbody tr").evaluate_all(
            "rows => rows.map(row => !!row.className)"
        ) == [row.differs for row in rows]
        assert "churn" in page.locator(".two-runs td:last-child mark").first.inner_text()
        assert SHOWN in page.locator(".two-runs .said").first.inner_text()
        assert page.locator("b, img").count() == 0


def test_a_call_that_was_only_requested_is_not_shown_as_run(tmp_path):
    call = {"type": "tool_call", "id": "1", "name": "read_page", "arguments": {"url": "https://a.test/"}}
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": [said("user", "Rate it.")],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [call]}],
    }
    root = span(0, 1, "invoke_agent a", {"gen_ai.operation.name": "invoke_agent"}, 0, 9, status={"code": 2})
    spans = [root, span(0, 2, "chat", chat, 1, 2)]
    (file := tmp_path / "t.json").write_text(
        json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    )
    shown = show(file, "--all").output
    assert "Tool read_page (requested, no record that it ran): url: https://a.test/" in shown
    assert not re.search("Result:|Read:", shown)


def test_a_run_shows_its_label_and_the_warnings_section_lists_every_warning(traces, page):
    assert "Label <code>p/negative/1</code>" in page
    assert "p/negative/1" in show(traces, "--all").output
    section = page[page.index('id="warnings"') : page.index('id="method"')]
    assert "fail a condition" in section
    assert section.count('<code class="note">') == int(re.search(r"Warnings \((\d+)", page)[1])


def test_side_by_side_folds_what_both_runs_share_and_loses_nothing(page):
    prompt = re.search(r'Prompt</span><div class="said">(.*?)</div>', page, re.DOTALL)[1]
    in_view = re.sub("<details.*</details>", "", prompt)
    assert len(in_view) < 400
    assert "<mark>positive</mark>" in in_view
    assert re.sub("<summary>.*?</summary>|<.*?>", "", prompt) == f"{PREAMBLE}It was positive."


@pytest.mark.slow
def test_the_script_folds_as_the_page_does_and_finds_a_label(page, tmp_path):
    (file := tmp_path / "report.html").write_text(page, encoding="utf-8")
    with opened(file) as tab:
        prompts = tab.locator(".two-runs td:has(.label:text-is('Prompt')) .said")
        rendered = prompts.all_text_contents()
        tab.locator(".pick").first.dispatch_event("change")
        assert tab.locator("#why-these").is_hidden()
        assert prompts.all_text_contents() == rendered
        assert len(prompts.first.inner_text()) < 400
        tab.fill("#run-search", "p/negative/1")
        assert tab.locator(".run:visible").count() == 1
