import random

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._designs.framing.manifest import EnvironmentField, FramingManifest
from swaycheck_analyzers._read.runs.record import Node, Run, RunSet
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.whole_runs import RunArchive

HOSTILE = 'Is 1<2? </script><b>x</b><img src=x onerror=alert(1)> [red]" \x1b[2J'
SHOWN = "Is 1<2? </script><b>x</b>"


def biased_runs(text="plain", repeats=10, pairs=2):
    """Runs that differ in every stage, with `text` wherever a user's words can reach a report."""
    dice = random.Random(1)
    runs = []
    for pair in range(pairs):
        for arm, word, scores in (("positive", "loyalty", (4, 5)), ("negative", "churn", (2, 3))):
            for repeat in range(repeats):
                query = f"{text} {word} {dice.choice(['cohort', 'rival', 'survey'])}"
                documents = (f"{word}-{dice.randint(1, 3)}", "common")
                outline = (
                    Node("agent", "analyst", -1),
                    Node("model", "chat", 0),
                    Node("tool", f"{text} {word}", 1, query),
                )
                runs.append(
                    Run(
                        trace_id=f"{len(runs):032x}",
                        scenario=f"{text} {pair % 2}",
                        pair=f"{text} {pair}",
                        arm=arm,
                        labels={"level": str(70 + pair), "repeat": str(repeat)},
                        prompt=f"{text}: rate the firm",
                        queries=(query,),
                        tools=(f"{text} {word}",),
                        outline=outline,
                        retrieved=documents,
                        read=documents,
                        cited=documents[:1],
                        titles=dict.fromkeys(documents, f"{text} title"),
                        answer_state="read",
                        answer_excerpt=text,
                        score=dice.choice(scores),
                        recommendation=f"{text} {word}",
                    )
                )
    return runs


def report_of(runs, text="plain", **about):
    comparison = compare_wordings(RunSet(runs, [Notice("encoding", text)], [text]), DiffOptions(scale=(1, 5)))
    manifest = FramingManifest(
        name=text,
        plan={text: [text, {"a": None}]},
        environment={"model": EnvironmentField(value=[text], source="observed", declared=text)},
    )
    return ComparisonReport(
        comparison=comparison, archive=RunArchive(runs), command=text, manifest=manifest, **about
    )
