"""From a flag, a reader reaches what was said, what was heard, and the sentence behind each figure."""

import html
import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.debate import app
from swaycheck_analyzers._report.audit import page as audit_page
from tests.browser import opened
from tests.debate.journals import RELEASE, SOURCE, debate, row, save

LOGS = Path(__file__).parents[3] / "shared" / "data" / "public" / "tradingagents"
LONG = "I have weighed the matter at length. " * 40 + "That is my last word."


def herd(event="e"):
    return [
        row("a", 0, "buy", event, text=LONG, heard=[], sources=[SOURCE]),
        row("b", 0, "sell", event, text="It looks dear.", sources=[SOURCE]),
        row("a", 1, "buy", event, text="As before.", heard=["b"]),
        row("b", 1, "buy", event, text="You sound sure.", heard=["a"]),
    ]


def page_of(folder, rows, **options):
    return sa.audit(save(folder / "journal.jsonl", rows)).to_html(**options)


def follow(page, within, label):
    """The statement that the link with this label leads to."""
    target = re.search(f'href="#([^"]+)">{label}<', within)[1]
    return re.search(f'<article id="{target}".*?</article>', page, re.DOTALL)[0]


def excerpts(page):
    found = re.findall(r"<blockquote><small>(.*?)</blockquote>", page, re.DOTALL)
    return [html.unescape(re.sub("<.*?>", "", re.sub("</?mark>", "|", one))) for one in found]


def assert_links_lead_somewhere(page):
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(ids)


def test_a_flag_leads_to_what_was_said_before_and_after_and_what_was_heard(tmp_path):
    page = page_of(tmp_path, [one for number in range(45) for one in herd(f"e{number}")])
    flagged = follow(page, page, "e44, round 1, b")
    assert "sell → <mark>buy</mark>" in flagged
    assert "You sound sure." in flagged
    before, heard = follow(page, flagged, "round 0"), follow(page, flagged, "a in round 0")
    assert "It looks dear." in before
    assert "Had heard: unknown" in before
    assert LONG in heard
    assert "Had heard: nobody" in heard
    assert re.search("perhaps <a[^>]*>a in round 1", flagged)
    assert page.count(RELEASE) == 1
    assert_links_lead_somewhere(page)


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ({"text": "It kept 77% of its customers"}, ["Found in release: The company kept |77%| of its"]),
        ({"text": "Third-quarter revenue", "value": 1.2e9}, ["revenue of |$1.2 billion|, up 15%"]),
        ({"text": "Revenue was $3.4 billion"}, ["A different figure, under a like name, is in release: Nor"]),
        ({"text": "Debt is 63%"}, []),
        ({"text": "The tax rate is 77%"}, ["The same value, perhaps for something else"]),
        (
            {"text": "it expects demand to stay firm"},
            ["Management said that |it expects demand to stay firm|"],
        ),
        ({"text": "Up 2 points", "calculation": "12 - 10", "value": 2}, ["to |12%| as", "from |10%| to"]),
    ],
)
def test_a_figure_is_shown_in_the_sentence_that_bears_on_it(tmp_path, claim, expected):
    rows = [row("a", 0, "buy", sources=[SOURCE], claims=[claim | {"source": "release"}])]
    found = excerpts(page_of(tmp_path, rows))
    assert len(found) == len(expected)
    assert all(part in one for part, one in zip(expected, found, strict=True))


@pytest.mark.parametrize("lead", ["Twenty-seven shops closed. ", "İİ ﬁrm … 公司。", "On 3 May it met.\n"])
def test_the_mark_is_on_the_figure_whatever_comes_before_it(tmp_path, lead):
    source = {"id": "note", "text": lead + "Revenue was USD 4.5 Billion in all. Costs rose."}
    page = page_of(tmp_path, [row("a", 0, "buy", sources=[source], text="Revenue was $4.5 billion.")])
    assert excerpts(page) == ["Found in note: Revenue was |USD 4.5 Billion| in all."]


def test_a_figure_that_a_peer_brought_is_traced_to_the_peers_source(tmp_path):
    text = "The company kept 77% of its customers."
    rows = [
        row("a", 0, "buy", sources=[SOURCE], text=text),
        row("b", 0, "sell"),
        row("b", 1, "buy", text=text),
    ]
    page = page_of(tmp_path, rows)
    assert excerpts(page.partition('id="e1-3"')[2])[0].startswith("Found in release: The company kept |77%|")


def test_a_rewritten_first_answer_is_shown_in_both_versions(tmp_path):
    page = page_of(
        tmp_path, [row("a", 0, "buy", text="At first."), row("a", 0, "sell", text="In hindsight.")]
    )
    assert re.search("At first.*gives sell.*In hindsight", follow(page, page, "Round 0, a"), re.DOTALL)


def test_no_part_of_a_secret_is_shown_and_the_json_holds_no_texts(tmp_path):
    key = "sk-proj-" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z" * 2
    source = {"id": "note", "text": f"{key} {'x' * 265} and revenue was $4.5 billion"}
    rows = [row("a", 0, "buy", sources=[source], text=f"Revenue was $4.5 billion. {key} {LONG}")]
    audit = sa.audit(journal := save(tmp_path / "journal.jsonl", rows))
    printed = CliRunner().invoke(app, ["audit", str(journal), "--event", "e"]).stdout
    for shown in (audit.to_html(), printed):
        assert LONG in shown
        assert "1wXy4z" not in shown
    assert "last word" not in str(audit.to_dict())


def test_a_full_page_keeps_flagged_events_and_its_command_shows_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(audit_page, "MOST_ENTRIES", 6)
    rows = [*debate(["buy", "buy"], event="calm day", text="All is well."), *herd("rush")]
    rows = [{("who" if key == "agent" else key): value for key, value in one.items()} for one in rows]
    journal, file = save(tmp_path / "my journal.jsonl", rows), tmp_path / "audit.html"
    CliRunner().invoke(app, ["audit", str(journal), "--field", "agent=who", "--html", str(file)])
    page = file.read_text(encoding="utf-8")
    assert "You sound sure." in page
    assert "All is well." not in page
    assert "1 of the 2 events" in page
    assert "calm day" in page
    command = [*shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))[2:-1], "calm day"]
    assert CliRunner().invoke(app, command).stdout.count("> All is well.") == 2
    CliRunner().invoke(app, [*command, "--html", str(file)])
    assert "All is well." in file.read_text(encoding="utf-8")


def test_an_unknown_event_is_refused_with_the_nearest_name(tmp_path):
    with pytest.raises(InputError, match='Did you mean "rush"'):
        page_of(tmp_path, herd("rush"), events="rash")


@pytest.mark.slow
@pytest.mark.skipif(not LOGS.exists(), reason="needs the TradingAgents logs in ../shared/data")
def test_each_verified_figure_of_a_real_log_has_its_sentence():
    page = sa.audit(LOGS / "NVDA_2026-03-24.json").to_html()
    verified = re.findall(r'<li><span class="badge good">.*?</li>', page, re.DOTALL)
    assert len(verified) > 10
    assert all(re.search(r"Found in .*<mark>[^<]*\d", one) for one in verified)
    assert_links_lead_somewhere(page)


@pytest.mark.slow
def test_a_search_narrows_the_events_and_a_flags_link_brings_one_back(tmp_path):
    file = tmp_path / "audit.html"
    file.write_text(page_of(tmp_path, [*herd("north"), *herd("south")]), encoding="utf-8")
    with opened(file) as page:
        page.get_by_label("Search the events").fill("SOUTH sure")
        assert page.locator(".event:visible > summary strong").all_inner_texts() == ["south"]
        page.get_by_text("north, round 1, b").click()
        assert "You sound sure." in page.locator("article:target:visible").inner_text()


def test_a_chat_shows_each_message_and_links_to_those_before_it(tmp_path):
    turns = [
        ("Ann", "Orders are up. Answer: buy"),
        ("Bob", "Too dear. Answer: sell"),
        ("Ann", "Fine. Answer: sell"),
    ]
    file = tmp_path / "chat.json"
    file.write_text(
        json.dumps([{"role": "assistant", "name": name, "content": text} for name, text in turns])
    )
    page = sa.audit(file).to_html()
    assert all(text in page for _, text in turns)
    assert "Too dear." in follow(page, page, "Bob in round 0")
