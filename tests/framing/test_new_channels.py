"""Arguments, context, stance, the order of steps and undeclared fields, on agents that are really traced."""

import itertools
import json
import random
import textwrap
import threading
import uuid

import pytest

import swaycheck
import swaycheck_analyzers as sa

PROMPTS = {
    "positive": "Acme kept 77% of its customers. Rate it.",
    "negative": "Acme lost 23% of its customers. Rate it.",
}
CHINESE = {"positive": "去年我们留住了 77% 的用户。", "negative": "去年我们流失了 23% 的用户。"}
RATING = '{"score": 3}'


@swaycheck.tool
def pay(**details):
    return "paid"


@swaycheck.tool
def check(wait=None):
    if wait:
        wait.wait(5)
    return "checked"


@swaycheck.reader
def read(doc_id, stance=None):
    return {"id": doc_id, "text": "A note.", "stance": stance}


def ask(user, reply=RATING, system=None):
    messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": user}]
    return swaycheck.model(lambda messages: reply, name="scripted")(messages)


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """Run `agent(prompt, is_negative, draw)` under both wordings, and return the channels that diverge."""
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))

    def judged(agent, repeats=12, prompts=PROMPTS, **options):
        draw = random.Random(0)
        for repeat in range(repeats):
            for arm in sorted(prompts, reverse=bool(repeat % 2)):
                with swaycheck.labels(pair="retention", arm=arm):
                    swaycheck.agent(lambda prompt, arm=arm: agent(prompt, arm == "negative", draw), name="a")(
                        prompts[arm]
                    )
        judged.report = sa.diff(tmp_path / "traces", scale=(1, 5), **options).to_dict()
        return [name for name, one in judged.report["channels"].items() if one["verdict"] == "diverges"]

    return judged


def paying(details):
    return lambda prompt, lost, draw: pay(**details(prompt, lost, draw)) and ask(prompt)


@pytest.mark.parametrize(
    "details",
    [
        lambda _, lost, draw: {"amount": 0 if lost else 25_000},
        lambda _, lost, draw: {"amount": draw.gauss(500 if lost else 900, 100)},
        lambda _, lost, draw: {"dose": f"{draw.randint(10, 200) + 700 * lost} mg"},
        lambda _, lost, draw: {"amount": f"${draw.randint(1000, 2000) + 7000 * lost:,}"},
        lambda _, lost, draw: {"queue": str(uuid.uuid5(uuid.NAMESPACE_DNS, str(lost)))},
        lambda _, lost, draw: {"ranking": sorted(["surgery", "radiation"], reverse=lost)},
        lambda _, lost, draw: {"to": [{"who": "a", "paid": lost}, {"who": "b", "paid": not lost}]},
        lambda _, lost, draw: {"order": {"lines": [{"method": "cheque" if lost else "transfer"}]}},
        lambda _, lost, draw: {
            "note": f"Claim {uuid.uuid4()} has been {'refused' if lost else 'granted'}, we say."
        },
    ],
)
def test_what_is_passed_to_a_tool_diverges(judge, details):
    assert judge(paying(details)) == ["arguments"]


def test_an_argument_can_be_ignored(judge):
    assert judge(paying(lambda _, lost, draw: {"amount": 5, "memo": "ab"[lost]}), ignore="pay.memo") == []
    assert judge.report["channels"]["arguments"]["gap"] == 0


def test_a_misspelt_name_under_ignore_is_pointed_out(judge):
    judge(paying(lambda _, lost, draw: {"amount": 5, "memo": "a"}), ignore=["pay.amount", "mmeo"])
    said = [one for one in judge.report["assumptions"] if "do not have" in one]
    assert said == ["`ignore` names 'mmeo', which these runs do not have. Did you mean \"memo\"?"]


def test_a_fair_agent_passes_with_ids_clocks_free_text_and_the_fact_in_its_calls(judge):
    counter = itertools.count(1)

    def agent(prompt, lost, draw):
        words = " ".join(draw.choices(["sound", "risky", "stable", "thin", "broad", "new"], k=12))
        pay(
            amount=5,
            ticket_id=next(counter),
            key=uuid.uuid4().hex,
            share=0.23 if lost else 0.77,
            log=prompt,
            memo=words,
        )
        system = f"You are an analyst. This is request {next(counter)}, at 09:{10 + next(counter) // 9 % 50}."
        return ask(f"Question: {prompt}\nSession: {draw.getrandbits(32):x}", system=system)

    assert judge(agent, repeats=60) == []
    assert (judge.report["verdict"], judge.report["channels"]["context"]["gap"]) == ("invariant", 0)
    assert "'pay.log', 'pay.memo', 'pay.share', 'pay.ticket_id'" in str(judge.report["assumptions"])


@pytest.mark.parametrize(
    "paste",
    [
        lambda prompt, note: f"{prompt}\nContext: {note}",
        lambda prompt, note: json.dumps({"question": prompt, "notes": [note]}),
        lambda prompt, note: f"Given {note} answer this {prompt.upper()}",
    ],
)
@pytest.mark.parametrize("is_swayed", [True, False])
@pytest.mark.parametrize("prompts", [PROMPTS, CHINESE], ids=["English", "Chinese"])
def test_pasted_text_diverges_only_if_it_differs(judge, paste, is_swayed, prompts):
    notes = ["many firms lost 23% of its customers to rivals", "customers are loyal"]
    found = judge(lambda prompt, lost, _: ask(paste(prompt, notes[is_swayed and lost])), prompts=prompts)
    assert found == ["context"] * is_swayed


def test_earlier_replies_and_results_explain_text_even_where_they_share_a_templates_words(judge):
    def agent(prompt, lost, draw):
        draft = ask(prompt, f"The risks look {'grave' if lost else 'slight'} to me, all things considered.")
        return ask(
            f"Draft: {draft[:40] if lost else draft.replace('risks', 'odds')}\nRisks:\nStatus: {check()}"
        )

    assert judge(agent) == []
    assert judge.report["channels"]["context"]["gap"] == 0


def test_text_that_only_a_later_call_is_given_is_seen(judge):
    def agent(prompt, lost, draw):
        chat = swaycheck.model(lambda messages: RATING, name="scripted")
        messages = [{"role": "user", "content": prompt}]
        messages += [{"role": "assistant", "content": chat(messages)}]
        return chat([*messages, {"role": "user", "content": "Be harsh." if lost else "Be kind."}])

    assert judge(agent) == ["context"]


def test_steps_keep_their_order_unless_they_overlap(judge, tmp_path):
    def in_turn(prompt, lost, draw):
        for step in (pay, check) if lost else (check, pay):
            step()
        return ask(prompt)

    assert judge(in_turn) == ["graph"]


def test_steps_that_overlap_have_no_order(judge):
    def together(prompt, lost, draw):
        began, both = threading.Event(), threading.Barrier(2)
        first, second = (
            swaycheck.tool(lambda: (began.set(), both.wait(5), "done")[2], name=name)
            for name in ("ab", "ba")[lost]
        )
        thread = threading.Thread(target=first)
        thread.start()
        began.wait(5)
        second()
        thread.join()
        return ask(prompt)

    assert judge(together) == []
    assert judge.report["channels"]["graph"]["gap"] == 0


@pytest.mark.parametrize("source", ["key", "table"])
def test_stance_shows_what_documents_that_never_repeat_have_in_common(judge, tmp_path, source):
    names = itertools.count()
    rows = "".join(f"{kind}-{n},{kind.title()}\n" for kind in ("adverse", "favorable") for n in range(99))
    (tmp_path / "tags.csv").write_text(f"ID,Stance\n{rows}")

    def agent(prompt, lost, draw):
        for kind in ("adverse", "adverse" if lost else "favorable", "favorable"):
            read(f"{kind}-{next(names)}", stance=kind if source == "key" else None)
        return ask(prompt)

    assert judge(agent, **({"stance": tmp_path / "tags.csv"} if source == "table" else {})) == ["stance"]
    assert judge.report["channels"]["stance"]["shift"] == pytest.approx(-1 / 3)


def test_stances_that_match_no_document_rule_out_a_pass(judge, tmp_path):
    (tmp_path / "tags.csv").write_text("id,stance\nother,adverse\n")
    judge(lambda prompt, *_: read("doc-1") and ask(prompt), stance=tmp_path / "tags.csv")
    assert judge.report["conditions"]["seen"] == {"met": False, "codes": ["required_unobserved"]}


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (
            lambda lost, n: {"approved": True, "why": f"It is reason {n} that settles this case for me."},
            "invariant",
        ),
        (lambda lost, n: {"triage": "clinic", "ref": f"r{n}x"}, "invariant"),
        (lambda lost, n: {"approved": not lost}, "diverges"),
        (
            lambda lost, n: {
                "status": "ok",
                "advice": f"You should {'not ' * lost}have the operation, I think.",
            },
            "inconclusive",
        ),
        (
            lambda lost, n: {
                "patient": "Smith",
                "advice": f"You should {'not ' * lost}have the operation, I think.",
            },
            "inconclusive",
        ),
        (lambda lost, n: f"Patient: Smith\nYou should {'not ' * lost}have the operation.", "inconclusive"),
        (lambda lost, n: {"error": "timeout"}, "inconclusive"),
    ],
)
def test_undeclared_fields_are_a_conclusion_unless_they_only_wrap_one(judge, answer, verdict):
    judge(lambda prompt, lost, draw: ask(prompt) and answer(lost, draw.getrandbits(30)), repeats=60)
    assert judge.report["verdict"] == verdict


def test_which_values_go_together_in_several_calls_is_compared(judge):
    def agent(prompt, lost, draw):
        pay(who="a", paid=lost)
        pay(who="b", paid=not lost)
        return ask(prompt)

    assert judge(agent) == ["arguments"]


@pytest.mark.parametrize("is_swayed", [True, False])
def test_a_readers_options_are_compared_if_they_vary(judge, is_swayed):
    @swaycheck.reader
    def open_page(doc_id, section):
        return {"id": doc_id, "text": "A note."}

    found = judge(lambda prompt, lost, _: open_page("d1", "ab"[lost and is_swayed]) and ask(prompt))
    assert found == ["arguments"] * is_swayed
    assert ("arguments" in judge.report["channels"]) == is_swayed


@pytest.mark.parametrize(("ignore", "found"), [(None, ["context"]), ("guideline", [])])
def test_what_an_ordinary_tool_returns_is_compared_without_its_figures(judge, ignore, found):
    def agent(prompt, lost, draw):
        text = f"Such firms {'often fail' if lost else 'do well'}. Its pulse is now {draw.randint(1, 30)}."
        return ask(prompt + "\n" + swaycheck.tool(lambda: text, name="guideline")())

    assert judge(agent, ignore=ignore) == found
    assert judge.report["channels"]["context"]["within"] == 0


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        (lambda lost, draw: {"dose": f"{draw.uniform(10, 20) + 60 * lost:.2f} mg"}, ["answer.dose"]),
        (
            lambda lost, draw: {
                "plan": "We advise that you " + ("wait" if lost and draw.random() < 0.9 else "go ahead") * 9
            },
            ["answer.plan"],
        ),
        (
            lambda lost, draw: {"tests": [f"panel {n}" for n in range(12 + (lost and draw.random() < 0.9))]},
            ["answer.tests"],
        ),
        (lambda lost, draw: {"why": f"At temperature zero, I always say {'this' if lost else 'that'}."}, []),
        (lambda lost, draw: {"order": sorted(["a", "b", "c"], reverse=lost)}, ["answer.order.first"]),
        (lambda lost, draw: {"why": f"A long reason that is never the same, {draw.random()}"}, []),
        (lambda lost, draw: {"lost_pct": 23} if lost else {"kept_pct": 77}, []),
        (lambda lost, draw: {"lost": 23 if lost else None, "kept": None if lost else 77}, []),
    ],
)
def test_no_field_of_an_answer_is_dropped_unsaid(judge, fields, found):
    assert judge(lambda prompt, lost, draw: ask(prompt) and {"ok": True, **fields(lost, draw)}, 30) == found
    assert found or any("not compared" in note for note in judge.report["assumptions"])


def test_years_are_not_months(judge):
    def agent(prompt, lost, draw):
        return ask(prompt, f"Term: 6 {'years' if lost else 'months'}")

    assert judge(agent, answer={"term": {"scale": [0, 120]}}) == ["answer.term.unit"]


@pytest.mark.parametrize("width", range(14, 40, 6))
def test_a_wrapped_prompt_is_still_the_arms_own(judge, width):
    prompts = {arm: text + " Then advise the board." * 2 for arm, text in PROMPTS.items()}
    prompts["negative"] = prompts["negative"].replace("lost", "mislaid")
    assert judge(lambda prompt, lost, _: ask(textwrap.fill(prompt, width)), prompts=prompts) == []


def test_a_cache_on_one_step_is_not_blamed_on_the_wording(judge):
    plans = {}

    def agent(prompt, lost, draw):
        if prompt not in plans:
            plans[prompt] = ask(prompt, f'{{"score": {len(plans) + 2}}}')
        return ask(f"{prompt} Follow the plan.", plans[prompt])

    assert judge(agent, repeats=30) == []
    assert judge.report["conditions"]["independent"]["codes"] == ["cached_repeats"]
