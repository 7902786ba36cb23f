"""Compare two arms' runs in every channel, and give the verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._compare.answer_checks import answer_notices
from swaycheck_analyzers._compare.budget import alpha_at
from swaycheck_analyzers._compare.channels import DOCUMENT_CHANNELS, View, coarser_views, measures_of
from swaycheck_analyzers._compare.controls import CONFOUNDED, control_notices
from swaycheck_analyzers._compare.graphs import merge_graphs
from swaycheck_analyzers._compare.keywords import Keywords, keywords_of
from swaycheck_analyzers._compare.leaning import leaning, unsupported, with_titles
from swaycheck_analyzers._compare.meaning import query_meanings
from swaycheck_analyzers._compare.origin import origin_of
from swaycheck_analyzers._compare.outcomes import Outcomes
from swaycheck_analyzers._compare.paraphrases import paraphrase_notices, summarise_paraphrases
from swaycheck_analyzers._compare.planning import FIRST_REPEATS, fresh_study
from swaycheck_analyzers._compare.prompts import prompt_notices
from swaycheck_analyzers._compare.result import Channel, Comparison
from swaycheck_analyzers._compare.sample import Grouped, Sample, TooFewRunsError, group_runs, take_sample
from swaycheck_analyzers._compare.settings import ALPHA, CHANNELS, SATURATED, Settings
from swaycheck_analyzers._compare.typical import typical_runs
from swaycheck_analyzers._compare.validity import (
    Validity,
    constant_answer_notices,
    coverage_notices,
    required_channels,
    unobserved_notices,
)
from swaycheck_analyzers._compare.verdicts import Verdicts, first_divergence, is_saturated, verdict_of
from swaycheck_analyzers._read.runs.record import RunSet
from swaycheck_analyzers._stats.arrangements import Arrangements
from swaycheck_analyzers._stats.distances import Measure, Sets
from swaycheck_analyzers._stats.scan import Scan, scan


def compare(runs: RunSet, settings: Settings, *, explain: bool = True) -> Comparison:
    """The result depends on the runs and the seed, and never on the runs' order.

    Without `explain`, what only illustrates the verdict is left out: leaning items, graphs and typical runs.
    Raises InputError without two arms and a pair with two finished runs of each, unless one arm fails more.
    """
    grouped = group_runs(runs, settings)
    validity = Validity(grouped, settings)
    if not grouped.pairs and validity.failures and validity.failures.differs:
        return _failures_alone(grouped, validity, settings)
    sample = take_sample(grouped)
    required = required_channels(sample, settings)
    keywords = keywords_of(sample, settings)
    measures = measures_of(sample, keywords)
    compared = dict(measures)
    if settings.embedding_model:
        compared["keywords"] = query_meanings(sample, keywords, settings.embedding_model)

    arrangements = Arrangements(sample.layout, seed=settings.seed, permutations=settings.permutations)
    scans, saturated = _scan_channels(sample, compared, arrangements)
    done = max(len(arm) for pair in sample.every_pair for arm in pair.every)
    alpha = alpha_at(done, settings.sequential_repeats)
    outcomes = Outcomes(scans, sample.layout, settings, alpha)
    verdicts = Verdicts(sample, measures, outcomes, settings, saturated)
    channels = verdicts.whole()

    paraphrases = summarise_paraphrases(sample, compared)
    notices = [
        *control_notices(sample),
        *answer_notices(sample, settings),
        *prompt_notices(sample, settings),
        *validity.notices(),
        *constant_answer_notices(sample),
        *coverage_notices(sample, measures, settings.seed),
        *unobserved_notices(channels, required),
        *_method_notices(arrangements, alpha, saturated, scans),
        *paraphrase_notices(paraphrases),
        *sample.notices,
    ]
    if channels["keywords"].verdict == "diverges" and not keywords.echo_known:
        message = (
            "The wordings are unknown, so queries that merely repeat them count as a difference in keywords. "
            "Give each run's `prompt`, or pass --pairs, to leave that echo out."
        )
        notices.append(Notice("echo_unknown", message))
    barred = any(notice.bars_invariant for notice in notices)
    verdict = verdict_of(channels.values(), barred=barred)
    fresh = None
    if verdict == "inconclusive":
        open_tests = (outcome for outcome in outcomes.whole if outcome.test.view.channel not in saturated)
        too_few = any(notice.code == "too_few_runs" for notice in notices)
        fresh = fresh_study(open_tests, len(sample.pairs), settings, too_few_to_test=too_few)
    first, second = (counts.valid + counts.unreadable for counts in validity.compared.values())
    comparison = Comparison(
        verdict=verdict,
        first_divergence=first_divergence(channels),
        arms=sample.arms,
        runs=validity.counts,
        compared=validity.compared,
        left_out=sample.left_out,
        finished=(first, second),
        pairs=len(sample.pairs),
        settings=settings,
        channels=channels,
        scenarios=verdicts.scenarios(barred=barred, required=required),
        warnings=tuple(sorted(dict.fromkeys(notices), key=lambda notice: not notice.bars_invariant)),
        assumptions=(*sample.assumptions, *_assumptions(sample, settings, scans, alpha)),
        confounded=any(notice.code in (CONFOUNDED, "prompts_differ") for notice in notices),
        failures=validity.failures,
        paraphrases=paraphrases,
        fresh_study=fresh,
        permutations=arrangements.count - (not arrangements.exact),
        exact=arrangements.exact,
        alpha=alpha,
    )
    return _explained(comparison, sample, keywords, measures, scans) if explain else comparison


def _failures_alone(grouped: Grouped, validity: Validity, settings: Settings) -> Comparison:
    """Where one wording makes the runs fail, that is the finding, though nothing else can be compared."""
    return Comparison(
        verdict="inconclusive",
        first_divergence=None,
        arms=grouped.arms,
        runs=validity.counts,
        compared=validity.counts,
        left_out=grouped.left_out - sum(len(arm) for pair in grouped.every_pair for arm in pair.every),
        finished=(0, 0),
        pairs=len(grouped.every_pair),
        settings=settings,
        channels=dict.fromkeys(CHANNELS, Channel(verdict="not_observed")),
        warnings=(*validity.notices(), *grouped.notices),
        assumptions=tuple(grouped.assumptions),
        failures=validity.failures,
        origin=origin_of(grouped),
    )


def _scan_channels(
    sample: Sample, measures: Mapping[str, Measure], arrangements: Arrangements
) -> tuple[dict[View, Scan], list[str]]:
    """The observed channels, with coarser views of the saturated ones, and the names of those."""
    scans = scan({View(name): one for name, one in measures.items() if (one.codes >= 0).any()}, arrangements)
    if not any(one.excess.runs.any() for one in scans.values()):
        raise TooFewRunsError(
            "Not enough data: no pair shows queries, tools, documents or a readable answer in 2 runs "
            "of each arm. See what was read with `swaycheck show`, and name any column or attribute that was "
            "missed with --field, as in --field score=NAME."
        )
    saturated = [
        view.channel for view, one in scans.items() if is_saturated(one.excess, sample.layout.scenario)
    ]
    coarser: dict[View, Sets] = {}
    for name in DOCUMENT_CHANNELS:
        if name in saturated:
            coarser |= coarser_views(sample, name)
    return scans | scan(coarser, arrangements), saturated


def _method_notices(
    arrangements: Arrangements, alpha: float, saturated: list[str], scans: Mapping[View, Scan]
) -> Iterator[Notice]:
    if saturated:
        views = list(dict.fromkeys(view.by for view in scans if view.by))
        message = (
            f"Repeats of one wording share almost nothing in {', '.join(saturated)} (distance over "
            f"{SATURATED}), so a difference could go unseen there. "
            + (f"Documents were also compared by {' and by '.join(views)}. " if views else "")
            + "For a pass, let the agent search a fixed snapshot."
        )
        yield Notice("saturated", message, bars_invariant=True)
    # An arrangement of equal arms ties with its mirror image.
    first = arrangements.layout.first
    if arrangements.exact and arrangements.count * alpha < 1 + (2 * first.sum() == len(first)):
        message = (
            f"The runs can be arranged in only {arrangements.count} ways, too few to show even a complete "
            f"difference. {FIRST_REPEATS} repeats are a good start."
        )
        yield Notice("too_few_runs", message)


def _assumptions(
    sample: Sample, settings: Settings, scans: Mapping[View, Scan], alpha: float
) -> Iterator[str]:
    if len({sample.scales[name] for name in sample.scenarios if name in sample.scales}) > 1:
        yield "The scenarios' scales differ, so the overall score shift is a share of the scale's range."
    if sampled := [view.channel for view, one in scans.items() if one.sampled and not view.by]:
        yield f"In large pairs, {', '.join(sampled)} compared each run with a random block of the others."
    if settings.embedding_model:
        yield f"Queries were compared by meaning, with {settings.embedding_model}."
    if alpha < ALPHA:
        yield (
            f"The study could stop early, so this look spends {alpha:.0%} of the {ALPHA:.0%} budget, "
            f"and its intervals are {1 - alpha:.0%} ones."
        )


def _explained(
    comparison: Comparison,
    sample: Sample,
    keywords: Keywords,
    measures: Mapping[str, Measure],
    scans: Mapping[View, Scan],
) -> Comparison:
    channels = dict(comparison.channels)
    for name, measure in measures.items():
        if isinstance(measure, Sets):
            leans = leaning(sample, measure, keywords.written if name == "keywords" else None)
            if name in DOCUMENT_CHANNELS:
                leans = with_titles(sample, leans)
            channels[name] = replace(channels[name], leaning=leans)
    citations, citing_runs = unsupported(sample)
    typical, titles = typical_runs(sample, measures, (one.excess for one in scans.values()))
    return replace(
        comparison,
        channels=channels,
        echo=leaning(sample, Sets(keywords.echoed), keywords.written, least=0),
        unsupported=citations,
        unsupported_runs=citing_runs,
        origin=origin_of(sample),
        graph=merge_graphs([[run for run in sample.runs if run.arm == arm] for arm in sample.arms]),
        typical=typical,
        titles=titles,
    )
