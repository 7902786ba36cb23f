"""Wrong arguments to the public functions, and wrong keys in a study's dict."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swaycheck_analyzers as sa

RUNS = pd.DataFrame({"arm": ["a", "b"] * 12, "score": [1, 5, 2, 4] * 6})
FUNCTIONS = [name for name in sa.__all__ if name.islower()]
STUDY = {"agent": lambda prompt: 3, "suite": ["retention"]}
ARMS = {"agent": len, "prompt": "{x} {y}", "arm": [{"name": n, "fill": {"y": n}} for n in "ab"]}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_of_every_function_is_checked(name):
    function = getattr(sa, name)
    parameters = inspect.signature(function).parameters
    required = {key: "x" for key, one in parameters.items() if one.default is one.empty}
    for key in parameters:
        for wrong in (object(), [object()], b"x", *[None] * (key in required)):
            with pytest.raises(sa.InputError, match=rf"{name}\(\): `{key}` must be "):
                function(**required | {key: wrong})
    with pytest.raises(sa.InputError, match="missing a required argument"):
        function()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sa.diff(RUNS, tolerence=0.1), 'no argument `tolerence`. Did you mean "tolerance"?'),
        (lambda: sa.diff(RUNS, tolerance="0.1"), "`tolerance` must be a number, not this text."),
        (lambda: sa.diff(RUNS, randomised="no"), "`randomised` must be True or False"),
        (lambda: sa.diff(RUNS, {"arm": 1}), "`fields` must be a dict of text to text, not a dict of int."),
        (lambda: sa.diff(RUNS, stance="none.csv"), "`stance`: none.csv: "),
        (lambda: sa.diff([Path("none.csv")]), "`inputs`: none.csv: "),
        (lambda: sa.audit(RUNS, numbers="exactly"), '`numbers` must be "exact" or "estimates"'),
        (lambda: sa.debate("none.toml", "out"), "`study`: none.toml: no such study file"),
        (lambda: sa.debate(STUDY | {"agent": "a:b"}, "out"), "is a framing study. Run it with: sa.run"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(sa.InputError, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (STUDY | {"repeat": 3}, 'study: unknown key "repeat". Did you mean "repeats"?'),
        (STUDY | {"repeats": None}, "study: `repeats` must be a whole number, not None."),
        (STUDY | {"block": "buy"}, "study: `block` must be a list, not text."),
        (STUDY | {"agent": "analyst"}, 'study: `agent` must be a function, or written "module:function"'),
        (STUDY | {"task": RUNS}, "study['task'] cannot be a DataFrame."),
        (STUDY | {"task": len}, "study['task'] cannot be a builtin_function_or_method."),
        (STUDY | {"arguments": {"db": object()}}, "study['arguments']['db'] cannot be"),
        (STUDY | {"stance": RUNS}, "study['stance']: it needs the columns id and stance"),
        (STUDY | {"pairs": RUNS}, "study['pairs']: no column is named \"positive\""),
        (
            ARMS | {"cases": pd.DataFrame({"x": ["a", None], "z": 1})},
            "study['cases'], row 2, column x: it is",
        ),
    ],
)
def test_a_wrong_key_is_named_before_anything_is_written(study, message, tmp_path):
    with pytest.raises(sa.InputError, match=re.escape(message)):
        sa.run(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_numpy_values_and_iterators_are_taken_as_python_s():
    result = sa.diff(
        iter([RUNS]), arms=np.array(["b", "a"]), scale=(np.int64(1), 5), tolerance=np.float32(0.5)
    )
    assert result.to_dict()["settings"]["tolerance"] == 0.5
    assert repr(result) == "<Diff: diverges at score>"
    with pytest.raises(AssertionError, match=r"(?s)not shown to be invariant\.\n\nDIVERGES"):
        result.assert_invariant()
