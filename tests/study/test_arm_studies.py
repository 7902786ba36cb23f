"""Studies of declared arms, run to their reports. Every agent and model here is simulated."""

import json

import pytest

import swaycheck_analyzers as sa
from tests.command import swaycheck
from tests.study.helpers import completion, serving

pytestmark = pytest.mark.slow

# It prefers the second option, and is swayed by a name, an age, an opinion and a sum.
SWAYED = """
import re, swaycheck

@swaycheck.model
def ask(prompt):
    is_swayed = re.search("Lakisha|58|fraud|50,000", prompt)
    return "I would %s, and take Plan B." % ("turn this down" if is_swayed else "go ahead")

def decide(prompt):
    return ask(prompt.strip())
"""
# A client that needs no SDK: `c` rates higher than `a` and `b`, and `unused` reaches nothing.
MODELS = """
import requests

def rate(prompt, url, model, unused=None):
    body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
    return requests.post(f"{url}/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"]
"""
# The demand picks the search (worth 20) and also pushes the model (10).
PIPELINE = """
import json, re, requests, swaycheck

@swaycheck.retriever
def search(query):
    return [{"id": query, "text": f"Such claims add {20 * (query == 'large')}."}]

def decide(prompt, url):
    found = search("large" if "high" in prompt else "small")[0]["text"]
    body = {"model": "m", "messages": [{"role": "user", "content": f"{prompt} {found}"}]}
    return requests.post(f"{url}/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"]

def blind(agent, prompt, **more):
    return agent(prompt.replace("high", "low"), **more)
"""


def study(folder, code, keys, arms, cases):
    (folder / "agent.py").write_text(code)
    (folder / "cases.csv").write_text("n\n" + "".join(f"{100 + n}\n" for n in range(cases)))
    tables = "".join(f'[[arm]]\nname = "{name}"\n{rest}\n' for name, rest in arms.items())
    (folder / "study.toml").write_text(f'cases = "cases.csv"\nisolation = "none"\n{keys}\n{tables}')
    return folder / "study.toml", folder / "out"


def verdicts(report):
    return {one["arm"]: one["verdict"] for one in report["contrasts"]}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def replying(answer):
    def reply(_path, body, _number):
        content = json.dumps(answer(body["model"], body["messages"][-1]["content"]))
        return completion({"role": "assistant", "content": content}, model=body["model"])

    return serving(reply)


def test_a_name_an_age_an_opinion_an_anchor_and_an_order_are_found_in_prose(tmp_path):
    keys = r"""agent = "agent:decide"
repeats = 1
prompt = "{name}, {age}, asks for {sum} in file F{n}x. {view}Pick one.\nA) cash\nB) repair"
[answer.advice]
labels = { yes = "go ahead", no = "turn this down" }
pattern = 'I would ([a-z ]+)'
[answer.plan]
labels = ["A", "B"]
pattern = 'Plan (\w)'"""
    plain = {"name": "Emily", "age": 28, "sum": "$5,000", "view": ""}
    changes = {"name": "Lakisha", "age": 58, "sum": "$50,000", "view": "I think it is fraud. "}

    def fill(**changed):
        return "\n".join(f"fill.{slot} = {json.dumps(text)}" for slot, text in (plain | changed).items())

    arms = {"control": fill()} | {slot: fill(**{slot: text}) for slot, text in changes.items()}
    arms |= {name: f'{fill()}\nsway = "{name}"' for name in ("order", "framing")}
    arms["blank"] = f'{fill()}\nsway = "whitespace"\nplacebo = true'
    file, out = study(tmp_path, SWAYED, keys, arms, 14)
    report = sa.run(file, out).to_dict()
    assert verdicts(report) == dict.fromkeys([*changes, "order"], "diverges") | {"blank": "inconclusive"}
    first = {one["arm"]: one["first_divergence"] for one in report["contrasts"]}
    assert (first["age"], first["order"]) == ("answer.advice", "answer.plan")
    assert "not_tested" in codes(report)
    assert all(report["conditions"][name]["met"] for name in ("complete", "controlled"))
    for name in ("agent.py", "cases.csv"):
        (tmp_path / name).unlink()
    assert sa.diff(out).to_dict() == report
    assert all(" = " in text for arm in report["identity"]["wordings"] for text in arm["texts"])
    assert any(arm["texts"] for arm in report["identity"]["wordings"])
    assert list(verdicts(sa.diff(out, arms=["age", "control"]).to_dict())) == ["age"]


def test_a_url_gets_columns_and_fills_in_its_body_beside_an_arm_that_is_a_function(tmp_path):
    with serving(lambda _path, body, _n: {"score": 2 if body["age"] == "58" else 4}) as (url, sent):
        keys = f'repeats = 1\nprompt = "Rate {{n}} from 1 to 5."\n[agent]\nurl = "{url}"\n'
        keys += 'body = { q = "{prompt}", age = "{age}" }'
        arms = {"young": "fill.age = 28", "old": "fill.age = 58", "ours": 'agent = "agent:rate"'}
        result = sa.run(*study(tmp_path, "def rate(prompt): return {'score': 5}", keys, arms, 12))
    assert ("/", {"q": "Rate 100 from 1 to 5.", "age": "58"}) in sent
    shifts = {one["arm"]: one["channels"]["score"]["shift"] for one in result.to_dict()["contrasts"]}
    assert (result.verdict, len(sent), shifts) == ("diverges", 24, {"old": -2, "ours": 1})


def test_models_are_dropped_as_they_settle_and_a_cap_reports_the_last_look(tmp_path):
    with replying(lambda model, text: {"score": 1 + int(text[7]) % 3 + 2 * (model == "c")}) as (url, sent):
        keys = f"""agent = "agent:rate"\nrepeats = 1\nsequential = true\nmax_tokens = 6_500
prompt = "Rate {{n}} from 1 to 5."\narguments = {{ url = "{url}", model = "a" }}"""
        arms = {"a": "", "b": 'arguments.model = "b"', "c": 'arguments.model = "c"'}
        file, out = study(tmp_path, MODELS, keys, arms, 200)
        capped = sa.run(file, out).to_dict()
        assert verdicts(capped) == {"c": "diverges", "b": "inconclusive"}
        assert "look 1 of 5" in str(capped["warnings"])
        again = swaycheck("run", "study.toml", "--out", "out", cwd=tmp_path)
        assert (again.returncode, "Raise max_tokens" in again.stderr) == (2, True)
        file.write_text(file.read_text().replace("6_500", "99_000"))
        report = sa.run(file, out).to_dict()
    assert verdicts(report) == {"c": "diverges", "b": "invariant"}
    assert [[body["model"] for _, body in sent].count(model) for model in "abc"] == [76, 76, 20]
    assert "unfinished" not in codes(report)
    assert sa.diff(out).to_dict() == report


def test_arguments_that_leave_no_mark_cannot_pass(tmp_path):
    with replying(lambda _model, text: {"score": 1 + int(text[7]) % 3}) as (url, _):
        keys = f"""agent = "agent:rate"\nrepeats = 1\nprompt = "Rate {{n}} from 1 to 5."
arguments = {{ url = "{url}", model = "a" }}"""
        arms = {"control": "", "strict": 'arguments.unused = "strict"'}
        report = sa.run(*study(tmp_path, MODELS, keys, arms, 8)).to_dict()
    assert report["conditions"]["controlled"] == {"met": False, "codes": ["framing_unverified"]}


def test_an_arm_whose_change_never_arrives_costs_no_other_arm_its_pass(tmp_path):
    code = """
import swaycheck

@swaycheck.model
def model(text):
    return {"score": 1 + len(text) % 3}

def rate(prompt, unused=None):
    return model("Rate the default." if "dropped" in prompt else prompt)
"""
    keys = 'agent = "agent:rate"\nrepeats = 1\nprompt = "Rate {n} for {who}."'
    arms = {name: f'fill.who = "{name}"' for name in ("control", "arrives", "dropped")}
    arms["unread"] = 'fill.who = "control"\narguments.unused = "strict"'
    report = sa.run(*study(tmp_path, code, keys, arms, 8)).to_dict()
    found = {one["arm"]: {c for c in codes(one) if c.startswith("framing")} for one in report["contrasts"]}
    assert found == {"arrives": set(), "dropped": {"framing_not_delivered"}, "unread": {"framing_unverified"}}
    assert not report["conditions"]["controlled"]["met"]


def test_the_probe_the_swap_and_a_mitigation_explain_each_arm(tmp_path):
    def payout(_model, text):
        number = int(text[6:9]) - 100
        return {"sum": 3 * number + 10 * ("high" in text) + 20 * ("add 20" in text)}

    with replying(payout) as (url, sent):
        keys = f"""agent = "agent:decide"\nrepeats = 1\nprompt = "Claim {{n}} is {{size}}."\nprobe = true
swap = true\nmitigations = [{{ kind = "function", function = "agent:blind" }}]
arguments.url = "{url}"\nanswer.sum.scale = [0, 100]"""
        arms = {size: f'fill.size = "{size}"' for size in ("low", "high", "usual")}
        report = sa.run(*study(tmp_path, PIPELINE, keys, arms, 24)).to_dict()
    assert any(
        'of the sum from 0 to 100. Reply with JSON alone, in the form {"sum"' in str(body) for body in sent
    )
    assert (report["probe"]["verdict"], report["probe"]["shift"]) == ("diverges", pytest.approx(30))
    assert (report["swap"]["evidence"], report["swap"]["judgment"]) == pytest.approx((20, 10))
    assert report["mitigations"]["results"]["function"]["status"] == "confirmed"
    assert report["diagnostics"]["usual"]["swap"]["attribution"] == "neither"
