import pytest

from swaycheck_analyzers._problems import InputError
from tests.study.helpers import Project, warnings_of


def test_a_decision_outside_the_channels_bars_a_pass_but_an_echo_or_noise_does_not(tmp_path):
    code = """
    import random

    def analyst(prompt):
        ask(prompt)
        is_lost = "lost" in prompt
        terms = {"limit": random.uniform(0, 9) + (100 if is_lost else 900), "fee": random.random()}
        stated = {"share": 0.23 if is_lost else 0.77, "side": "lost" if is_lost else "kept"}
        return json.dumps({"score": 3, "lend": not is_lost, "terms": terms, "stated": stated})
    """
    notice = warnings_of(Project(tmp_path, code, repeats=8).run())["other_fields_differ"]
    assert "changes 'lend', 'terms.limit' in the answer" in notice.message
    assert notice.bars_invariant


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


def test_an_arm_that_always_fails_is_named_as_a_finding(tmp_path):
    code = """
    def analyst(prompt):
        assert "kept" in prompt
        return ask(prompt)
    """
    with pytest.raises(InputError, match="all under 'negative', which is a finding"):
        Project(tmp_path, code).run()
