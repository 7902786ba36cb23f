"""Says in plain words what earned a gain, and whether debate was worth its bill."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._designs.debate.arms import EQUAL_WEIGHT
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.result import (
    RIVALS,
    Advice,
    ArmDifference,
    ArmResult,
    Component,
    Conclusion,
    Period,
    Verdict,
)
from swaycheck_analyzers._stats.gain import FEWEST_BLOCKS

Contrasts = Mapping[tuple[str, str], ArmDifference]

_MUST_BEAT: dict[Component, tuple[tuple[str, str], ...]] = {
    "more_agents": (("ensemble", "single"),),
    "more_compute": (("self_review", "ensemble"),),
    "judge": (("judge_initial", "ensemble"),),
    "communication": tuple(("debate", rival) for rival in RIVALS),  # all, as one may simply have done harm
    "retrieval": (("self_review_retrieval", "self_review"),),
}
_GAINED = {"pays", "helps", "costs_more_than_it_gains"}  # debate beat every rival, before its bill
_ENOUGH_UNCHANGED = 60  # events; by the rule of three, debate then changes under 5% of decisions
_RIVALS = RIVALS | {EQUAL_WEIGHT: "equal weight"}
_HEADLINES: dict[Verdict, str] = {
    "pays": "Debate beat {rivals}, even after its bill.",
    "helps": "Debate beat {rivals}.",
    "costs_more_than_it_gains": "Debate helped, but by less than it cost.",
    "unattributed": "Debate beat the ensemble, but was not shown to beat agents who revise alone.",
    "none_shown": "Debate was not shown to beat {first}.",
    "compromised": "The traces show that the arms were not kept as planned. See the warnings.",
}


def conclude(
    config: DebateConfig,
    debate: ArmResult,
    contrasts: Sequence[ArmDifference],
    *,
    events: int,
    blocks: int,
    compromised: bool,
) -> Conclusion:
    """Return what the contrasts' intervals show. Of several for one pair of arms, the last counts."""
    found = {(one.arm, one.against): one for one in contrasts}
    rivals = _rivals(list(found.values()))
    earned = tuple(
        component
        for component, pairs in _MUST_BEAT.items()
        if not compromised and {found[pair].finding for pair in pairs if pair in found} == {"better"}
    )
    verdict = "compromised" if compromised else _verdict(rivals)
    if verdict == "not_enough_data":
        headline = _shortage(config, events, blocks)
    elif verdict == "compromised":
        headline = _HEADLINES[verdict]
    else:
        headline = f"{_on_debate(verdict, debate, rivals, events)} {_on_components(earned)}"
        if rivals[0].finding == "better" and "judge" in earned and _judge_may_suffice(found):
            headline += " A judge of the first answers costs less, and debate was not shown to add to it."
        if (plain := found.get(("debate", EQUAL_WEIGHT))) and plain.finding == "worse":
            headline += " Equal weight, with no model, beat debate."
    details = tuple(_details(config, found)) if verdict not in {"compromised", "not_run"} and events else ()
    return Conclusion(
        budget=rivals[0].budget, verdict=verdict, earned=earned, headline=headline, details=details
    )


def summarise(primary: Conclusion, conclusions: Sequence[Conclusion]) -> str:
    """Return the primary headline, and a sentence on each budget that departs from it."""
    deeds = {"hurts": "hurt"} if primary.verdict in _GAINED else {"helps": "helped"}
    if primary.verdict != "pays":
        deeds["pays"] = "paid for its bill"
    notes = [
        f"At {one.budget:,} tokens alone, debate {deeds[one.verdict]}."
        for one in conclusions
        if one.verdict in deeds
    ]
    return " ".join([primary.headline, *notes])


def advise(period: Period) -> Advice:
    """Advise to keep the debate if the primary claim is shown and it is worth its bill, or to drop it."""
    verdict, main = period.primary.verdict, period.primary_contrasts[0]
    if verdict in {"compromised", "not_enough_data", "not_run"}:
        return "inconclusive"
    if _worth_keeping(period):
        return "keep"
    if verdict in {"hurts", "costs_more_than_it_gains"} or (main.net_bps_ci and main.net_bps_ci[1] < 0):
        # One bad budget can sink the average, and is no reason to drop a debate that may gain at another.
        return (
            "drop" if all(_worth(period, one.budget) <= 0 for one in period.conclusions) else "inconclusive"
        )
    unchanged = verdict == "none_shown" and main.differing_events == 0
    return "drop" if unchanged and period.scored_events >= _ENOUGH_UNCHANGED else "inconclusive"


def budget_to_keep(period: Period, gains: Callable[[int | None, int | None], bool]) -> int | None:
    """Return the budget with the best net or, with no portfolio, the cheapest that none is shown to beat."""
    budgets = _worth_keeping(period)
    if period.equity_days:
        return max(budgets, key=lambda one: _rivals(_at(period, one))[0].net or 0, default=None)
    return next((one for one in budgets if not any(gains(other, one) for other in budgets)), None)


def _worth_keeping(period: Period) -> list[int | None]:
    """Return the budgets that are shown to be, or else the likeliest if only their average is."""
    if period.primary.verdict not in _GAINED:
        return []
    wanted = "pays" if period.equity_days else "helps"  # with no portfolio, a forecast is all there is
    budgets = [one.budget for one in period.conclusions if one.verdict == wanted]
    if not budgets and period.primary.verdict == wanted:
        best = max((one.budget for one in period.conclusions), key=lambda one: _worth(period, one))
        budgets = [best] if _worth(period, best) > 0 else []
    beaten = {one.budget for one in period.contrasts if (one.against, one.finding) == (EQUAL_WEIGHT, "worse")}
    return [one for one in budgets if one not in beaten]


def _worth(period: Period, budget: int | None) -> float:
    """Return the estimated gain over the strongest rival, after the bill if that is known."""
    rivals = _rivals(_at(period, budget))
    gains = ((one.net_bps, one.before_bill_bps, one.forecast_gain, 0) for one in rivals)
    return min(next(gain for gain in known if gain is not None) for known in gains)


def _at(period: Period, budget: int | None) -> list[ArmDifference]:
    return [one for one in period.contrasts if one.budget == budget]


def _rivals(contrasts: Sequence[ArmDifference]) -> list[ArmDifference]:
    return [one for rival in RIVALS for one in contrasts if (one.arm, one.against) == ("debate", rival)]


def _verdict(rivals: Sequence[ArmDifference]) -> Verdict:
    findings = [one.finding for one in rivals]
    if "not_enough_data" in findings:
        return "not_enough_data"
    if findings[0] == "not_run":
        return "not_run"
    if "worse" in findings:
        return "hurts"
    if findings[0] != "better":
        return "none_shown"
    if set(findings) != {"better"}:
        return "unattributed"
    nets = [one.net_bps_ci for one in rivals]
    if any(net and net[1] < 0 for net in nets):
        return "costs_more_than_it_gains"
    return "pays" if all(net and net[0] > 0 for net in nets) else "helps"


def _on_debate(verdict: Verdict, debate: ArmResult, rivals: Sequence[ArmDifference], events: int) -> str:
    names = [RIVALS[one.against] for one in rivals]
    if verdict == "not_run":
        held = debate.activity and debate.activity.revisions
        return f"Debate did not run, as no round {'gave a valid answer' if held else 'fitted the budget'}."
    if verdict == "none_shown" and rivals[0].differing_events == 0:
        return f"Debate changed none of the {events:,} decisions."
    if verdict == "hurts":
        return (
            f"Debate did worse than {listed([_RIVALS[c.against] for c in rivals if c.finding == 'worse'])}."
        )
    if verdict == "helps" and rivals[0].capital:
        doubt = (
            "which is unknown" if any(one.net is None for one in rivals) else "which it is not shown to cover"
        )
        return f"Debate beat {listed(names)} before its bill, {doubt}."
    return _HEADLINES[verdict].format(rivals=listed(names), first=names[0])


def _judge_may_suffice(found: Contrasts) -> bool:
    judge, debate = found["judge_initial", "ensemble"].tokens, found["debate", "ensemble"].tokens
    is_cheaper = judge is not None and debate is not None and judge < debate
    return is_cheaper and found["judge_debate", "judge_initial"].finding != "better"


def _on_components(earned: Sequence[Component]) -> str:
    if not earned:
        return "No component was shown to earn a gain."
    words = ["the judge" if one == "judge" else one.replace("_", " ") for one in earned]
    return f"What earned a gain: {listed(words)}."


def _shortage(config: DebateConfig, events: int, blocks: int) -> str:
    if not events:
        lacking = "prices to the end of a horizon" if config.portfolio else "outcomes"
        return f"The answers are frozen, and await {lacking}. Add those, and repeat the command."
    if blocks >= FEWEST_BLOCKS:
        return "Too few events have a valid answer to score."
    fix = "Add events"
    if config.horizon_days:  # a block outlasts four horizons that overlap
        days = 4 * FEWEST_BLOCKS * config.horizon_days
        fix += f" over a longer time: up to {days:,} days, if horizons overlap"
    return (
        f"There are too few events, as those scored form {counted(blocks, 'independent block')} "
        f"and an interval needs {FEWEST_BLOCKS}. {fix}."
    )


def _details(config: DebateConfig, found: Contrasts) -> Iterator[str]:
    main = _rivals(list(found.values()))[0]
    for against, name in _RIVALS.items():
        contrast = found.get(("debate", against))
        if (
            contrast
            and contrast.budget == main.budget
            and (contrast.capital or contrast.forecast_gain is not None)
        ):
            figures = _money(config, contrast) if contrast.capital else _quality(config, contrast)
            yield f"Against {name}: {figures}."
    if (
        config.portfolio
        and main.finding == "better"
        and main.break_even_capital
        and main.break_even_capital_ci
    ):
        least, most = main.break_even_capital_ci
        form = ",.0f" if least >= 1 else ",.2f"
        yield (
            f"Against {RIVALS[main.against]}, debate breaks even at a capital of "
            f"{main.break_even_capital:{form}} {config.currency} ({least:{form}} to {most or least:{form}}), "
            "if trading costs keep their rate."
        )
    if config.answers == "label" and main.differing_events:
        yield f"Debate changed the decision in {counted(main.differing_events, 'event')}."
    if main.finding == "not_shown":
        yield "Not shown is not the same as absent: a gain anywhere in the interval is possible."


def _money(config: DebateConfig, contrast: ArmDifference) -> str:
    bill, size = contrast.compute_and_tools, abs(contrast.before_bill_bps or 0)
    form = "+z,.0f" if size >= 100 else "+z,.1f" if size >= 1 else "+z,.2f"
    if bill is None or config.portfolio is None:
        before = _figure(contrast.before_bill_bps, contrast.before_bill_bps_ci, form, " bps")
        return f"{before} before the bill, which is unknown"
    amount = f"{abs(bill):,.{4 if 0 < abs(bill) < 0.01 else 2}f} {config.currency}"
    net = _figure(contrast.net_bps, contrast.net_bps_ci, form, " bps net")
    if not bill:
        return f"{net}, with the same bill"
    return f"{net}, with a bill {amount} {'lower' if bill < 0 else 'higher'}"


def _quality(config: DebateConfig, contrast: ArmDifference) -> str:
    value, bounds = contrast.forecast_gain, contrast.forecast_gain_ci
    if contrast.finding == "identical":
        quality = "the same score on every event"
    elif config.answers == "label" and value is not None:
        points = bounds and (100 * bounds[0], 100 * bounds[1])
        quality = _figure(100 * value, points, "+z.1f", " points of accuracy")
    else:
        measure = "Brier score" if config.answers == "probability" else "squared error"
        quality = f"an improvement in {measure} of {_figure(value, bounds, '+z,.3g', '')}"
    if contrast.tokens is None:
        return f"{quality}, for an unknown number of tokens"
    if not contrast.tokens:
        return f"{quality}, for the same number of tokens"
    return f"{quality}, for {abs(contrast.tokens):,.0f} {'fewer' if contrast.tokens < 0 else 'more'} tokens"


def _figure(value: float | None, bounds: tuple[float, float] | None, form: str, unit: str) -> str:
    interval = f" ({bounds[0]:{form}} to {bounds[1]:{form}})" if bounds else ""
    return f"{value or 0:{form}}{unit}{interval}"
