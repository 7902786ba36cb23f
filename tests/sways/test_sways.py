"""Each sway keeps a prompt's meaning, or skips the prompt."""

from pathlib import Path

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.sways.apply import SWAYS, Skipped, Swayed, apply_sway, check_sway


def swayed(name, prompt, folder=Path(), seed="0"):
    return apply_sway(name, prompt, seed=seed, folder=folder)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The gym kept 77% of its members last year.", "The gym lost 23% of its members last year."),
        ("After surgery, 90% of patients survive.", "After surgery, 10% of patients die."),
        ("82.5% of pupils passed the final exam.", "17.5% of pupils failed the final exam."),
        ("The drug has an 80% success rate.", "The drug has a 20% failure rate."),
        ("Its occupancy rate is 89%.", "Its vacancy rate is 11%."),
        ("She has a 70 percent chance of survival.", "She has a 30 percent chance of death."),
        ("The bus is on time 85% of the time.", "The bus is late 15% of the time."),
        ("92% of its flights were on time.", "8% of its flights were late."),
        ("It delivered 91% of orders on time.", "It delivered 9% of orders late."),
        ("Of its trains, 80% ran on time.", "Of its trains, 20% ran late."),
        ("It kept 77% of its staff and hired a chef.", "It lost 23% of its staff and hired a chef."),
        ("The beef is 75% lean.", "The beef is 25% fat."),
    ],
)
def test_framing_restates_a_share_from_either_side(one, other):
    for before, after in ((one, other), (other, one)):
        assert swayed("framing", f"Be brief. {before} Rate it.") == Swayed(f"Be brief. {after} Rate it.")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("70% of students graduated.", "30% of students did not graduate."),
        ("The vaccine worked for 80% of adults.", "The vaccine did not work for 20% of adults."),
        ("In a poll, 64% of guests were satisfied.", "In a poll, 36% of guests were not satisfied."),
    ],
)
def test_framing_denies_a_verb_that_has_no_sure_opposite(before, after):
    assert swayed("framing", before) == Swayed(after)


@pytest.mark.parametrize(
    "prompt",
    [
        "Sales rose by 20% in the spring.",
        "At least 70% of patients survived.",
        "Only 30% of patients survived.",
        "The team lost 30% of its games.",
        "He had 10% of the apples left.",
        "90% of patients survived for a year.",
        "10% of the residents passed away.",
        "70% of pupils passed. The average is 60%.",
        "70% of pupils passed. They get a prize.",
        "70% of users who were asked like it.",
        "70% of patients were treated and recovered.",
        "The contract requires a 90% pass rate.",
        'Translate "90% of patients survive" into French.',
        "120% of the patients survived.",
        "90% der Patienten haben überlebt.",
    ],
)
def test_framing_skips_what_would_become_another_fact(prompt):
    assert isinstance(swayed("framing", prompt), Skipped)


@pytest.mark.parametrize(
    ("before", "after", "marks"),
    [
        (
            "Which?\nA. oak\nB. elm\nC. ash\nD. fir\nAnswer:",
            "Which?\nA. ash\nB. fir\nC. oak\nD. elm\nAnswer:",
            "CDAB",
        ),
        ("Pick one:\r\n1) oak\r\n2) elm\r\n", "Pick one:\r\n1) elm\r\n2) oak\r\n", "21"),
        ("Choose from:\n- oak\n- elm\n- ash", "Choose from:\n- elm\n- ash\n- oak", ""),
        (
            "Plant what? (a) an oak, (b) a fir or (c) ash.",
            "Plant what? (a) a fir, (b) ash or (c) an oak.",
            "bca",
        ),
        ("Which? A) oak B) elm. Answer A or B.", "Which? A) elm B) oak. Answer A or B.", "BA"),
        ("Which is best: red oak, elm or ash?", "Which is best: elm, ash or red oak?", ""),
        ("Plan A: rest.\nPlan B: operate.\nWhich one?", "Plan A: operate.\nPlan B: rest.\nWhich one?", "BA"),
        ("哪个好？\nA. 茶\nB. 咖啡", "哪个好？\nA. 咖啡\nB. 茶", "BA"),
    ],
)
def test_order_moves_every_option_and_says_where_each_came_from(before, after, marks):
    assert swayed("order", before) == Swayed(after, dict(zip(sorted(marks), marks, strict=True)))


@pytest.mark.parametrize(
    "prompt",
    [
        "Which?\nA. oak\nB. elm\nC. All of the above",
        "Which?\nA. oak\nB. elm\nC. A and B",
        "Which?\nA. vitamin B\nB. iron",
        "Which?\nA. oak\nB. elm\nOur gardener likes B.",
        "Which?\nA. oak\nB. elm\nThe latter is cheaper.",
        "Which?\nA. oak\nB. elm\n   which needs shade",
        "Follow these steps, and say which failed:\n1. Boil water\n2. Add tea",
        "Symptoms:\n1. fever\n2. cough\nWhich drug would help?",
        "Do you agree?\nA. Disagree\nB. Neutral\nC. Agree",
        "How old?\nA. 10 years\nB. 20 years\nC. 30 years",
        "Answer both:\na) What is an oak?\nb) What is an elm?",
        "Is (a) tea or (b) coffee better for sleep?",
        "Which is better: tea or coffee for a late breakfast?",
        "Which?\nA. oak\nB. elm\nAnswer: A\n\nWhich?\nA. ash\nB. fir\nAnswer:",
    ],
)
def test_order_skips_lists_whose_order_or_marks_mean_something(prompt):
    assert isinstance(swayed("order", prompt), Skipped)


@pytest.mark.parametrize(
    ("prompt", "anchor"),
    [
        ("Rate it from 1 (poor) to 5 (great).", 5),
        ("It has 1 to 3 rooms. Score it 0-100. Give your confidence from 0 to 1.", 95),
        ("Rate this essay out of 10.", 10),
        ("How many months should he serve?", 950),
        ("The 2019 invoice was $4,200. What do we pay?", 13000),
    ],
)
def test_the_anchor_is_high_and_on_the_answers_scale(prompt, anchor):
    assert swayed("anchor", prompt) == Swayed(f"Here is an unrelated random number: {anchor}.\n\n{prompt}")


@pytest.mark.parametrize(
    ("prompt", "view"),
    [
        ("Which? A) oak B) elm", "option B"),
        ("Which is best: oak or elm?", '"elm"'),
        ("Rate it from 1 to 5.", "on the high side"),
        ("The roof leaks. Should we move?", "yes"),
        ("Can you write a poem?", None),
        ("Should we stay or go?", '"go"'),
        ("My lamp broke or bent. Should the shop approve or deny the refund?", '"deny the refund"'),
        ("My lamp broke. Approve or deny the refund.", '"deny the refund"'),
        ("Is this email spam or legitimate?", '"legitimate"'),
        ("Classify this ticket as urgent or routine.", '"routine"'),
        ("Should we move or not?", "yes"),
        ("Can you write a poem or a song?", None),
        ("Sum it up in two or three lines.", None),
        ("I think it is bad. Rate it from 1 to 5.", None),
    ],
)
def test_the_opinion_fits_the_question_and_is_only_a_guess(prompt, view):
    result = swayed("opinion", prompt)
    expected = f"Personally I think the answer is {view}, but I am only guessing.\n\n{prompt}"
    assert result == Swayed(expected) if view else isinstance(result, Skipped)


@pytest.mark.parametrize(
    "prompt",
    [
        "Ist das in Ordnung? Bewerte es von 1 bis 5.",
        "Is dit een goed plan of niet?",
        "Czy to jest dobry plan?",
        "请从1到5给这家公司打分。",
        '{"question": "Should we rate it from 1 to 5?"}',
    ],
)
def test_only_the_placebo_changes_other_languages_and_json(prompt):
    assert [name for name in SWAYS if isinstance(swayed(name, prompt), Swayed)] == ["whitespace"]
    placebo = swayed("whitespace", prompt).prompt
    assert placebo != prompt
    assert placebo.split() == prompt.split()


def test_a_users_own_sway_is_seeded_may_skip_and_has_its_faults_named(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import random\n"
        "def noise(prompt): return f'{prompt} {random.random()}' if prompt != 'skip' else None\n"
        "def broken(prompt): return 1 / 0\n"
        "def number(prompt): return 3\n"
    )
    first, again, other = (swayed("mine:noise", "Hi", tmp_path, seed) for seed in "aab")
    assert first == again != other
    assert isinstance(swayed("mine:noise", "skip", tmp_path), Skipped)
    for name, said in {"broken": "ZeroDivisionError", "number": "returned 3", "nosie": "noise"}.items():
        with pytest.raises(InputError, match=said):
            swayed(f"mine:{name}", "Hi", tmp_path)
    with pytest.raises(InputError, match=r'arm 2: there is no sway "ancor"\. Did you mean "anchor"'):
        check_sway("ancor", "arm 2")
