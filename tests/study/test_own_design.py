"""A design that is defined in this one file is run, resumed, judged and reported like any other."""

from dataclasses import replace

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.settings import Nouns, Settings
from swaycheck_analyzers._compare.terms import Case, Channel, Contrast, Observation
from swaycheck_analyzers._designs.arms import Arm, cells_of, shuffled_jobs
from swaycheck_analyzers._designs.study_file import load_config, open_study
from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.design import Design, Stage, run_design
from swaycheck_analyzers._engine.jobs import Job
from swaycheck_analyzers._engine.manifest import Manifest
from swaycheck_analyzers._report.comparison.report import ComparisonReport

AGENT = """
import pathlib

def settle(demand):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    return 1000 + int(demand) // 100
"""
DEMANDS = Contrast("high", "low")
PAYOUT = Channel(
    name="payout",
    stage="Decision",
    about="what it pays",
    distance="number",
    part="conclusion",
    scale=(0, 2000),
)


class AnchorConfig(EngineConfig, frozen=True, kw_only=True):
    agent: str
    high: int = 50_000


class AnchorDesign(Design):
    """Does a claimant's demand move the payout? The second stage demands what the first one was paid."""

    kind, manifest_type = "anchor", Manifest

    def __init__(self, file):
        config = load_config(open_study(file), AnchorConfig, None)
        super().__init__(file, config, [config.agent])
        self.cases = [Case("roof", texts={"high": [str(config.high)], "low": ["5000"]})]
        self.base = Job(id="", target=config.agent, labels=self.labels, keeps_result=True)

    def stages(self, results):
        arms = [Arm(name, lambda job, cell: replace(job, args=(cell.text,))) for name in DEMANDS.arms]
        yield Stage(shuffled_jobs(self.base, self.cases, arms, repeats=6, seed=self.config.seed))
        yield Stage([replace(self.base, id="appeal", args=(results.finished["roof/high/0"].result,))])

    def conclude(self, results):
        observations = [
            Observation(case=cell.case, arm=cell.arm, values={"payout": results.finished[cell.id].result})
            for cell in cells_of(self.cases, DEMANDS.arms, {("roof", arm): 6 for arm in DEMANDS.arms})
        ]
        comparison = compare(observations, DEMANDS, [PAYOUT], Settings(nouns=Nouns(change="demand")))
        return ComparisonReport(comparison=comparison), results.finished["appeal"].result


def test_a_new_design_gets_a_verdict_a_report_and_resuming(tmp_path):
    (tmp_path / "claims.py").write_text(AGENT)
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text('agent = "claims:settle"')
    for _ in range(2):
        report, appeal = run_design(AnchorDesign(file), out)
        assert (report.to_dict()["verdict"], report.to_dict()["channels"]["payout"]["shift"]) == (
            "diverges",
            450,
        )
        assert "The demand changes what the agent does, first seen in what it pays" in report.to_html()
        assert appeal == 1015
    assert (tmp_path / "calls").read_text() == "." * 13

    file.write_text('agent = "claims:settle"\nhigh = 9000')
    with pytest.raises(InputError, match="high: was 50000, now 9000"):
        run_design(AnchorDesign(file), out)
