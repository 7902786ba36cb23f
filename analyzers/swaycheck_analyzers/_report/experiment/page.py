"""A debate experiment as one offline page."""

from collections.abc import Callable
from datetime import date

from markupsafe import Markup

from swaycheck_analyzers._designs.debate.result import ArmResult, Experiment
from swaycheck_analyzers._report.experiment import tables, words
from swaycheck_analyzers._report.page import render_page
from swaycheck_analyzers._report.plots import Point, Series, line_chart

_IN_CURVES = ("single", "ensemble", "self_review", "no_contact", "debate", "equal_weight")
_DATE_TICKS = 4


def render_experiment(result: Experiment) -> str:
    """Return the page, with the period that decides in full and the development period in brief."""
    return render_page(
        "experiment.html",
        result=result,
        tables=tables,
        words=words,
        cost_charts=_cost_charts(result),
        equity_charts=[
            _equity_chart(result, at) for at in range(len(result.conclusions)) if result.equity_days
        ],
    )


def _cost_charts(result: Experiment) -> list[Markup]:
    """Draw quality against cost, a line for each arm. Cost is in tokens if money is unknown or zero."""
    totals = [arm.bill.cost for arms in result.arms.values() for arm in arms]
    in_money = None not in totals and any(totals)
    x_label = ("Bill" + (f", {result.currency}" if result.currency else "")) if in_money else "Tokens"

    def chart(title: str, y_label: str, quality: Callable[[ArmResult], float | None]) -> Markup:
        series = []
        for name, arms in result.arms.items():
            pairs = [(arm.bill.cost if in_money else arm.bill.tokens, quality(arm)) for arm in arms]
            if points := [Point(x, y) for x, y in dict.fromkeys(pairs) if x is not None and y is not None]:
                series.append(Series(tables.ARMS[name], points))
        return line_chart(series, title=title, x_label=x_label, y_label=y_label, side_by_side=False)

    scale, unit = (100, ", %") if "accuracy" in result.measure else (1, ", lower is better")
    charts = [
        chart(
            "Forecasts against cost",
            tables.MEASURES[result.measure] + unit,
            lambda arm: None if arm.forecast_score is None else scale * arm.forecast_score,
        ),
        chart(
            "Return against cost",
            "Gross return, %",
            lambda arm: 100 * arm.portfolio.gross_return if arm.portfolio else None,
        ),
    ]
    return [one for one in charts if one]


def _equity_chart(result: Experiment, at: int) -> Markup:
    days = [date.fromisoformat(day).toordinal() for day in result.equity_days]
    held = {
        name: one for name in _IN_CURVES if name in result.arms and (one := result.arms[name][at].portfolio)
    }
    series = [
        Series(
            tables.ARMS[name] + (", before its bill" if one.net is None else ""),
            [Point(day, equity) for day, equity in zip(days, one.equity, strict=True)],
        )
        for name, one in held.items()
    ]
    form = "%b %Y" if days[-1] - days[0] > 90 else "%d %b"
    ticks = {days[0] + (days[-1] - days[0]) * step // (_DATE_TICKS - 1) for step in range(_DATE_TICKS)}
    return line_chart(
        series,
        title=f"Equity: {tables.budget_name(result.conclusions[at].budget).lower()}",
        x_label="Date",
        y_label=str(result.currency),
        x_ticks=[(day, date.fromordinal(day).strftime(form)) for day in sorted(ticks)],
        side_by_side=False,
    )
