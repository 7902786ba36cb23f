"""The audit of the traces that an experiment on a user's own debate leaves."""

import pytest

import swaycheck_analyzers as sa
from tests.experiment.test_own_debate import project


@pytest.mark.slow
def test_one_arm_is_audited_at_a_time(tmp_path):
    study = project(tmp_path, "repeats = 2\n", events=2)
    study.run()
    for where, answer in ((None, "yes"), ({"arm": "no_contact"}, "no")):
        events = sa.audit(study.out / "traces", where=where).to_dict()["events"]
        assert [one["rounds"][0]["answers"]["bear"] for one in events] == [answer] * 2
        assert [len(one["rounds"]) for one in events] == [2, 2]  # the debaters', and the chair's
