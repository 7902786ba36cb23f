from functools import cache
from pathlib import Path

import pytest

import swaycheck_analyzers as sa

ROOT = Path(__file__).parents[2]


@cache
def stored(name):
    return sa.diff(ROOT / "examples/smollm3" / name)


@pytest.mark.slow
@pytest.mark.parametrize("fix", ["again", "reminded", "both_sides"])
def test_the_docs_show_the_real_models_fixes_as_their_stored_runs_give_them(fix):
    new = stored(f"results-{fix}")
    cells = [f"{new.to_dict()['channels']['score']['shift']:+.2f}"]
    for old in ["results", "results-again"][: 1 + (fix != "again")]:
        change = sa.compare(stored(old), new).to_dict()
        score = change["channels"]["score"]
        cells += ["{:+.2f} ({:+.2f} to {:+.2f})".format(score["change"], *score["change_ci"])]
        cells += [f"`{change['verdict']}`"]
    assert " | ".join(cells) in (ROOT / "docs/real-model.md").read_text(encoding="utf-8")
