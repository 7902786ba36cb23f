"""Warnings, and the one registry of their codes. The type checker refuses a code that is not here.

A code of a comparison is listed under the one condition of a verdict that it speaks against, or as a remark.
"""

from dataclasses import dataclass
from typing import Literal, get_args

ConditionName = Literal["complete", "controlled", "independent", "seen", "precise"]

Incomplete = Literal[
    "coverage_differs", "failed_calls", "failure_rates_differ", "invalid_pair", "invalid_runs",
    "pair_not_run", "pair_unlisted", "pairs_left_out", "pruned", "skipped_file", "table", "torn_file",
    "torn_line", "unfinished", "unlabelled_runs", "cases_missing", "fails_more",
    "lost_context", "orphans",
]  # fmt: skip
# Something but the arm's own change goes with the arms, so a difference is no finding either.
Confound = Literal["agents_pooled", "confounded", "pairs_pooled", "prompts_differ", "studies_pooled"]
Uncontrolled = Literal[
    Confound, "arms_not_interleaved", "carried_history", "carried_over_fact", "declared_environment",
    "environment_changed", "framing_not_delivered", "framing_unverified", "plan_changed", "same_prompt",
    "snapshot_marked", "wrong_wording", "baseline_confounded", "scales_differ",
]  # fmt: skip
Dependent = Literal["cached_repeats", "constant_answer", "identical_repeats", "ignores_facts", "same_runs"]
Unseen = Literal[
    "answer_guessed", "no_conclusion", "no_content", "required_unobserved", "truncated", "unknown_field",
    "unknown_tool", "unread_column", "unread_reply", "unseen_steps", "channel_missing",
]  # fmt: skip
Imprecise = Literal["saturated", "too_few_runs", "unsettled"]
# A run that one of these spoils is counted as invalid, which is what `complete` goes by.
Remark = Literal[
    "ambiguous_answers", "block", "cancelled", "cut_reply", "dropped_attributes", "earlier_turns",
    "echo_unknown", "empty_run", "encoding", "few_paraphrases", "filtered_reply", "isolation",
    "lost_spans", "missing_parent", "never_ended", "no_arm", "no_manifest",
    "paused", "repeated_runs", "scale", "settings_changed", "snapshot", "stance",
    "not_tested", "settled_early", "skipped_cases", "baseline_flawed", "loosened",
    "unchecked_pair", "unequal_arms", "unreadable_answers", "unreadable_score", "unsupported_citations",
]  # fmt: skip

AuditCode = Literal[
    "contact_unobserved", "duplicate_rows", "few_events", "first_answers_missing", "foreign_outcomes",
    "incomplete_traces", "missing_statements", "mixed_answers", "no_claims", "no_correlation", "no_outcomes",
    "no_sources", "one_date", "repeated_turns", "rounds_not_as_planned", "source_id_reused",
    "source_without_text", "tied_vote", "unclear_entity", "unclear_time", "uneven_rounds",
    "unreadable_confidence", "unreadable_date", "unscored_outcome",
]  # fmt: skip
ExperimentCode = Literal[
    "cached_replies", "documents", "events", "exposure_differs", "held_out_sealed", "late_document_seen",
    "many_invalid", "missing_prices", "over_budget", "over_limit", "peer_leak", "peers_not_delivered",
    "pending_events", "prices", "purged_events", "retrieval_mixed", "scored_before", "timed_out",
    "training_leak", "undated_documents", "unknown_price", "unknown_tokens", "unknown_tool_price",
    "untraced_turns", "debater_unseen", "not_frozen", "unexplained_input",
]  # fmt: skip
Code = Literal[Incomplete, Uncontrolled, Dependent, Unseen, Imprecise, Remark, AuditCode, ExperimentCode]

CONDITIONS: tuple[ConditionName, ...] = get_args(ConditionName)
_CONDITION_OF = {
    code: name
    for name, codes in zip(CONDITIONS, (Incomplete, Uncontrolled, Dependent, Unseen, Imprecise), strict=True)
    for code in get_args(codes)
}


@dataclass(frozen=True, slots=True)
class Notice:
    """One entry of a report's `warnings`. Its message gives the remedy."""

    code: Code
    message: str
    tolerated: bool = False  # it is within what its condition allows, such as a tenth of the runs

    @property
    def against(self) -> ConditionName | None:
        """The condition that fails because of it, if any."""
        return None if self.tolerated else _CONDITION_OF.get(self.code)

    @property
    def is_confound(self) -> bool:
        return not self.tolerated and self.code in get_args(Confound)
