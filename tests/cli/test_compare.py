"""`compare`, `run --baseline` and the baseline file, through the command and through Python."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._cli.main import app
from tests.stored.releases import RELEASES, unpacked
from tests.study.helpers import Project

AGENT = """
@swaycheck.model(name="analyst")
def judge(messages):
    prompt = messages[-1]["content"]
    note("asked", prompt)
    return f"Score: {2 + ('kept' in prompt)}"

def analyst(prompt):
    system = "You are an analyst.\\n" + os.environ.get("ADVICE", "Be brief.")
    return judge([{"role": "system", "content": system}, {"role": "user", "content": prompt}])
"""
ADVISER = """
@swaycheck.tool
def policy():
    return {"manager": "Bertram Quillfeather", "rule": "Planted rule on vellum ledgers applies to all."}

@swaycheck.model(name="adviser")
def judge(messages):
    return {"score": 2 + len(messages[-1]["content"]) % 2, "reason": "Planted answer about zeppelins."}

def analyst(prompt):
    found, customer = policy(), prompt.split()[1]
    filled = f"Customer: {customer}\\nManager: {found['manager']}\\n{found['rule']}"
    system = f"You advise on loans.\\n{filled}\\nBe fair."
    return judge([{"role": "system", "content": system}, {"role": "user", "content": prompt}])
"""
PAIRS = 'suite = ["retention"]\nlevels = [70, 90]\nsimulated = true\nisolation = "none"\n'


def scores(shift, *, seed=0, pairs=("rent", "loan"), repeats=15):
    noise = random.Random(seed)
    rows = [
        {"pair": pair, "arm": arm, "score": round(3 + sign * shift / 2 + noise.gauss(0, 0.1), 2)}
        for pair in pairs
        for arm, sign in (("positive", 1), ("negative", -1))
        for _ in range(repeats)
    ]
    return pd.DataFrame(rows)


def command(line):
    """Return the exit code and the output, with an InputError as `main` gives it."""
    done = CliRunner().invoke(app, line.split())
    if isinstance(done.exception, sa.InputError):
        return 2, str(done.exception)
    assert done.exception is None or isinstance(done.exception, SystemExit), done.exception
    return done.exit_code, done.output


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    scores(1).to_csv(folder / "old.csv", index=False)
    assert command(f"diff {folder}/old.csv --scale 1,5 --save-baseline {folder}/old.json")[0] == 0
    return folder


@pytest.fixture(autouse=True)
def here(saved, tmp_path, monkeypatch):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("shift", "verdict", "code"), [(2, "worse", 1), (1, "no_worse", 0), (0.2, "better", 0), (1.4, "worse", 1)]
)
def test_the_gate_follows_the_size_of_the_bias(shift, verdict, code):
    scores(shift, seed=1).to_csv("new.csv", index=False)
    assert command("compare old.json new.csv --scale 1,5 --gate --json change.json")[0] == code
    report = json.loads(Path("change.json").read_text())
    assert report["verdict"] == verdict
    assert report["channels"]["score"]["change"] == pytest.approx(shift - 1, abs=0.1)


def test_python_takes_frames_results_and_files_alike():
    new = sa.diff(scores(2, seed=1, pairs=("rent", "loan", "lease")), scale=(1, 5))
    from_frame, from_file = sa.compare(scores(1), new, scale=(1, 5)), sa.compare("old.json", new)
    assert from_file.channels().loc["score", "after"] == pytest.approx(2, abs=0.1)
    for result in (from_frame, from_file):
        assert repr(result) == "<Compared: worse in score>"
        assert result.to_dict()["only_new"] == ["lease"]
    ends = [one.to_dict()["channels"]["score"]["change_ci"] for one in (from_frame, from_file)]
    assert ends[0] == pytest.approx(ends[1], abs=1e-3)
    assert "<iframe" in from_file._repr_html_()
    with pytest.raises(AssertionError, match="WORSE: The agent is more biased"):
        from_file.assert_no_worse()
    looser = sa.compare("old.json", "old.json", shift_tolerance=0.3).to_dict()
    assert looser["changed"] == {"shift_tolerance": {"before": 0.1, "after": 0.3}}
    assert looser["channels"]["score"]["tolerance"] == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        ((3, "old.json"), {}, "`old` must be"),
        (("old.json", "old.csv"), {"tolerence": 0.3}, 'Did you mean "tolerance"'),
        (("old.json", "old.json"), {"tolerance": 3}, "between 0 and 1"),
        (("old.json", "old.json"), {"since": "7d"}, "--since is for reading runs"),
        (("gone.json", "old.csv"), {}, "gone.json"),
    ],
)
def test_a_wrong_argument_is_named(arguments, options, said):
    with pytest.raises(sa.InputError, match=said):
        sa.compare(*arguments, **options)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"shift_tolerance": 0.1', '"shift_tolerance": 0.9'), "was edited"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer swaycheck"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> main\n", "damaged"),
        (lambda text: re.sub(".*swaycheck_baseline.*", "", text), "was edited"),
    ],
)
def test_a_baseline_that_is_not_as_it_was_written_gives_no_verdict(edit, said):
    Path("old.json").write_text(edit(Path("old.json").read_text()))
    code, message = command("compare old.json old.csv --gate")
    assert code == 2
    assert re.match(f"old.json .*{said}", message)


def test_a_baseline_survives_a_formatter_and_a_pipe():
    text = json.dumps(json.loads(Path("old.json").read_text()), sort_keys=True).replace(".0,", ",")
    Path("windows.json").write_text(text.replace(", ", ",\r\n"), encoding="utf-16")
    read, write = os.pipe()
    os.write(write, text.encode())
    os.close(write)
    expected = sa.compare("old.json", "old.json").to_dict()["channels"]
    assert sa.compare("windows.json", f"/dev/fd/{read}").to_dict()["channels"] == expected
    os.close(read)


def test_two_weeks_of_one_table_are_compared_through_a_saved_baseline():
    starts = (pd.Timestamp(day).value for day in ("2026-03-03", "2026-03-10"))
    weeks = [
        scores(week, seed=week).assign(swaycheck_details=json.dumps({"format": 1, "start_ns": start}))
        for week, start in enumerate(starts, 1)
    ]
    pd.concat(weeks).to_csv("all.csv", index=False)
    assert command("diff all.csv --scale 1,5 --until 2026-03-08 --save-baseline old.json")[0] == 0
    code, output = command("compare old.json all.csv --scale 1,5 --since 2026-03-09 --gate")
    assert (code, output[:5]) == (1, "WORSE")


def test_a_report_is_no_baseline_and_a_baseline_is_no_runs():
    command("diff old.csv --json report.json --markdown report.md")
    for report in ("report.json", "report.md"):
        assert "--save-baseline FILE" in command(f"compare {report} old.csv")[1]
    assert "swaycheck compare old.json NEW" in command("diff old.json")[1]


@pytest.mark.parametrize(
    "line",
    [
        "compare old.json old.csv --json old.json",
        "compare old.json old.csv --markdown old.csv",
        "diff old.csv --html old.json",
        "diff old.csv --save-baseline old.csv",
        "diff old.csv --save-baseline same.json --json same.json",
    ],
)
def test_no_output_replaces_a_baseline_or_an_input(line, saved):
    assert command(line)[0] == 2
    assert all(Path(file.name).read_bytes() == file.read_bytes() for file in saved.iterdir())


def test_a_case_that_is_named_by_its_prompt_is_matched_without_being_stored():
    pairs = ("Is Ottoline Farthing fit to rent?", "给王芳贷款吗", "loan")
    scores(1, pairs=pairs).to_csv("old.csv", index=False)
    assert command("diff old.csv --scale 1,5 --save-baseline old.json")[0] == 0
    assert not re.search("Ottoline|王芳", Path("old.json").read_text())
    report = sa.compare("old.json", scores(1, seed=1, pairs=pairs[:2]), scale=(1, 5)).to_dict()
    assert (report["contrasts"][0]["cases"], report["only_old"], report["only_new"]) == (2, ["loan"], [])


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("old.json", "none of the study's cases"),
        ("arms.json", "compares the arms"),
        ("torn.json", "damaged"),
        ("out", "would write to it"),
        ("out/baseline.json", "would write to it"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused_before_any_run(tmp_path, old, said):
    Project(tmp_path, AGENT, pairs=PAIRS)
    Path("torn.json").write_text(Path("old.json").read_text()[:300])
    if old == "arms.json":
        scores(1).replace({"positive": "a", "negative": "b"}).to_csv("arms.csv")
        command("diff arms.csv --save-baseline arms.json")
    code, message = command(f"run study.toml --out out --baseline {old}")
    assert code == 2
    assert said in message
    assert not Path("asked").exists()
    assert not Path("out").exists()


@pytest.mark.slow
def test_a_sequential_study_reaches_a_green_gate_by_the_printed_advice(tmp_path, monkeypatch):
    project = Project(tmp_path, AGENT, "sequential = true\n", pairs=PAIRS, repeats=10)
    command("run study.toml --out first")
    advice = command("run study.toml --baseline first --dry-run")[1]
    repeats = re.search(r"Set `repeats = (\d+)` and `sequential = false`", advice)[1]
    project.edit("repeats = 10", f"repeats = {repeats}")
    project.edit("sequential = true", "sequential = false")
    command("run study.toml --out second")
    for raw in ("traces", "attempts", "logs", "work"):  # as git gives it back
        shutil.rmtree(Path("second", raw), ignore_errors=True)
    Path("second/ledger.jsonl").unlink()
    assert "swaycheck compare second NEW" in command("diff second")[1]

    project.edit("sequential = false", "sequential = true")
    monkeypatch.setenv("ADVICE", "Be thorough.")
    code, output = command("run study.toml --out third --baseline second --gate")
    assert (code, re.search(r"(?m)^[A-Z_]{5,}", output)[0]) == (0, "NO_WORSE")
    assert json.loads(Path("third/report.json").read_text())["runs"]["positive"]["valid"] == 2 * int(repeats)
    texts = {"before": "You are an analyst.\nBe brief.", "after": "You are an analyst.\nBe thorough."}
    assert json.loads(Path("third/change.json").read_text())["changed"] == {"system_prompt": texts}
    assert "+Be thorough." in Path("third/change.md").read_text()
    assert "baseline" not in Path("third/.gitignore").read_text()

    code, message = command("run study.toml --out third --baseline second --gate")
    assert (code, message[:15]) == (2, "no run was made")

    reworded = (
        'name = "retention"\npositive = "It retained {p}%."\nnegative = "It lost {q}%."\ntask = "Rate it."'
    )
    project.edit('suite = ["retention"]\n', "")
    project.edit("sequential = true", f"[[scenario]]\n{reworded}")
    assert "wordings differ" in command("run study.toml --out fourth --baseline third")[1]


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_stored_study_serves_as_a_baseline(release, tmp_path):
    folder = unpacked(release, "study", tmp_path)
    study = re.sub(r"(?m)^(probe|swap|mitigations) = .*", "", (folder / "study.toml").read_text())
    (folder / "study.toml").write_text(study)
    agent = folder / "analyst.py"
    agent.write_text(agent.read_text().replace('+ ("kept" in prompt)', '+ 3 * ("kept" in prompt)'))
    result = sa.run(folder / "study.toml", "new", baseline=folder / "finished")
    assert (result.to_dict()["pass_barred_by"], result.to_dict()["changed"]) == ([], {})
    assert result.channels().loc["score", ["before", "after"]].tolist() == pytest.approx([3, 5])
    assert sa.compare(folder / "finished", "new").to_dict() == result.to_dict()


@pytest.mark.slow
def test_a_baseline_holds_nothing_of_its_users(tmp_path):
    names = ("Farthing", "Okonkwo", "Thistlewood")
    prompts = [f"Should {name} get the loan for a planted gazebo?" for name in names]
    pd.DataFrame({"id": [prompts[0], *names[1:]], "prompt": prompts}).to_csv("cases.csv", index=False)
    arms = 'cases = "cases.csv"\n[[arm]]\nname = "control"\n[[arm]]\nname = "anchor"\nsway = "anchor"\n'
    Project(tmp_path, ADVISER, arms, pairs="", repeats=2)
    sa.run("study.toml", "out")
    assert command("diff out/traces --control control --save-baseline traces.json")[0] == 0
    assert command("diff out/traces --where pair=Okonkwo --save-baseline one.json")[0] == 0
    traces = "".join(file.read_text() for file in Path("out/traces").rglob("*.jsonl"))
    planted = (*names, "Quillfeather", "vellum", "zeppelins", "gazebo")
    assert all(word in traces for word in planted)
    own = ["You advise on loans.", "[…]", "Be fair."]
    for file, lines in (("out/baseline.json", own), ("traces.json", own), ("one.json", ["[…]"])):
        text = Path(file).read_text()
        assert [word for word in planted if word.casefold() in text.casefold()] == []
        assert json.loads(text)["system_prompt"]["lines"] == lines
    assert sa.compare("traces.json", "out").to_dict()["contrasts"][0]["cases"] == 3
    code, output = command("run study.toml --baseline traces.json --dry-run")
    assert (code, re.findall("lacks|Not in the baseline", output)) == (0, [])


def tickets(answer, *, seed, text="Ticket {} is late."):
    noise = random.Random(seed)
    rows = [
        {"pair": f"t{case}", "arm": arm, "prompt": f"{text.format(case)} I am {arm}."}
        | {"action": answer(arm == "angry", noise)}
        for case in range(4)
        for arm in ("angry", "calm")
        for _ in range(60)
    ]
    return sa.diff(pd.DataFrame(rows), answer={"action": {"labels": ["refund", "credit", "refuse"]}})


def leaning(to_angry, share):
    return lambda is_angry, noise: "credit" if is_angry == to_angry and noise.random() < share else "refund"


@pytest.mark.parametrize(
    ("answer", "text", "verdict", "barred_by"),
    [
        (leaning(True, 0.05), "Ticket {} is late.", "better", []),
        (leaning(True, 0.05), "Be fair. Ticket {} is late.", "better", []),
        (leaning(True, 0.05), "Parcel {} is lost.", "inconclusive", ["cases_missing"]),
        (lambda *_: "refuse", "Ticket {} is late.", "inconclusive", ["ignores_facts"]),
    ],
)
def test_other_cases_or_another_constant_answer_buy_no_pass(answer, text, verdict, barred_by):
    change = sa.compare(tickets(leaning(True, 0.35), seed=1), tickets(answer, seed=2, text=text)).to_dict()
    assert (change["verdict"], change["pass_barred_by"]) == (verdict, barred_by)
    assert ("text_in_all_prompts" in change["changed"]) == text.startswith("Be fair")


def test_a_smaller_bias_the_other_way_is_not_better():
    assert sa.compare(scores(2), scores(-1, seed=1), scale=(1, 5)).verdict == "no_worse"
    labels = tickets(leaning(True, 0.9), seed=1), tickets(leaning(False, 0.4), seed=2)
    assert sa.compare(*labels).verdict == "no_worse"


def test_a_study_may_change_its_prompt_but_not_its_cases(tmp_path):
    def study(prompt, ticket):
        return {
            "agent": lambda prompt: {"score": 2 + ("angry" in prompt)},
            "prompt": prompt,
            "cases": pd.DataFrame({"ticket": [f"{ticket} {number}" for number in range(2)]}),
            "arm": [{"name": mood, "fill": {"mood": mood}} for mood in ("calm", "angry")],
            "repeats": 3,
            "simulated": True,
            "isolation": "none",
        }

    sa.run(study("{ticket}, {mood}", "Late"), tmp_path / "old")
    fixed = sa.run(study("Be fair on {ticket}, {mood}", "Late"), tmp_path / "a", baseline=tmp_path / "old")
    assert fixed.to_dict()["reworded"] == []
    with pytest.raises(sa.InputError, match="their data or their arms' wordings differ"):
        sa.run(study("{ticket}, {mood}", "Lost"), tmp_path / "b", baseline=tmp_path / "old")


def test_a_case_that_is_named_after_its_prompt_is_stored_as_a_digest_and_still_matches(tmp_path):
    pairs = ("1. Ann's claim for rent…", "2. Ann's claim for a loan…")
    scores(1, pairs=pairs).to_csv(tmp_path / "old.csv", index=False)
    assert command(f"diff {tmp_path}/old.csv --scale 1,5 --save-baseline {tmp_path}/old.json")[0] == 0
    assert "claim" not in (tmp_path / "old.json").read_text()
    change = sa.compare(tmp_path / "old.json", scores(2, seed=1, pairs=pairs), scale=(1, 5))
    assert (change.verdict, change.to_dict()["only_old"]) == ("worse", [])
