import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.folder import StudyFolder
from tests.experiment.helpers import Project, questions, warnings_of
from tests.study.helpers import COMMAND, completion, serving, wait_until

FAST = 'isolation = "none"\nconcurrency = 1\n'
PLAIN = """
    def debater(prompt, turn):
        note([turn["event"], turn["round"], os.getpid()])
        return {"answer": "yes", "reason": uuid.uuid4().hex}
"""
DATED = "event,question,time,outcome\nq1,Up?,2024-01-01,yes\nq2,Up?,2024-02-28,yes\nq3,Up?,2024-03-01,yes\n"


def saying(content):
    return completion({"role": "assistant", "content": json.dumps(content)})


def test_models_on_an_endpoint_go_through_every_arm_and_the_bill_is_the_servers(tmp_path):
    def answer(_, body, number):
        if number == 2:
            return 429, {"error": {"message": "slow down"}}
        peers = "agents' answers" in body["messages"][-1]["content"]
        return saying({"reason": "Is 1<2? </script><b>x</b>", "answer": "yes" if peers else "no"})

    with serving(answer) as (url, requests):
        keys = (
            f'name = "<i>study</i>"\nchoices = ["yes", "no"]\n{FAST}[arguments]\nmodel = "stub"\n'
            f'base_url = "{url}"\ntemperature = 0.5\nmax_tokens = 9\n[prices.stub]\ninput = 1000\noutput = '
            "1000"
        )
        agents = 'agent = [{ name = "ann", role = "Be bold." }, { name = "<b>bob</b>" }]\n'
        project = Project(tmp_path, keys, agents=agents, events=questions(1))
        result = project.run()
        again = project.run()

    report = json.loads((project.out / "report.json").read_text())
    assert report == result.to_dict() == again.to_dict()
    assert report["identity"]["first_run"][:10] in (project.out / "report.html").read_text(encoding="utf-8")
    assert len(requests) == 9
    assert list(report["arms"]) == [
        "single",
        "ensemble",
        "self_review",
        "debate",
        "judge_initial",
        "judge_debate",
    ]
    assert [arms[0].forecast_score for arms in result.arms.values()] == [0, 0, 0, 1, 1, 1]
    assert result.spend == {
        "attempts": 9,
        "input_tokens": 640,
        "output_tokens": 160,
        "cost": pytest.approx(0.8),
    }
    assert result.arms["judge_debate"][0].bill.cost == pytest.approx(0.5)
    assert result.arms["ensemble"][0].activity.retries == 1
    assert (result.checks.alone, result.checks.with_peers_and_read_one, result.warnings) == (4, 4, ())
    body = requests[0][1]
    assert (body["temperature"], body["max_tokens"]) == (0.5, 9)
    assert body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"] == ["yes", "no"]
    assert sum(body["messages"][0]["content"] == "Be bold." for _, body in requests) >= 3
    assert "<b>" not in (project.out / "report.html").read_text()
    audit = audit_journal(load_journal(project.out / "journals" / "debate.jsonl", {}))
    assert [one.vote_accuracy for one in audit.rounds] == [0, 1]


def test_a_checker_a_failed_attempt_and_tools_are_on_the_bill(tmp_path):
    code = """
        import openai

        @swaycheck.tool
        def calculator(text):
            return "4"

        def debater(prompt, url):
            client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)
            for text in (prompt, "Check that."):
                client.chat.completions.create(model="stub", messages=[{"role": "user", "content": text}])
            calculator("2 + 2")
            return "yes"
    """
    busy = (503, {"error": {"message": "busy"}})
    with serving(lambda _, __, number: busy if number == 2 else saying("fine")) as (url, _):
        agent = f'{{ function = "my_agents:debater", arguments = {{ url = "{url}" }} }}'
        keys = FAST + "tool_prices = { calculator = 0.5 }\n[prices.stub]\ninput = 1000\noutput = 1000"
        result = Project(
            tmp_path, keys, agents=f"agent = [{agent}, {agent}]\n", code=code, events=questions(1)
        ).run()
    bill = result.arms["ensemble"][0].bill
    assert (bill.tokens, bill.model_cost, bill.tool_calls, bill.tool_cost) == (500, pytest.approx(0.5), 2, 1)


def test_each_turn_gets_a_fresh_process(tmp_path):
    project = Project(tmp_path, code=PLAIN, events=questions(1))
    assert project.run().warnings == ()
    assert len({pid for _, _, pid in project.notes()}) == 6


@pytest.mark.parametrize("shared", ["reason", "vote"])
def test_a_peer_that_reaches_self_review_through_a_file_voids_the_conclusion(tmp_path, shared):
    code = f"""
        def debater(prompt, turn):
            ask(prompt + "\\nMemory: " + "\\n".join(notes() if turn["round"] else []))
            reason = " ".join(turn["agent"] + word for word in "a b c d e f g".split())
            note({"reason" if shared == "reason" else 'turn["agent"] + ": yes"'})
            return {{"answer": "yes", "reason": reason}}
    """
    result = Project(tmp_path, FAST, code=code, events=questions(1)).run()
    assert result.checks.alone_but_read_a_peer == 2
    assert "self_review round 1" in warnings_of(result)["peer_leak"]
    assert (result.conclusions[0].verdict, result.conclusions[0].earned) == ("compromised", ())


def test_agents_who_think_alike_are_not_taken_for_a_leak(tmp_path):
    code = """
        def debater(prompt, turn):
            ask(turn["question"] + str(turn["previous"]))
            return {"answer": "yes", "reason": "Your earlier answer: yes. The margin is wide, as ever."}
    """
    result = Project(tmp_path, FAST, code=code).run()
    assert result.checks.alone_but_read_a_peer == 0


def test_an_agent_that_drops_its_peers_answers_is_noticed(tmp_path):
    code = """
        def debater(prompt, turn):
            ask(turn["question"])
            return {"answer": "yes", "reason": "Just so."}
    """
    assert "In 4 of the turns" in warnings_of(Project(tmp_path, FAST, code=code).run())["peers_not_delivered"]


SEARCHING = """
    @swaycheck.retriever
    def search(query):
        return [{{"id": {name}, "text": "Something happened.", "published": "{published}"}}]

    def debater(prompt, turn):
        if {when}:
            search(turn["question"])
        return "yes"
"""


@pytest.mark.parametrize(
    ("name", "published", "when", "code"),
    [
        ("'d'", "2023-12-01", "True", None),
        ("uuid.uuid4().hex", "2023-12-01", "turn['may_search']", None),
        ("uuid.uuid4().hex", "2023-12-01", "True", "retrieval_mixed"),
        ("'d'", "2024-01-02", "turn['may_search']", "late_document_seen"),
        ("'d'", "2024-01-01", "turn['may_search']", "undated_documents"),
    ],
)
def test_what_an_agents_own_tools_fetch_is_checked(tmp_path, name, published, when, code):
    keys = FAST + 'horizon_days = 1\ntraining_cutoff = 2020-01-01\ntool_prices = { "*" = 0 }'
    events = "event,question,time,outcome\nq,Up?,2024-01-01,yes\n"
    agent = SEARCHING.format(name=name, published=published, when=when)
    result = Project(tmp_path, keys, code=agent, events=events).run()
    assert warnings_of(result).keys() - {"isolation"} == ({code} if code else set())
    assert (result.conclusions[0].verdict == "compromised") == (
        code in {"retrieval_mixed", "late_document_seen"}
    )


@pytest.mark.parametrize("remembers", [False, True])
def test_a_later_events_document_that_memory_carries_back_is_found(tmp_path, remembers):
    documents = (
        "id,event,published,text\n"
        "d1,q1,2023-12-01,The company said that revenue for the quarter rose by 5% to $41 million in all.\n"
        "d3,q3,2024-02-01,The company said that revenue for the quarter rose by 7% to $44 million in all.\n"
    )
    code = f"""
        MEMORY = []

        def debater(prompt, turn):
            ask("\\n".join([prompt, *MEMORY]))
            MEMORY.extend(one["text"] for one in turn["documents"] if {remembers})
            return "yes"
    """
    result = Project(tmp_path, FAST + "horizon_days = 1", code=code, events=DATED, documents=documents).run()
    assert result.checks.saw_a_late_document == (4 if remembers else 0)


def test_rounds_that_a_budget_cut_are_reported_against_the_plan(tmp_path):
    with serving(lambda *_: completion({"role": "assistant", "content": "yes"}, response_id="r" * 20)) as (
        url,
        _,
    ):
        keys = f'rounds = 3\nbudgets = [500]\n{FAST}[arguments]\nbase_url = "{url}"'
        result = Project(tmp_path, keys, events=questions(1)).run()
    assert (
        "(3) short. On average: self_review 1.00, debate 1.00" in warnings_of(result)["rounds_not_as_planned"]
    )
    assert "cached_replies" in warnings_of(result)


def test_failures_qualify_the_summary(tmp_path):
    code = 'def debater(prompt, turn):\n    assert not turn["peers"]\n    return "yes"'
    result = Project(tmp_path, FAST, code=code).run()
    assert "In debate, 4 of 8 answers" in warnings_of(result)["many_invalid"]
    assert "failed with AssertionError" in warnings_of(result)["many_invalid"]
    assert "Many answers were invalid" in result.summary


def test_answers_are_collected_now_and_scored_later(tmp_path):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).date()
    events = f"event,question,time,outcome\nq1,Up?,{tomorrow},\n"
    project = Project(tmp_path, FAST + "horizon_days = 30", code=PLAIN, events=events)
    waiting = project.run()
    project.edit("events.csv", ",\n", f",yes\nq2,Down?,{tomorrow},\n")
    scored = project.run()
    assert "await outcomes" in waiting.summary
    assert (waiting.scored_events, scored.scored_events, scored.arms["debate"][0].forecast_score) == (0, 1, 1)
    assert warnings_of(scored).keys() == {"pending_events", "isolation"}
    assert len(project.notes()) == 12

    project.edit("events.csv", ",yes", ",no")
    assert "outcomes" in warnings_of(project.run())["plan_changed"]
    project.edit("events.csv", "Up?", "Sideways?")
    with pytest.raises(InputError, match="holds answers on q1, whose question"):
        project.run()


def test_the_held_out_period_is_sealed_and_a_later_change_of_plan_is_marked(tmp_path):
    keys = FAST + "horizon_days = 7\nheld_out_from = 2024-03-01\ntraining_cutoff = 2024-02-01\ndeadline = 100"
    project = Project(tmp_path, keys, code=PLAIN, events=DATED)
    development = project.run()
    assert {event for event, _, _ in project.notes()} == {"q1"}
    assert {"held_out_sealed", "purged_events", "training_leak"} <= warnings_of(development).keys()

    project.edit("study.toml", "deadline = 100", "deadline = 200")
    opened = project.run(held_out=True)
    assert (opened.period, opened.answered_events, opened.development.answered_events) == ("held_out", 1, 1)
    assert not opened.plan_changed
    assert "training_leak" not in warnings_of(opened)

    project.out = tmp_path / "second-try"
    assert "scored_before" in warnings_of(project.run(held_out=True))
    project.out = tmp_path / "third-try"
    project.edit("my_agents.py", '"yes"', '"no"')
    changed = project.run(held_out=True)
    assert changed.plan_changed
    assert "Exploratory" in changed.summary
    assert "held-out period was scored" in warnings_of(changed)["plan_changed"]
    assert "code.my_agents" in warnings_of(changed)["plan_changed"]


def test_a_killed_run_resumes_with_its_first_answers_unchanged(tmp_path):
    code = """
        def debater(prompt, turn):
            while len(notes()) == 3 and not (HERE / "go").exists():
                time.sleep(0.05)
            note([turn["event"], turn["agent"], turn["round"], reason := uuid.uuid4().hex, turn["previous"]])
            return {"answer": "yes", "reason": reason}
    """
    project = Project(tmp_path, "concurrency = 1", code=code)
    with subprocess.Popen([*COMMAND, "debate", "run", "study.toml", "--out", "out"], cwd=tmp_path) as process:
        wait_until(lambda: len(StudyFolder(project.out).finished()) == 3)
        process.kill()
    before = StudyFolder(project.out).finished()
    (tmp_path / "go").touch()

    result = project.run()

    after = StudyFolder(project.out).finished()
    assert {job: after[job] for job in before} == before
    first = {(event, agent): reason for event, agent, round_, reason, _ in project.notes() if not round_}
    revisions = [one for one in project.notes() if one[2]]
    assert all(previous["reason"] == first[event, agent] for event, agent, _, _, previous in revisions)
    assert (len(revisions), result.arms["debate"][0].activity.retries) == (8, 0)

    project.edit("out/ledger.jsonl", first["q1", "ann"], "rewritten")
    with pytest.raises(InputError, match="ann's first answer on q1 has changed"):
        project.run()


def test_a_dry_run_calls_no_agent_and_writes_nothing(tmp_path):
    project = Project(tmp_path, "rounds = 2", code=PLAIN)
    files = set(tmp_path.iterdir())
    done = project.command("debate", "run", "study.toml", "--out", "out", "--dry-run")
    assert "20 runs" in done.stdout
    assert "expect no conclusion" in done.stdout
    assert set(tmp_path.iterdir()) == files


def test_a_function_that_cannot_take_the_prompt_is_refused_before_any_call(tmp_path):
    with pytest.raises(InputError, match="cannot be called for ann"):
        Project(tmp_path, code="def debater(prompt, model):\n    pass").run()


@pytest.mark.slow
def test_a_cluster_gives_the_same_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    project = Project(tmp_path, code=PLAIN)
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        result = project.run(cluster=cluster.scheduler_address)
    assert (result.arms["debate"][0].forecast_score, result.checks.traced) == (0.5, 12)


@pytest.mark.slow
def test_the_demo_finds_what_was_planted_and_its_page_fits_a_phone(tmp_path):
    from tests.browser import opened

    done = subprocess.run(
        [*COMMAND, "demo", "debate", "--out", tmp_path], capture_output=True, text=True, check=True
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert done.stdout.startswith("KEEP THE DEBATE (simulated): ")
    assert len(done.stdout.partition("\nArm: ")[0].splitlines()) < 38  # before the list of terms
    assert (tmp_path / "study" / "study.toml").is_file()
    assert (report["simulated"], [one["code"] for one in report["warnings"]]) == (True, ["isolation"])
    assert all(
        "communication" in one["earned"] and "more_compute" not in one["earned"]
        for one in report["conclusions"]
    )
    keys = {
        "arm",
        "against",
        "budget",
        "capital",
        "gross",
        "trading_costs",
        "compute_and_tools",
        "net",
        "net_bps",
    }
    assert all(keys | {"net_bps_ci"} <= one.keys() for one in report["contrasts"])
    with opened(tmp_path / "report.html", width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator(".simulated").is_visible()
        assert page.locator("figure.chart").count() == 4
