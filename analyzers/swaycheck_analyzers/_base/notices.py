"""Warnings, and the one registry of their codes. The type checker refuses a code that is not here."""

from dataclasses import dataclass
from typing import Literal

FileCode = Literal["encoding", "skipped_file", "table", "torn_file", "torn_line"]
TraceCode = Literal[
    "ambiguous_answers", "cancelled", "dropped_attributes", "empty_run", "failed_calls", "lost_context",
    "cut_reply", "filtered_reply",
    "lost_spans", "missing_parent", "never_ended", "no_arm", "no_content", "orphans", "paused",
    "repeated_runs", "truncated", "unknown_field", "unknown_tool", "unreadable_answers", "unreadable_score",
    "unsupported_citations",
]  # fmt: skip
ComparisonCode = Literal[
    "arms_not_interleaved", "cached_repeats", "carried_history", "confounded", "constant_answer",
    "coverage_differs", "earlier_turns", "echo_unknown", "environment_changed", "failure_rates_differ",
    "few_paraphrases", "identical_repeats", "invalid_runs", "other_fields_differ", "pairs_left_out",
    "required_unobserved", "saturated", "scale", "studies_pooled", "too_few_runs", "unequal_arms",
]  # fmt: skip
StudyCode = Literal[
    "block", "declared_environment", "isolation", "no_manifest", "plan_changed", "settings_changed",
    "snapshot", "unfinished",
]  # fmt: skip
FramingCode = Literal[
    "carried_over_fact", "framing_not_delivered", "framing_unverified", "invalid_pair", "pair_not_run",
    "pair_unlisted", "pairs_pooled", "prompts_differ", "same_prompt", "unchecked_pair", "unlabelled_runs",
    "wrong_wording",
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
    "untraced_turns",
]  # fmt: skip
Code = Literal[FileCode, TraceCode, ComparisonCode, StudyCode, FramingCode, AuditCode, ExperimentCode]


@dataclass(frozen=True, slots=True)
class Notice:
    """One entry of a report's `warnings`."""

    code: Code
    message: str
    bars_invariant: bool = False
