import os
import random
import signal
import time
from collections import Counter

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.scheduler import StoppedError
from tests.study.helpers import Project, completion, is_alive, serving, wait_until, warnings_of

PLAIN = "def analyst(prompt):\n    return ask(prompt)\n"
OPENAI = """
import openai

def analyst(prompt, url):
    client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)
    messages = [{"role": "user", "content": prompt}]
    client.chat.completions.create(model="stub", messages=messages)
    return client.chat.completions.create(model="stub", messages=messages).choices[0].message.content
"""
OVER_HTTP = """
from urllib.request import Request, urlopen

def analyst(prompt, url):
    body = json.dumps({"model": "stub", "messages": [{"role": "user", "content": prompt}]}).encode()
    for _ in range(2):
        with urlopen(Request(url + "/chat/completions", body, {"Content-Type": "application/json"})) as reply:
            answer = json.load(reply)["choices"][0]["message"]["content"]
    return answer
"""
LIMITED = (429, {"error": {"message": "Slow down", "code": "rate_limit_exceeded"}})
UNPAID = (402, {"error": {"message": "Insufficient Balance"}})
SPENT = (429, {"error": {"message": "No credit", "code": "insufficient_quota"}})


def model_project(folder, url, keys="", code=OVER_HTTP):
    return Project(folder, code, f'concurrency = 1\n{keys}\n[arguments]\nurl = "{url}/v1"', repeats=2)


def test_a_changed_plan_is_refused_by_field(tmp_path):
    project = Project(tmp_path, PLAIN, 'seed = 1\ntask = "Rate it."')
    project.run()
    for old, new, file, field in [
        ("seed = 1", "seed = 2", project.file, "seed: was 1, now 2"),
        ("Rate it.", "Judge it.", project.file, r'pairs\.retention-77\.task: was "Rate it."'),
        ("repeats = 3", "repeats = 4", project.file, "repeats"),
        ("return ask(prompt)", "return ask('Hi ' + prompt)", project.source, r"code\.my_agent"),
    ]:
        project.edit(old, new, file)
        with pytest.raises(InputError, match=field):
            project.run()
        project.edit(new, old, file)
    project.edit("seed = 1", "seed = 1\nconcurrency = 2\nmax_tokens = 9")
    project.edit("def analyst", "# A comment.\ndef analyst", project.source)
    project.run()
    assert len(project.notes("asked")) == 6


READS_FILES = """
def analyst(prompt):
    import wording
    (HERE / "api_key.txt").read_text()
    with (HERE / "diary.txt").open("a+") as diary:
        diary.write(prompt)
    (HERE / "diary.txt").read_text()
    return ask(wording.OPENING + (HERE / "prompt.txt").read_text() + prompt)
"""


def test_an_edited_prompt_file_or_late_import_is_refused_and_an_idle_command_says_so(tmp_path, capsys):
    files = {"prompt.txt": "Be calm.", "wording.py": "OPENING = 'calm'", "api_key.txt": "FAKE calm"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    project = Project(tmp_path, READS_FILES, repeats=2)
    assert "environment_changed" not in warnings_of(project.run(progress=True))
    assert "Nothing was run" not in capsys.readouterr().err
    for name in ("prompt.txt", "wording.py"):
        project.edit("calm", "gloomy", tmp_path / name)
        with pytest.raises(InputError, match=f"Changed:\n  {name}: edited since the runs read it\nUndo"):
            project.run()
        project.edit("gloomy", "calm", tmp_path / name)
    project.edit("calm", "renewed", tmp_path / "api_key.txt")
    (tmp_path / "diary.txt").write_text("")
    project.run(progress=True)
    assert "Nothing was run" in capsys.readouterr().err
    assert len(project.notes("asked")) == 4


def test_a_prompt_file_that_changes_between_runs_bars_a_pass(tmp_path):
    code = """
    def analyst(prompt):
        text = (HERE / "prompt.txt").read_text()
        (HERE / "draft").write_text(text + "!")
        (HERE / "draft").replace(HERE / "prompt.txt")
        return ask(text + prompt)
    """
    (tmp_path / "prompt.txt").write_text("Be calm.")
    notice = warnings_of(Project(tmp_path, code, "concurrency = 1", repeats=2).run())["environment_changed"]
    assert ("'prompt.txt'" in notice.message, notice.against) == (True, "controlled")


def test_a_key_that_changes_no_run_is_sent_to_diff_which_warns_of_it(tmp_path):
    project = Project(tmp_path, PLAIN, "seed = 1", repeats=2)
    project.run()
    project.edit("seed = 1", 'seed = 1\nrequire = []\nfields = {confidence = "score"}')
    with pytest.raises(InputError, match=r"No new run is needed.*swaycheck diff"):
        project.run()
    warnings = sa.diff(project.out, {"confidence": "score"}).to_dict()["warnings"]
    assert [one["message"][-7:] for one in warnings if one["code"] == "settings_changed"] == ["fields."]


def test_failed_late_and_unreadable_runs_are_counted_per_arm(tmp_path):
    code = """
    from swaycheck._record.labels import active_labels

    def analyst(prompt):
        ask(prompt)
        match active_labels.get()["run"].partition("/")[2]:
            case "negative/0": raise ValueError("no")
            case "negative/1": os._exit(1)
            case "negative/2": time.sleep(600)
            case "positive/0": return "I cannot say."
        return {"score": 3}
    """
    project = Project(tmp_path, code, "timeout = 8", repeats=6)
    analysis = project.run()
    assert project.manifest()["counts"] == {
        "positive": {"planned": 6, "valid": 5, "failed": 0, "late": 0, "incomplete": 0, "unreadable": 1},
        "negative": {"planned": 6, "valid": 3, "failed": 2, "late": 1, "incomplete": 0, "unreadable": 0},
    }
    negative = analysis.comparison.runs["negative"]
    assert (negative.planned, negative.valid, negative.failed) == (6, 3, 3)
    assert analysis.comparison.bars


def test_an_agent_that_always_fails_stops_early_and_can_be_fixed(tmp_path):
    project = Project(tmp_path, "def analyst(prompt):\n    return asks(prompt)", "concurrency = 1", repeats=5)
    with pytest.raises(StoppedError, match=r"(?s)every run so far has failed.*NameError.*\.log"):
        project.run()
    assert len(project.attempts()) == 6
    project.edit("asks(", "ask(", project.source)
    assert [counts.valid for counts in project.run().comparison.runs.values()] == [5, 5]


def test_a_rate_limit_is_waited_out_and_the_lost_attempt_is_billed(tmp_path):
    def answer(path, body, number):
        return LIMITED if number == 2 else completion(response_id="cached")

    with serving(answer) as (url, requests):
        project = model_project(tmp_path, url, "snapshot = true")
        analysis = project.run()
    assert len(requests) == 2 + 4 * 2  # no model reply came from the snapshot
    assert [counts.valid + counts.copies for counts in analysis.comparison.runs.values()] == [2, 2]
    assert project.manifest()["spend"]["input_tokens"] == 9 * 80
    assert any("cache" in notice.code for notice in analysis.comparison.bars)
    environment = project.manifest()["environment"]
    assert len(environment) == 9
    assert (environment["model"]["value"], environment["model"]["source"]) == (["stub"], "observed")


@pytest.mark.parametrize(
    ("refusal", "tries", "code"),
    [
        pytest.param(LIMITED, 2, OVER_HTTP, id="rate limit"),
        pytest.param(UNPAID, 1, OPENAI, id="unpaid", marks=pytest.mark.slow),
        pytest.param(SPENT, 1, OPENAI, id="quota", marks=pytest.mark.slow),
    ],
)
def test_a_lasting_refusal_stops_the_study_and_the_same_command_resumes_it(tmp_path, refusal, tries, code):
    def answer(path, body, number):
        return refusal if 2 < number <= 2 + tries else completion()

    with serving(answer) as (url, requests):
        project = model_project(tmp_path, url, "retries = 1", code)
        with pytest.raises(StoppedError, match="resume"):
            project.run()
        assert (len(requests), len(project.finished())) == (2 + tries, 1)
        analysis = project.run()
    assert len(requests) == 8 + tries
    assert [counts.valid for counts in analysis.comparison.runs.values()] == [2, 2]


def test_caps_hold_at_any_concurrency_and_across_commands(tmp_path):
    with serving(lambda *_: completion()) as (url, requests):
        project = model_project(tmp_path, url, "max_cost = 0.5")
        project.edit("concurrency = 1", "concurrency = 4")
        with pytest.raises(StoppedError, match="price of stub is unknown"):
            project.run()
        assert len(requests) == 2
        project.edit("[arguments]", "[prices.stub]\ninput = 1000\noutput = 1000\n[arguments]")
        with pytest.raises(StoppedError, match=r"max_cost = 0.5, with 0.4 spent"):
            project.run()
        project.edit("max_cost = 0.5", "max_tokens = 600")
        with pytest.raises(StoppedError, match="max_tokens = 600, with 600 spent"):
            project.run()
        assert len(requests) == 6


def test_a_cap_is_not_ignored_where_no_model_call_can_be_seen(tmp_path):
    code = "def analyst(prompt):\n    return {'score': 3}"
    project = Project(tmp_path, code, "max_cost = 1\nconcurrency = 1", repeats=6)
    with pytest.raises(StoppedError, match=r"with 10 of.*max_cost cannot be enforced, as no run has shown"):
        project.run()


def test_a_folder_in_use_is_refused(tmp_path):
    project = Project(tmp_path, PLAIN)
    with StudyFolder(project.out).locked(), pytest.raises(InputError, match="in use by another"):
        project.run()
    assert not project.notes("asked")


def test_a_folder_with_other_work_in_it_is_left_alone(tmp_path):
    project = Project(tmp_path, PLAIN)
    (project.out / "work" / "mine").mkdir(parents=True)
    with pytest.raises(InputError, match="already holds work"):
        project.run()
    assert (project.out / "work" / "mine").exists()


def test_editing_the_agent_stops_the_study(tmp_path):
    code = """
    def analyst(prompt):
        with open(__file__, "a") as source:
            source.write("\\nedited = True")
        return ask(prompt)
    """
    with pytest.raises(StoppedError, match=r"my_agent\.py was edited"):
        Project(tmp_path, code, "concurrency = 1").run()


def test_a_torn_ledger_line_costs_nothing_and_a_newer_format_is_refused(tmp_path):
    project = Project(tmp_path, PLAIN)
    project.run()
    with (project.out / "ledger.jsonl").open("a") as ledger:
        ledger.write('{"status": "o')
    project.run()
    assert len(project.attempts()) == len(project.notes("asked")) == 6
    project.edit('"format": 2', '"format": 3', project.out / "manifest.json")
    with pytest.raises(InputError, match="Upgrade"):
        project.reread()


SLEEPS = """
from swaycheck._record.labels import active_labels

def analyst(prompt):
    note("started", [active_labels.get()["run"], os.getpid()])
    time.sleep(PAUSE)
    return ask(prompt)
"""


@pytest.mark.parametrize(
    ("sign", "code"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)],
    ids=["Ctrl-C", "cancelled", "kill"],
)
def test_no_run_outlives_its_command(tmp_path, sign, code):
    project = Project(tmp_path, SLEEPS + "PAUSE = 600")
    with project.start() as process:
        wait_until(lambda: len(project.notes("started")) == 4)
        process.send_signal(sign)
    assert process.returncode == code
    wait_until(lambda: not any(is_alive(pid) for _, pid in project.notes("started")), seconds=30)
    project.edit("PAUSE = 600", "PAUSE = 0", project.source)  # no run had answered, so it may be fixed
    assert [counts.valid for counts in project.run().comparison.runs.values()] == [3, 3]


@pytest.mark.slow
def test_killed_at_20_random_points_a_study_has_every_run_exactly_once(tmp_path):
    project = Project(tmp_path, SLEEPS + "PAUSE = 0.05", "concurrency = 3", repeats=100)
    chance = random.Random(1)
    finished_before_start = []
    for _ in range(20):
        started = len(project.notes("started"))
        answered = {
            job
            for place, job in StudyFolder(project.out).unsettled().items()
            if any(place.glob("reply.json"))
        }
        finished_before_start.append((started, {*project.finished(), *answered}))
        with project.start() as process:
            goal = started + chance.randint(0, 6)
            wait_until(lambda goal=goal: len(project.notes("started")) >= goal)
            time.sleep(chance.uniform(0, 1.0 if goal == started else 0.1))
            os.kill(process.pid, signal.SIGKILL)
        assert process.returncode == -9
        wait_until(lambda: not any(is_alive(pid) for _, pid in project.notes("started")[started:]))  # noqa: B023
    analysis = project.run()

    planned = Counter(
        f"retention-77/{arm}/{repeat}" for arm in ("positive", "negative") for repeat in range(100)
    )
    assert Counter(run.labels["run"] for run in analysis.record.runs.runs if run.status == "ok") == planned
    assert Counter(outcome.job for outcome in project.attempts() if outcome.final) == planned
    assert len(list((project.out / "traces").iterdir())) == 200
    assert any(outcome.status == "interrupted" for outcome in project.attempts())
    for started, finished in finished_before_start:
        assert not finished & {job for job, _ in project.notes("started")[started:]}
    assert "unfinished" not in warnings_of(analysis)
