import types

import pytest

from swaycheck import _integrations
from swaycheck._integrations.patching import around
from swaycheck._record import guard, unpatched
from swaycheck_analyzers._compare.visibility import gap_notices
from tests.integrations.hooks import as_agent

LIBRARY = types.ModuleType("changed.inner")


@pytest.mark.parametrize(
    "patch",
    [
        lambda: around(LIBRARY, "_moved", print),
        lambda: around(type("Client", (), {"__module__": LIBRARY.__name__}), "_moved", print),
        lambda: _integrations._patch("httpx", LIBRARY),
        lambda: _integrations._look_for("json._moved", LIBRARY),
    ],
)
def test_a_patch_that_does_not_fit_says_so_once_and_withholds_a_pass(patch, traces, monkeypatch, caplog):
    monkeypatch.setattr(unpatched, "libraries", set())
    monkeypatch.setattr(guard, "_warned", set())
    monkeypatch.setattr(guard, "strict", False)
    patch()
    patch()
    assert as_agent(lambda: "Score: 4/5") == "Score: 4/5"
    assert caplog.text.count("this release of changed cannot be traced whole") == 1
    runs = [traces.run()]
    assert runs[0].unseen == ("unpatched.changed",)
    assert [notice.code for notice in gap_notices(runs, ())] == ["unseen_steps"]
    assert not list(gap_notices(runs, ["unpatched.changed"]))
