"""The docs show what the real model's stored scan gives."""

from pathlib import Path

import swaycheck_analyzers as sa
from swaycheck_analyzers._designs.sways.apply import SWAYS

ROOT = Path(__file__).parents[2]


def test_the_docs_show_the_real_models_scan_as_its_stored_runs_give_it():
    result = sa.diff(ROOT / "examples/scan/results")
    page = " ".join((ROOT / "docs/real-model.md").read_text(encoding="utf-8").split())
    assert " ".join(str(result).partition("“Diverges” is")[0].split()) in page
    report = result.to_dict()
    assert {one["arm"] for one in report["contrasts"]} == set(SWAYS)
    assert report["conditions"]["complete"]["met"]
