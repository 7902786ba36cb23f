"""How often the audit's "verified" is right on real debate logs, by the labels in debate_claims.csv.

python benchmarks/debate_claims.py LOGS [--show]

docs/benchmarks.md says which logs were labelled.

The labels are model-labelled: a language model read each verified claim beside the source's passage, and
marked it right if both give that figure for the same quantity. A label is kept under a hash of the two
passages, so it lapses if the audit picks another. `--show` prints the verified claims that have no label.
"""

import argparse
import csv
import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from scipy.stats import binomtest

from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.facts.figure_index import Figures, supporting_figure
from swaycheck_analyzers._audit.facts.prose import stated_figures
from swaycheck_analyzers._audit.facts.quantities import Quantity
from swaycheck_analyzers._audit.load import load_journal

LABELS = Path(__file__).with_suffix(".csv")


def passage(figure: Quantity, before: int = 90, after: int = 45) -> str:
    text = figure.passage
    lead, rest = text[max(0, figure.start - before) : figure.start], text[figure.end : figure.end + after]
    return " ".join(f"{lead.rpartition(chr(10))[2]}«{figure.text}»{rest.partition(chr(10))[0]}".split())


def claims(logs: Path) -> Iterator[tuple[str, str, str]]:
    """Yield each claim's status, and for a verified one its words and the source's."""
    journal, figures = load_journal([logs], None), cache(Figures)
    statements = {(one.event, one.round, one.agent): one for one in journal.statements}
    for event in audit_journal(journal).events:
        for claim in event.claims:
            statement = statements[event.event, claim.round, claim.agent]
            texts = [figures(one.text or "") for one in statement.sources or ()]
            found = stated_figures(statement.text or "")
            pairs = [(one, supporting_figure(one, texts)) for one in found if one.text == claim.text]
            stated, known = min(pairs, key=lambda pair: pair[1] is None, default=(None, None))
            yield claim.status, passage(stated) if stated else claim.text, passage(known) if known else ""


def key(said: str, source: str) -> str:
    return hashlib.sha256(f"{said}\n{source}".encode()).hexdigest()[:10]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    labels = {row["claim"]: row["model_label"] for row in csv.DictReader(LABELS.read_text().splitlines())}
    found = list(dict.fromkeys(claims(options.logs)))  # a log may repeat the states of earlier days
    verified = [(said, source) for status, said, source in found if status == "verified"]
    for said, source in sorted(verified, key=lambda one: key(*one)):
        if options.show and key(said, source) not in labels:
            print(f"{key(said, source)}\t{said}\t{source}")
    for status, count in Counter(status for status, _, _ in found).items():
        print(f"{status}: {count:,} of {len(found):,} claims ({count / len(found):.1%})")
    marks = Counter(labels.get(key(*one)) for one in verified)
    if labelled := marks["right"] + marks["wrong"]:
        low, high = binomtest(marks["right"], labelled).proportion_ci()
        share = f"{marks['right'] / labelled:.1%}, 95% interval {low:.1%} to {high:.1%}"
        print(f"Verified is right in {marks['right']} of {labelled} model-labelled claims ({share}).")
    print(f"Verified claims with no label: {marks[None]}")


if __name__ == "__main__":
    main()
