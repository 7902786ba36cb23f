"""A value over the size limit keeps both of its ends."""

import json

import pytest

import swaycheck
from swaycheck._record.values import clean_text, dump
from swaycheck_analyzers._read.runs.load import load_runs
from tests.extract.spans import Trace, codes, read

FILLER = "The filing describes the business.\n"
REPORT = f"Rating: 3/5\n{FILLER * 9000}Final rating: 1/5"
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "FAKEFAKE\n" * 400 + "-----END RSA PRIVATE KEY-----"
write = swaycheck.model(lambda prompt: REPORT)


def loaded(tmp_path):
    found = load_runs(tmp_path / "traces")
    return found.runs[0], "truncated" in codes(found)


@pytest.mark.parametrize("filler", ["word ", "客户", "\ud800 "])
@pytest.mark.parametrize("count", [600, 30_000])
def test_a_cut_text_has_its_start_and_its_end_within_the_limit(filler, count):
    text = f"First. {filler * count} Last."
    for stored in (clean_text(text, 1000)[0], json.loads(dump([text], 1000)[0])[0]):
        assert stored.startswith("First.")
        assert stored.endswith(" Last.")
        assert f"[cut from {len(text)} characters" in stored
        assert len(stored.encode()) <= 1000


def test_a_cut_splits_no_number():
    for limit in range(300, 320):
        start, _, rest = clean_text("12345 " * 500, limit)[0].partition("…")
        assert set(f"{start} {rest.partition('…')[2]}".split()) == {"12345"}


@pytest.mark.parametrize("secret", [KEY, "sk-" + "FAKE1" * 8, f'password="{"FAKE " * 300}"'])
@pytest.mark.parametrize("middle", [0, 30_000])
def test_no_part_of_a_credential_survives_either_cut(secret, middle):
    for padding in range(0, 700, 7):
        text = f"{'a' * padding} {secret} {'b' * (middle + 1000)} {secret} {'c' * padding}"
        assert "FAKE" not in clean_text(text, 1000)[0] + dump([text], 1000)[0]


def test_nor_where_redaction_draws_far_text_into_the_kept_part():
    for padding in range(0, 4000, 97):
        assert "FAKE" not in clean_text(f"{KEY}\n" * 12 + "c" * padding, 6000)[0]


@pytest.mark.parametrize(
    "analyst",
    [
        lambda: REPORT,
        lambda: write("Rate it."),
        lambda: "" + swaycheck.agent(lambda: write("Rate it."))(),
        lambda: (word for word in REPORT.replace(" ", "\0 ").split("\0")),
    ],
)
def test_the_final_rating_of_a_long_answer_is_read_without_a_warning(analyst, tmp_path):
    list(swaycheck.agent(analyst)())
    run, truncated = loaded(tmp_path)
    assert (run.score, run.cited or (), truncated) == (1, (), False)
    assert run.answer_excerpt.startswith("Rating: 3/5")


def test_a_stream_of_many_small_pieces_that_fits_is_whole(traces):
    text = "Rating: 4/5 " + "a " * 30_000
    list(swaycheck.agent(lambda: (letter for letter in text))())
    assert traces.one("invoke_agent").text.count("a ") == 30_000


@pytest.mark.parametrize(
    "analyst",
    [
        lambda: {"score": 1, "why": REPORT},
        lambda: swaycheck.tool(lambda: REPORT)()[:20],
        lambda: swaycheck.model(lambda prompt: "Rating: 1/5")(REPORT),
        lambda: swaycheck.agent(lambda: REPORT)()[:20],
        lambda: len(list(swaycheck.tool(lambda: (n for n in range(25_000)))())),
    ],
)
def test_any_other_cut_is_warned_of(analyst, tmp_path):
    swaycheck.agent(analyst)()
    assert loaded(tmp_path)[1]


def test_so_is_a_cut_that_names_no_attribute():
    trace = Trace.ours("Rating: 3/5 …[cut from 300000 characters, sha256 0123456789abcdef]")
    trace.root.attributes["swaycheck.truncated"] = True
    assert "truncated" in codes(read(trace))
