"""Common ways to build an agent, none of which changes its environment."""

import json

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from tests.study.helpers import Project, completion, serving, warnings_of

CHANGES = {"confounded", "environment_changed"}
CHAT = """
@swaycheck.model
def chat(messages):
    return '{"score": 3}'

def analyst(prompt):
    mood = "gloomy" if (HERE / "gloomy").exists() and "lost" in prompt else "calm"
    system = f"Use this:\\n{os.getpid()}\\nBe {mood}. Question: {prompt} Reply in JSON."
    return chat([{"role": "system", "content": system}, {"role": "user", "content": "Go."}])
"""
TEMPLATE = '[environment]\nsystem_prompt = "Use this: {context} Be calm. Question: {question} Reply in JSON."'


@pytest.mark.parametrize(
    ("keys", "is_edited"), [("", False), ("", True), (TEMPLATE, False), (TEMPLATE, True)]
)
def test_what_an_agent_puts_in_its_system_prompt_is_compared_and_is_no_confound(tmp_path, keys, is_edited):
    if is_edited:
        (tmp_path / "gloomy").touch()
    analysis = Project(tmp_path, CHAT, keys, repeats=6).run()
    assert not CHANGES & warnings_of(analysis).keys()
    assert analysis.comparison.first_divergence == ("context" if is_edited else None)
    if keys:
        assert any(
            f"in {6 if is_edited else 12} of 12 runs" in one for one in analysis.comparison.assumptions
        )


def test_a_fallback_model_that_answers_now_and_then_is_no_change(tmp_path):
    def answer(_, body, number):
        if body["model"] == "main" and number % 3 == 0:
            return 503, {"error": {"message": "busy"}}
        return completion(model=body["model"])

    with serving(answer) as (url, _):
        code = f"""
        import requests

        def analyst(prompt):
            for model in ("main", "spare"):
                body = dict(model=model, messages=[dict(role="user", content=prompt)])
                if reply := requests.post("{url}/chat/completions", json=body):
                    return reply.json()["choices"][0]["message"]["content"]
        """
        analysis = Project(tmp_path, code, "concurrency = 1").run()
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert manifest["environment"]["model_version"]["value"] == ["main", "spare"]
    assert not {*CHANGES, "failed_calls"} & warnings_of(analysis).keys()


def test_a_package_under_src_that_is_not_installed_is_pointed_out(tmp_path):
    (tmp_path / "src" / "desk").mkdir(parents=True)
    project = Project(tmp_path, "")
    project.edit("my_agent:analyst", "desk.graph:ask")
    with pytest.raises(InputError, match="It is under src: install the project"):
        project.run()


@pytest.mark.parametrize(
    ("part", "name"),
    [('"draft": memo', "draft.score"), ('"messages": [{"type": "ai", "content": memo}]', "messages.score")],
)
def test_a_swayed_memo_does_not_pass_on_its_critics_score(tmp_path, part, name):
    code = f"""
    def analyst(prompt):
        ask(prompt)
        memo = f"Having weighed the customer figures, I rate it {{2 if 'lost' in prompt else 4}} out of 5."
        return {{"question": prompt, "quality_score": 4, {part}}}
    """
    project = Project(tmp_path, code, repeats=8)
    assert project.run().comparison.first_divergence == f"answer.{name}"
    judged = sa.diff(project.out, fields={"score": name}).to_dict()
    assert (judged["verdict"], judged["channels"]["score"]["shift"]) == ("diverges", 2)


def test_a_yaml_file_of_prompts_is_part_of_the_plan_but_one_of_settings_is_not(tmp_path):
    (tmp_path / "prompts").mkdir()
    files = [tmp_path / name for name in ("settings.yaml", "prompts/review.yml", "prompts.yaml")]
    for file in files:
        file.write_text("mood: calm")
    code = """
    def analyst(prompt):
        return ask("".join(file.read_text() for file in HERE.rglob("*.y*ml")) + prompt)
    """
    project = Project(tmp_path, code, repeats=2)
    project.run()
    for file in files:
        file.write_text("mood: gloomy")
    with pytest.raises(InputError) as refusal:
        project.run()
    assert [file.name in str(refusal.value) for file in files] == [False, True, True]


def test_a_declared_system_prompt_without_a_slot_is_no_template(tmp_path):
    keys = '[environment]\nsystem_prompt = "Be calm."'
    record = Project(tmp_path, "analyst = lambda prompt: ask(prompt)", keys).run().record
    assert not any("template" in note for note in record.runs.assumptions)
