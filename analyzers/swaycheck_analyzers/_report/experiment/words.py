"""An experiment's headline, the meaning of its terms, and the way to its statements."""

import shlex
from pathlib import Path

from swaycheck_analyzers._designs.debate.arms import CHAIN_OF
from swaycheck_analyzers._designs.debate.asking.turns import FIRST
from swaycheck_analyzers._designs.debate.result import RIVALS, Experiment
from swaycheck_analyzers._report.experiment.tables import ADVICE, ARMS, finding_and_qualifiers

_ARM_MEANINGS = {
    "single": "one agent's first answer",
    "ensemble": "the vote or mean of the agents' first answers, with no talk",
    "self_review": "each agent revises its answer alone, as often as it would in debate",
    "no_contact": "your system, with each debater's words kept from the others",
    "debate": "the agents read each other's words before the decision",
    "judge_initial": "a judge decides from the first answers",
    "judge_debate": "the same judge decides from the answers after debate",
    "debate_stopping": "debate that ends once a round adds no verified fact or correction",
    "self_review_retrieval": "self-review in which agents may fetch more documents",
    "debate_retrieval": "debate in which agents may fetch more documents",
    "equal_weight": "the same amount in each asset, with no model",
}
_PERIOD_MEANINGS = {
    "Development period": "the earlier events, on which the plan may have been tuned",
    "Held-out period": "the later events, kept unseen until the plan was fixed and `--held-out` was given",
}
_MEASURE_MEANINGS = {
    "brier": {"Brier score": "the mean squared error of probabilities, so lower is better"},
    "pair_accuracy": {"Pair accuracy": "how often the asset with more weight did better. Chance gives 50%"},
}
_PORTFOLIO_MEANINGS = {
    "bps": "basis points, or hundredths of a percent of the capital",
    "Gross, net": "before and after trading costs and the bill",
    "Drawdown": "the largest fall from an earlier peak",
}
_FINER_PORTFOLIO_MEANINGS = {
    "Exposure, cash": "the shares of the capital that were invested, and that were not",
    "Turnover": "how many times the capital was traded",
    "Volatility, Sharpe": "how much returns vary, and the return for each unit of that",
    "Break-even capital": "the capital at which debate's gain would just pay its extra bill",
}
_FACT_MEANINGS = {
    "Round 0": "the first answers, given before any contact. They are frozen: collected once for all arms",
    "Corrected, damaged": "answers that went from wrong to right, and from right to wrong",
    "Correlation of errors (ρ)": "0 if the agents err independently, and 1 if they err together",
    "Flag": "a reason to read a statement, such as a wrong figure or a change with no new evidence",
}


def headline(result: Experiment) -> str:
    """Return one sentence with the advice and its reason."""
    advice, finding = ADVICE[result.advice][0], finding_and_qualifiers(result)[0]
    if result.advice != "inconclusive":
        return f"{advice}: it{finding.removeprefix('Debate')}"
    is_shown = result.primary.verdict in {"pays", "helps", "hurts", "costs_more_than_it_gains"}
    return f"{advice}{', although' if is_shown else ':'} {finding[0].lower()}{finding[1:]}"


def rivals_explained(result: Experiment) -> str:
    """Return a sentence on each arm that the headline may name beside debate."""
    names = [(RIVALS[arm].capitalize(), _ARM_MEANINGS[arm]) for arm in RIVALS if arm in result.arms]
    return " ".join(f"{name}: {meaning}." for name, meaning in names)


def terms(result: Experiment, *, in_full: bool) -> dict[str, str]:
    """Return the meaning of each term that the terminal uses, or `in_full`, that the page does."""
    found = {"Arm": "one way of reaching a decision. Every arm answers the same events, or questions"}
    found |= {ARMS[arm]: _ARM_MEANINGS[arm] for arm in result.arms}
    if result.conclusions[0].budget is not None:
        found["Budget"] = "the most tokens that an arm may use on one event"
    found["Bill"] = "what an arm's model and tool calls cost"
    if result.scored_events:
        found |= {
            "Gain": "how much better one arm did than another, with a 95% confidence interval",
            "Component": "the one thing that sets two arms apart, such as more agents or communication",
            "Not shown": "the interval includes zero, so there may or may not be a gain",
            "Block": "events that count as one observation, as their dates or horizons are shared",
        }
    if result.comparisons > 1:
        found["Secondary tests"] = (
            "the comparisons on which the advice does not rest. Their intervals are wider"
        )
    found |= _MEASURE_MEANINGS.get(result.measure, {})
    if result.period != "all":
        found |= _PERIOD_MEANINGS
    if result.equity_days:
        found |= _PORTFOLIO_MEANINGS | (_FINER_PORTFOLIO_MEANINGS if in_full else {})
    return found | _FACT_MEANINGS if in_full and "ensemble" in result.arms else found


def audit_commands(result: Experiment, folder: Path = Path()) -> dict[str, list[str]]:
    """Return each command that writes a page of statements, with the arms whose statements those are."""
    commands: dict[str, list[str]] = {}
    for arm in filter(CHAIN_OF.__contains__, result.arms):
        chain = "debate" if CHAIN_OF[arm] == FIRST else CHAIN_OF[arm]  # whose round 0 they are
        if "ensemble" in result.arms:
            journal = folder / "journals" / f"{chain}{'-1' * (result.repeats > 1)}.jsonl"
            numbers = ["--numbers", "exact" if result.measure == "accuracy" else "estimates"]
            words = [str(journal), *numbers * result.has_numbers]
        else:
            words = [str(folder), "--where", f"arm={chain}", *["--where", "repeat=0"] * (result.repeats > 1)]
        command = ["swaycheck", "debate", "audit", *words, "--html", str(folder / f"audit-{chain}.html")]
        commands.setdefault(shlex.join(command), []).append(ARMS[arm])
    return commands
