"""Gathers an audit's warnings, so that a doubt about 1,000 events makes one warning."""

from swaycheck_analyzers._base.notices import Code, Notice

_EXAMPLES = 3
_MESSAGES: dict[Code, str] = {
    "duplicate_rows": "Rows that repeat another were left out",
    "repeated_turns": "An agent has several rows in one round; its last answer counts, with all its claims",
    "missing_statements": "An agent is missing from a round; its last answer, if it has one, stands",
    "unreadable_answers": "Some statements have no readable answer; they cast no vote, and count as wrong",
    "uneven_rounds": "Some events end before others; their last answers stand in later rounds",
    "rounds_not_as_planned": "The rounds held differ from the rounds planned",
    "unscored_outcome": "An outcome is not in the answers' terms, and was not scored. Give the answer that "
    "would have been right, such as buy for a positive return",
    "foreign_outcomes": "No answer in the journal equals any outcome. Check that both use the same words",
    "mixed_answers": "The answers mix labels, numbers and weights. Disagreement and the correlation of "
    "errors are measured for the commonest kind only",
    "tied_vote": "The final vote was tied, so there is no decision",
    "no_outcomes": "The journal gives no outcomes, so whether the agents make the same mistakes could not be "
    "measured. Add an `outcome` column with each event's right answer",
    "no_correlation": "Whether the agents make the same mistakes could not be measured. That takes at least "
    "3 events with outcomes, and two agents whose errors vary across them",
    "few_events": "The correlation of the agents' errors (ρ) rests on fewer than 30 events. Go by its "
    "confidence interval, not by the estimate",
    "one_date": "All events share one date, so the intervals say nothing about other dates",
    "no_sources": "The journal lists no sources, so whether the agents read the same documents could not be "
    "checked. Add a `sources` column",
    "no_claims": "The journal gives no reasons, so whether an agent changed its answer only to follow its "
    "peers could not be checked. Add a `text` or `claims` column",
    "source_without_text": "A source has no text, so its copies and its figures could not be checked",
    "source_id_reused": "One source id has several texts in an event, which may be one document "
    "or several. Give each document an id of its own",
    "unclear_time": "A source may have been published after the decision was due. Give both times with "
    "their hour and time zone",
    "unclear_entity": "A source names its company in a way that may or may not be the event's",
    "first_answers_missing": "Events of the earlier audit are not in this journal",
}


class Caveats:
    """Collects the places that each warning code applies to, and the audit's assumptions."""

    def __init__(self) -> None:
        self._places: dict[Code, dict[str, None]] = {}
        self.assumptions: list[str] = []

    def note(self, code: Code, place: str | None = None) -> None:
        places = self._places.setdefault(code, {})
        if place is not None:
            places[place] = None

    def assume(self, sentence: str) -> None:
        self.assumptions.append(sentence)

    def notices(self) -> list[Notice]:
        """Return one warning for each code, naming its first few places."""
        return [
            Notice(code, f"{_MESSAGES[code]}{_examples(list(places))}.")
            for code, places in self._places.items()
        ]


def _examples(places: list[str]) -> str:
    more = f"; and {len(places) - _EXAMPLES:,} more" if len(places) > _EXAMPLES else ""
    shown = "; ".join(place if len(place) <= 80 else place[:79] + "…" for place in places[:_EXAMPLES])
    return f" ({shown}{more})" if places else ""
