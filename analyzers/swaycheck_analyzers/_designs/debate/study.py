"""A debate study, with the tables that it names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.debate.config import DebateConfig, PortfolioConfig
from swaycheck_analyzers._designs.debate.inputs.clock import DAY_SECONDS, Clock
from swaycheck_analyzers._designs.debate.inputs.documents import DocumentStore, load_documents
from swaycheck_analyzers._designs.debate.inputs.events import Event, load_events
from swaycheck_analyzers._designs.debate.inputs.market import Market, asset_name, load_market, refuse_splits
from swaycheck_analyzers._designs.debate.own.config import SystemConfig
from swaycheck_analyzers._designs.study_file import load_config, open_study
from swaycheck_analyzers._designs.study_source import StudyInput, StudySource
from swaycheck_analyzers._read.tables.cells import label_key

Periods = Mapping[str, Sequence[Event]]  # by name: all, development or held_out
_LONGEST_CLOSURE_DAYS = 10  # of a market


@dataclass(frozen=True, slots=True, kw_only=True)
class DebateStudy:
    """All that is declared before any answer is seen."""

    config: DebateConfig
    events: Sequence[Event]
    store: DocumentStore = field(default_factory=DocumentStore)
    market: Market | None = None
    source: StudySource = field(default_factory=StudySource)
    notices: Sequence[Notice] = ()

    @property
    def file(self) -> Path:
        """What messages call it, and where its paths start."""
        return self.source.file

    @property
    def name(self) -> str:
        """What its traces and reports are labelled."""
        return self.config.name or self.file.stem

    @property
    def budgets(self) -> Sequence[int | None]:
        """Caps on an arm's tokens per event. None is no cap."""
        return self.config.budgets or (None,)

    def periods(self, *, held_out: bool) -> dict[str, list[Event]]:
        """Return the events of each period that is open. The last period decides.

        A development event whose outcome falls in the held-out period belongs to neither.
        """
        start = self.config.held_out_from
        if start is None:
            return {"all": list(self.events)}
        last = start - timedelta(days=max(self.config.horizon_days or 0, 1))
        early = [one for one in self.events if one.time and one.time.day <= last]
        late = [one for one in self.events if one.time and one.time.day >= start]
        return ({"development": early} if early else {}) | ({"held_out": late} if held_out else {})


def load_study(given: StudyInput, out: Path | None = None) -> DebateStudy:
    """Return a study with its tables, all checked before any money is spent in `out`."""
    source = open_study(given)
    schema = SystemConfig if source.content.keys() & {"system", "debaters"} else DebateConfig
    file, config = source.file, load_config(source, schema, out)
    notices: list[Notice] = []
    clock = Clock(config.timezone, file)
    events = load_events(source.table(str(config.events)), config, clock, notices)
    _check_times(file, config, events)
    store, market = DocumentStore(), None
    if config.documents:
        store = load_documents(source.table(config.documents), events, config.names, clock, notices)
        notices += _document_notices(config, events, store)
    if config.portfolio:
        wanted = _assets(file, config, config.portfolio, events)
        prices = source.table(config.portfolio.prices)
        market = load_market(prices, config.portfolio, wanted, clock, notices)
        _check_prices_reach(file, events[0], market)
        refuse_splits(prices, market, config.portfolio, events[0].time.earliest if events[0].time else 0)
        notices += _price_gaps(events, market)
    events = _with_copies_marked(config, events, store, notices)
    return DebateStudy(
        config=config, events=events, store=store, market=market, source=source, notices=notices
    )


def _check_times(file: Path, config: DebateConfig, events: Sequence[Event]) -> None:
    if events[0].time is not None:
        if config.horizon_days is None:
            raise InputError(
                f"{file}: the events have times, so declare `horizon_days`: how long after a decision its "
                "outcome is settled, or 0 if at once. Events whose horizons overlap are not independent."
            )
        return
    needing = {"[portfolio]": config.portfolio, "`held_out_from`": config.held_out_from}
    for name, declared in (needing | {"`horizon_days`": config.horizon_days}).items():
        if declared:
            raise InputError(
                f"{file}: {name} needs the time of each event. Add a column time to {config.events}."
            )


def _assets(file: Path, config: DebateConfig, rules: PortfolioConfig, events: Sequence[Event]) -> list[str]:
    """Return the assets to load, having checked that each event leads to one position."""
    declared = [asset_name(name) for name in rules.assets]
    ruled = {label_key(label) for label in rules.positions}
    decided: dict[tuple[object, str], Event] = {}
    for event in events:
        asset = "" if config.answers == "weights" else asset_name(event.entity or "")
        if config.answers != "weights" and (not asset or (declared and asset not in declared)):
            raise InputError(
                f"{file}: event {event.name} is about no asset of the portfolio. Set its entity."
            )
        if unruled := [one for one in event.choices if label_key(one) not in ruled]:
            raise InputError(f'{file}: `positions` in [portfolio] has no weight for "{unruled[0]}". Add one.')
        if (other := decided.setdefault((event.time, asset), event)) is not event:
            raise InputError(
                f"{file}: events {other.name} and {event.name} both decide {asset or 'the weights'} at the "
                "same time. Keep one, and use `repeats` to ask it more than once."
            )
    return declared or sorted({asset for _, asset in decided if asset})


def _check_prices_reach(file: Path, first: Event, market: Market) -> None:
    if first.time and market.seconds[0] - first.time.latest > _LONGEST_CLOSURE_DAYS * DAY_SECONDS:
        raise InputError(
            f"{file}: the prices start on {market.days[0]}, long after event {first.name} "
            f"({first.time.day}). Add earlier prices, or remove the event."
        )


def _price_gaps(events: Sequence[Event], market: Market) -> Iterator[Notice]:
    waiting = []
    for event in events:
        if event.time and (tick := market.tick_after(event.time.latest)) < len(market.days):
            limit = max(event.settles or 0, event.time.latest + _LONGEST_CLOSURE_DAYS * DAY_SECONDS)
            if market.seconds[tick] > limit:
                waiting.append(f"{event.name} ({event.time.day}), whose next price is on {market.days[tick]}")
    if waiting:
        yield Notice(
            "prices",
            f"{len(waiting):,} of the events have no price within their horizon, so they are traded and "
            f"scored on later ones. The first is {waiting[0]}. Add the prices, or remove the events.",
        )


def _with_copies_marked(
    config: DebateConfig, events: Sequence[Event], store: DocumentStore, notices: list[Notice]
) -> list[Event]:
    """Return the events with copies marked: one question under many names is not many observations."""
    first: dict[object, str] = {}
    marked = []
    for event in events:
        texts = tuple(frozenset(one.text for one in store.handed(event, name)) for name in config.names)
        told = (label_key(event.question), event.time, event.entity, frozenset(event.choices), texts)
        original = first.setdefault(told, event.name) if event.question or any(texts) else event.name
        marked.append(event if original == event.name else replace(event, copy_of=original))
    if copies := [event for event in marked if event.copy_of]:
        message = (
            f"{len(copies):,} of the events have the question, time, entity and documents of another, and "
            f"are not independent of it. The first is {copies[0].name}, like {copies[0].copy_of}. If they "
            "do differ, give each its own `entity`."
        )
        notices.append(Notice("events", message))
    return marked


def _document_notices(
    config: DebateConfig, events: Sequence[Event], store: DocumentStore
) -> Iterator[Notice]:
    withheld = [(event, document) for event in events for document in store.withheld(event)]
    if withheld:
        event, document = withheld[0]
        yield Notice(
            "documents",
            f"{len(withheld):,} of the documents were not surely published by their event's time, and no "
            f"agent is given them. The first is {document.source.id} "
            f"({document.source.published or 'undated'}), for {event.name}. A bare date counts as the whole "
            "day.",
        )
    if events[0].time is None and any(one.published for one in store.documents):
        yield Notice(
            "events",
            "The documents have dates and the events have none, so none is withheld. If an event must not "
            f"see later documents, add a column time to {config.events}.",
        )
    library = [one for one in store.documents if one.event is None]
    if library and not config.retrieval:
        yield Notice(
            "documents",
            f"{len(library):,} of the documents name no event, so only retrieval = true would reach them.",
        )
    elif events[0].time and (undated := sum(one.published is None for one in library)):
        yield Notice("documents", f"{undated:,} of the library's documents are undated, and never fetched.")
