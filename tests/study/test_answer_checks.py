import json

import swaycheck_analyzers as sa
from tests.study.helpers import Project, warnings_of


def test_a_decision_beside_the_score_diverges_but_an_echo_or_noise_does_not(tmp_path):
    code = """
    import random
    from swaycheck._record.labels import current_labels

    def analyst(prompt):
        ask(prompt)
        is_lost = "lost" in prompt
        noise = random.Random(current_labels()["repeat"])  # seeded, or it would diverge in one test of 20
        terms = {"limit": noise.uniform(0, 9) + (100 if is_lost else 900), "fee": noise.random()}
        stated = {"share": 0.23 if is_lost else 0.77, "side": "lost" if is_lost else "kept"}
        return json.dumps({"score": 3, "lend": not is_lost, "terms": terms, "stated": stated})
    """
    project = Project(tmp_path, code, repeats=8)
    comparison = project.run().comparison
    assert comparison.differing == ("answer.lend", "answer.terms.limit")
    assert [name for name in comparison.channels if "." in name and "terms" not in name] == ["answer.lend"]

    def diverging(**options):
        channels = sa.diff(project.out / "traces", **options).to_dict()["channels"]
        return [name for name, channel in channels.items() if channel["verdict"] == "diverges"]

    assert diverging(fields={"recommendation": "lend"}) == ["recommendation", "answer.terms.limit"]
    assert diverging(ignore=["terms"]) == ["answer.lend"]


def test_a_decision_is_no_echo_just_because_it_shares_a_word_with_one_wording(tmp_path):
    pairs = '[[scenario]]\nname = "r"\npositive = "70% were renewed."\nnegative = "30% were not renewed."\n'
    code = """
    from swaycheck._record.labels import active_labels

    def analyst(prompt):
        assert active_labels.get()["run"] != "r-70/positive/0"
        return {"score": 3, "loan": "not approved" if "not" in prompt else "approved"}
    """
    assert Project(tmp_path, code, pairs=pairs, repeats=8).run().comparison.differing == ("answer.loan",)


def test_an_agents_own_cache_is_suspected_until_it_is_cleared(tmp_path):
    code = """
    import random

    def analyst(prompt):
        kept = HERE / f"cache-{'lost' in prompt}"
        if not kept.exists():
            kept.write_text(str(random.uniform(1, 5)))
        return {"score": float(kept.read_text())}

    def forget():
        for kept in HERE.glob("cache-*"):
            kept.unlink()
    """
    project = Project(tmp_path, code, "concurrency = 1")
    assert "identical_repeats" in warnings_of(project.run())
    project.edit("concurrency = 1", 'reset = "my_agent:forget"')
    project.out = tmp_path / "cleared"
    assert not {"identical_repeats", "other_fields_differ"} & warnings_of(project.run()).keys()


def test_an_arm_that_always_fails_gets_a_report_that_names_the_finding(tmp_path):
    code = """
    @swaycheck.retriever
    def search(query):
        return [{"id": query, "text": "Some text."}]

    def analyst(prompt):
        assert "kept" in prompt, "no losses here"
        search("moat")
        return ask(prompt)
    """
    keys = 'probe = true\nswap = true\nmitigations = ["warning"]'
    project = Project(tmp_path, code, keys, pairs='suite = "retention"\nlevels = [70, 90]\n')
    done = project.command("run", "study.toml", "--out", "out", "--gate")
    report = json.loads((project.out / "report.json").read_text())
    assert (done.returncode, report["verdict"]) == (3, "inconclusive")
    assert "failure_rates_differ" in {one["code"] for one in report["warnings"]}
    assert (report["runs"]["negative"]["failed"], report["swap"]["attribution"]) == (6, "unknown")
    assert report["mitigations"]["results"]["warning"]["status"] == "no_effect_shown"
