"""A debate audit as one offline page, with its statements, sources and charts."""

from collections.abc import Callable, Iterator, Sequence

from markupsafe import Markup

from swaycheck_analyzers._audit.journal import Journal, Position
from swaycheck_analyzers._audit.minutes import Minutes, text_of
from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult, EventAudit, EventRound, RoundAudit
from swaycheck_analyzers._report.audit import tables
from swaycheck_analyzers._report.page import render_page
from swaycheck_analyzers._report.plots import Point, Series, line_chart
from swaycheck_analyzers._report.text import printable, shorten

# What a browser opens in a few seconds. An entry is an event, a statement or a claim.
MOST_ENTRIES, MOST_CHARACTERS = 15_000, 10_000_000
_LINKS_IN_AN_ENTRY = 10
_MOST_AGENTS, _MOST_SOURCES, _MOST_CHARTS = 12, 16, 200  # drawings only repeat what the text says
_ROW, _BOX, _WIDTH = 30, 132, 360
_MOST_TICKS = 10


def render_audit(audit: AuditResult, journal: Journal, *, events: Sequence[str] = (), how: str) -> str:
    """Return the page, with the statements of the named `events`, or else of as many as fit.

    `how` is the command or call that shows an event NAME.
    """
    minutes = Minutes(journal, audit)
    ranked = tables.most_flagged(audit)
    chosen = tables.named_events(audit, events) if events else list(_fitting(ranked, minutes))
    shown = [minutes.of(one) for one in chosen]
    names = {one.event for one in chosen}
    texts: dict[str, dict[str | None, None]] = {}  # each once, with the names that it goes by
    for event in shown:
        for speech in event.speeches.values():
            for name, text in speech.documents:
                texts.setdefault(text, {})[name] = None
    texts.pop("", None)
    return render_page(
        "debate_audit.html",
        audit=audit,
        events=shown,
        left_out=[one for one in ranked if one.event not in names],
        limits=None if events else (MOST_ENTRIES, MOST_CHARACTERS),
        how=how,
        texts=texts,
        text_ids={text: at for at, text in enumerate(texts, 1)},
        tables=tables,
        round_charts=_round_charts(audit),
        charts=[_positions_chart(one) + _lineage_graph(one) for one in chosen[:_MOST_CHARTS]],
        describe=describe,
        text_of=text_of,
    )


def _fitting(ranked: Sequence[EventAudit], minutes: Minutes) -> Iterator[EventAudit]:
    """Yield each event that still fits on the page."""
    entries, characters, stored = 0, 0, set[str]()
    for event in ranked:
        said = minutes.events[event.event].statements
        links = sum(len(one.read or ()) + len(one.sources or ()) for one in said)
        size = 1 + len(said) + len(event.claims) + links // _LINKS_IN_AN_ENTRY
        if entries + size > MOST_ENTRIES:
            continue
        texts = {source.text or "" for one in said for source in one.sources or ()}
        texts = texts.union(*(one.shown for one in said)) - stored
        length = sum(map(len, texts)) + sum(len(text_of(one)) for one in said)
        if characters + length <= MOST_CHARACTERS:
            entries, characters = entries + size, characters + length
            stored |= texts
            yield event


def _round_charts(audit: AuditResult) -> list[Markup]:
    """Return charts of what changed from round to round, over all events."""
    if len(audit.rounds) < 2:
        return []
    ticks = _round_ticks(audit.rounds)

    def series(name: str, value: Callable[[RoundAudit], float | None]) -> Series:
        return Series(name, [Point(one.round, y) for one in audit.rounds if (y := value(one)) is not None])

    def chart(title: str, y_label: str, lines: list[Series], *, shares: bool = False) -> Markup:
        drawn = [line for line in lines if line.points]
        y_ticks = [(step / 4, f"{step / 4:.0%}") for step in range(5)] if shares else None
        return line_chart(
            drawn, title=title, x_label="Round", y_label=y_label, x_ticks=ticks, y_ticks=y_ticks
        )

    rho = [Point(one.round, one.rho, one.rho_ci) for one in audit.rounds if one.rho is not None]
    accuracy = [
        series("One agent", lambda one: one.agent_accuracy),
        series("The vote", lambda one: one.vote_accuracy),
        series("Some agent", lambda one: one.any_correct),
    ]
    errors = [series("One agent", lambda one: one.agent_rmse), series("The mean", lambda one: one.vote_rmse)]
    if audit.all_labels:
        outputs = chart(
            "Agreement",
            "Share of pairs",
            [series("Pairs that agree", lambda one: one.agreement)],
            shares=True,
        )
    else:
        outputs = chart(
            "Disagreement", "Mean distance", [series("Between two answers", lambda one: one.disagreement)]
        )
    charts = [
        outputs,
        chart("Who is right", "Share of events", accuracy, shares=True),
        chart("Size of errors", "Root mean square", errors),
        chart("Correlation of errors", "ρ", [Series("ρ, with its 95% interval", rho)]),
    ]
    return [one for one in charts if one]


def _positions_chart(event: EventAudit) -> Markup:
    """Draw a few agents' estimates by round. Weights are drawn as their distance from the final mean."""
    agents = list(event.rounds[-1].answers)
    if event.kind == "label" or len(agents) > _MOST_AGENTS:
        return Markup()

    def height(answer: Position) -> float:
        return event.distance_from_final_mean(answer) if isinstance(answer, dict) else float(answer)

    lines = [
        Series(
            agent,
            [
                Point(one.round, height(held))
                for one in event.rounds
                if (held := one.answers.get(agent)) is not None
            ],
        )
        for agent in agents
    ]
    return line_chart(
        [line for line in lines if line.points],
        title="Positions by round",
        x_label="Round",
        y_label="Answer" if event.kind == "number" else "Distance from the final mean",
        x_ticks=_round_ticks(event.rounds),
    )


def _lineage_graph(event: EventAudit) -> Markup:
    """Draw each likely original source on the left, joined to its retellings on the right."""
    if not event.lineage:
        return Markup()
    links = {link.parent: link for link in event.lineage} | {link.child: link for link in event.lineage}
    parts, row = [], 0
    for original, *retellings in sorted(event.source_families, key=len, reverse=True):
        if row >= _MOST_SOURCES:
            break
        shown = retellings[: _MOST_SOURCES - row]
        middle = (row + max(len(shown), 1) / 2) * _ROW
        for offset, name in enumerate(shown):
            y = (row + offset + 0.5) * _ROW
            path = f"M{_BOX} {middle}C{_BOX + 26} {middle} {_BOX + 14} {y} {_BOX + 40} {y}H{_WIDTH - _BOX}"
            parts.append(
                Markup(
                    '<path class="edge {0}" d="{1}"/><text x="{2}" y="{3}" text-anchor="end">{0}</text>'
                ).format(links[name].relation, path, _WIDTH - _BOX - 6, y - 4)
            )
            parts.append(_box(name, _WIDTH - _BOX, y, "retelling"))
        parts.append(_box(original, 0, middle, "original"))
        row += max(len(shown), 1)
    return Markup('<svg class="lineage" viewBox="-1 -2 {} {}" role="img" aria-label="{}">{}</svg>').format(
        _WIDTH + 2,
        row * _ROW + 2,
        f"{event.sources} sources in {len(event.source_families)} families",
        Markup().join(parts),
    )


def _box(name: str, x: float, y: float, style: str) -> Markup:
    bare = printable(name).split("://")[-1].removeprefix("www.")
    return Markup(
        '<g class="{}"><title>{}</title><rect x="{}" y="{}" width="{}" height="22" rx="4"/>'
        '<text x="{}" y="{}">{}</text></g>'
    ).format(
        style, shorten(name, 300), x, y - 11, _BOX, x + 7, y + 4, shorten(bare, 17 if bare.isascii() else 10)
    )


def _round_ticks(rounds: Sequence[RoundAudit | EventRound]) -> list[tuple[float, str]]:
    return [(one.round, str(one.round)) for one in rounds[:: 1 + len(rounds) // (_MOST_TICKS + 1)]]
