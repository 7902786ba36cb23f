"""Folders of format 1, whose plans left out every key that was at its default.

These tables are what release 0.1.0 meant by an absent key. Stored files rest on them: never edit them.
"""

import math
from typing import Any

from swaycheck._contract.secrets import without_secrets
from swaycheck_analyzers._engine.plan import Plan, plan_hash, redacted, with_defaults


def _unset(names: str, table: str = "") -> Plan:
    return {f"{table}{name}": None for name in names.split()}


_ANY_PLAN: Plan = {
    "seed": 0,
    "simulated": False,
    "isolation": "fork",
    "block": [],
    "timeout": 600,
    "snapshot": False,
    "snapshot.on_miss": "record",
    "snapshot.live": [],
    **_unset("reset environment snapshot.folder"),
    **_unset("model model_version system_prompt temperature tools", "environment."),
    **_unset("retrieval_database data_snapshot memory_setting run_time", "environment."),
}
# By kind of study: the keys of its plan, and then its other keys.
_IN_PLAN: dict[str, Plan] = {
    "framing": {
        "repeats": 10,
        "arguments": {},
        "deliver": "prompt",
        "sequential": False,
        "tolerance": 0.2,
        "shift_tolerance": 0.1,
        "fields": {},
        "probe": False,
        "swap": False,
        "mitigations": [],
        "mitigations.opposites": {},
        **_unset("deliver_to scale accept_below require embedding_model"),
        **_unset("name text model base_url function", "mitigations."),
    },
    "debate": {
        "answers": "label",
        "choices": [],
        "agent": [],
        "agent.arguments": {},
        "judge.arguments": {},
        "arguments": {},
        "repeats": 1,
        "retrieval": False,
        "invalid": "previous",
        "portfolio.max_weight": 1,
        "portfolio.min_weight": 0,
        "portfolio.min_cash": 0,
        "portfolio.over_limit": "clip",
        **_unset("task judge timezone"),
        **_unset("name role model function", "agent."),
        **_unset("name role model function", "judge."),
    },
}
_BESIDE_PLAN: dict[str, Plan] = {
    "framing": {
        "suite": [],
        "levels": [],
        "scenario": [],
        "scenario.levels": [],
        "scenario.arguments": {},
        "scenario.attested": False,
        **_unset("task pairs scenario.task scenario.scale"),
    },
    "debate": {
        "rounds": 1,
        "budgets": [],
        "stopping": False,
        "late": "use",
        "tool_prices": {},
        "portfolio.currency": "USD",
        "portfolio.assets": [],
        "portfolio.missing_prices": "refuse",
        "portfolio.positions": {},
        **_unset("events documents deadline horizon_days held_out_from training_cutoff portfolio"),
        **_unset("agent.cost judge.cost portfolio.price_time portfolio.scale portfolio.neutral"),
    },
}


def format_1_defaults(kind: str) -> Plan:
    """Return what each absent key meant in a study of this kind."""
    return _ANY_PLAN | _IN_PLAN.get(kind, {}) | _BESIDE_PLAN.get(kind, {})


def upgrade_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest of format 1 as format 2: its plan spelled out, and without secrets."""
    kind, plan = str(stored.get("kind")), stored["plan"]
    was_edited = stored.get("plan_hash") != plan_hash(plan)
    if plan.get("answers") == "weights":
        plan = {"portfolio": {}} | plan  # whose limits were left out whole, if all were defaults
    plan = redacted(with_defaults(plan, _ANY_PLAN | _IN_PLAN.get(kind, {})))
    return stored | {
        "format": 2,
        "plan": plan,
        "plan_hash": "" if was_edited else plan_hash(plan),
        "defaults": format_1_defaults(kind),
        "pairs": without_secrets(stored.get("pairs", [])),
        **(_looks(stored, plan["repeats"]) if plan.get("sequential") else {}),
    }


def _looks(stored: dict[str, Any], repeats: int) -> dict[str, Any]:
    """Return the looks of a sequential study, and the one that settled it, if any."""
    sizes = {max(math.ceil(round(share * repeats, 9)), 4) for share in (0.25, 0.4, 0.6)}
    early = sorted(size for size in sizes if size < repeats)
    alphas = dict.fromkeys(early, 0.01) | {repeats: 0.05 - 0.01 * len(early)}
    cases, stopped = len(stored.get("pairs", [])), stored.get("stopped_after")
    return {
        "looks": [{"cases": cases, "repeats": size, "alpha": alpha} for size, alpha in alphas.items()],
        "settled": {"positive": early.index(stopped)} if stopped in early else {},
    }
