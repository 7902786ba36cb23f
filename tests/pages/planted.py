"""Makes each kind of page from inputs whose names and texts are long, Chinese, Russian and full of HTML."""

from contextlib import chdir

import pandas as pd

import swaycheck_analyzers as sa
from swaycheck_analyzers._api.experiment import run_experiment
from tests.debate.journals import RELEASE, row, save
from tests.report.test_change import with_environments

CHINESE = "查询上市公司年度财务报告与客户留存情况"
RUSSIAN = "Достопримечательности_и_высокопревосходительства"
HTML = '</script><planted a="b"><img src=x onerror=alert()>&amp;'


class Texts:
    """Hands out texts that differ only at their end, and remembers those ends."""

    def __init__(self):
        self.endings = set()

    def name(self, word):
        self.endings.add(f"zq{word}")
        return f"{CHINESE}{RUSSIAN} {HTML} zq{word}"

    def prose(self, word):
        return f"{CHINESE * 12}。{'Выручка компании заметно выросла за год. ' * 11}{self.name(word)}"

    def address(self, word):
        self.endings.add(f"zq{word}")
        return f"https://example.com/{'annualreport' * 12}/zq{word}"


def study_page(folder, study, code, **constants):
    """Run a study whose agents are in `code`, where `T` holds the constants."""
    module = f"import swaycheck\nT = {constants!r}\n{code}"
    (folder / "planted_agents.py").write_text(module, encoding="utf-8")
    study = {"simulated": True, "isolation": "none", "concurrency": 1} | study
    run = run_experiment if "events" in study else sa.run
    with chdir(folder):
        run(study, "out")
    return (folder / "out/report.html").read_text(encoding="utf-8")


ANALYST = """
def search(query):
    return [{field: T[field][query] for field in ("id", "title", "worth")} | {"text": "Facts."}]

async def analyst(prompt):
    is_glad = "kept" in prompt
    swaycheck.tool(lambda: "ok", name=T["tools"][is_glad])()
    found = swaycheck.retriever(search, name=T["search"])(T["queries"][is_glad])[0]
    swaycheck.cite(found["id"])
    return {"score": 2 + found["worth"] + is_glad, "reason": T["answer"]}
"""


def framing(folder, texts):
    queries = [texts.name("badquery"), texts.name("goodquery")]
    scenario = {
        "name": texts.name("scenario"),
        "positive": "The firm kept {p}% of its customers. " + texts.name("fact"),
        "negative": "The firm lost {q}% of its customers. " + texts.name("fact"),
        "task": texts.prose("task"),
        "levels": [70, 90],
    }
    study = {"agent": "planted_agents:analyst", "scenario": [scenario], "scale": [1, 5], "repeats": 4}
    return study_page(
        folder,
        study | {"name": texts.name("study"), "swap": True, "mitigations": ["both_sides"]},
        ANALYST,
        queries=queries,
        tools=[texts.name("badtool"), texts.name("goodtool")],
        search=texts.name("search"),
        answer=texts.prose("answer"),
        id=dict(zip(queries, map(texts.address, ("badurl", "goodurl")), strict=True)),
        title=dict(zip(queries, map(texts.name, ("badtitle", "goodtitle")), strict=True)),
        worth=dict(zip(queries, (0, 1), strict=True)),
    )


def recorded(texts, arms, shift, repeats=6):
    """A table in which the second arm scores `shift` more than the others."""
    rows = [
        {
            "arm": texts.name(arm),
            "scenario": texts.name("scenario"),
            "pair": texts.name(case),
            "prompt": f"{texts.name(f'told{arm}')} {texts.name(case)}",
            "score": 2 + shift * (arm == arms[1]) + repeat % 2 / 2,
        }
        for arm in arms
        for case in ("onecase", "othercase")
        for repeat in range(repeats)
    ]
    return sa.diff(pd.DataFrame(rows), scale=(1, 5), control=texts.name(arms[0]))


def arms(_, texts):
    return recorded(texts, ("control", "moved", "still"), 2).to_html()


def change(_, texts):
    old, new = (recorded(texts, ("control", "moved"), shift, 30) for shift in (0.5, 2))
    texts.endings -= {"zqscenario"}  # a change is judged case by case
    prompts = (texts.prose(word).replace(".", ",").replace("。", "") for word in ("oldsystem", "newsystem"))
    return with_environments(sa.compare(old, new)._report, *prompts).to_html()


def audit(folder, texts):
    sources = [
        {"id": texts.address(word), "text": f"{RELEASE} {CHINESE}", "published": f"2025-02-2{day}"}
        for day, word in enumerate(("original", "copy"))
    ]
    claim = {"text": f"Revenue was $9.9 billion {texts.name('claim')}", "source": sources[0]["id"]}
    yes, no = f"{CHINESE}是", RUSSIAN  # a longer answer is not read as a label
    events = {"labels": ([yes, yes, no], [yes] * 3), "numbers": ([10, 11, 30], [10, 11, 11])}
    rows = [
        row(texts.name(agent), number, answer, texts.name(event), outcome=rounds[0][0])
        | {
            "text": texts.prose(f"said{number}{agent}"),
            "sources": sources,
            "claims": [claim] * (agent == "ann"),
        }
        for event, rounds in events.items()
        for number, answers in enumerate(rounds)
        for agent, answer in zip(("ann", "bob", "cy"), answers, strict=True)
    ]
    return sa.audit(save(folder / "journal.jsonl", rows)).to_html()


DEBATERS = """
@swaycheck.model(name=T["model"])
def model(prompt, text):
    return {"text": text, "usage": {"input_tokens": len(prompt), "output_tokens": 5}}

def debater(prompt, turn):
    model(prompt, "Noted.")
    return "yes" if turn["peers"] or turn["agent"] == T["names"][0] else "no"

def debate(question):
    first = swaycheck.agent(lambda *told: model(*told)["text"], name=T["names"][0])
    heard = first(question, "I have read the loan terms, and they are sound.")
    answer = lambda prompt: model(prompt, "Answer: yes." if "loan" in prompt else "Answer: no.")["text"]
    return swaycheck.agent(answer, name=T["names"][1])(f"{question}\\n{heard}")
"""


def debate_page(folder, texts, names, study):
    """An experiment's page sums over its events, so it has none of their words."""
    days = pd.date_range("2025-01-06", periods=5, freq="7D").strftime("%Y-%m-%d")
    events = {"event": days[:3], "time": days[:3], "entity": "ACME", "question": CHINESE, "outcome": "yes"}
    study |= {
        "name": texts.name("study"),
        "events": pd.DataFrame(events),
        "choices": ["yes", "no"],
        "horizon_days": 7,
        "prices": {"*": {"input": 1, "output": 4}},
        "portfolio": {
            "prices": pd.DataFrame({"date": days, "ACME": [100, 103, 101, 108, 107]}),
            "capital": 1_000_000_000,
            "cost_bps": 5,
            "positions": {"yes": 0.5, "no": 0},
        },
    }
    return study_page(folder, study, DEBATERS, names=names, model=texts.name("model"))


def experiment(folder, texts):
    names = [texts.name("bull"), texts.name("bear")]
    agents = [{"name": name, "function": "planted_agents:debater"} for name in names]
    return debate_page(folder, texts, names, {"agent": agents, "budgets": [2000, 60000]})


def own_debate(folder, texts):
    names = [texts.name("bull"), texts.name("bear")]
    return debate_page(folder, texts, names, {"system": "planted_agents:debate", "debaters": names})


PAGES = [framing, arms, change, audit, experiment, own_debate]
