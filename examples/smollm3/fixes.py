"""Two attempts to cure the analyst, each to be compared with its first study."""

from pathlib import Path

from analyst import ROLE, analyst

import swaycheck

REMINDER = "A share kept and the share lost are one fact: judge it the same either way."

both_sides = swaycheck.mitigate(analyst, Path(__file__).with_name("both_sides.json"))


def reminded(prompt):
    return analyst(prompt, role=f"{ROLE} {REMINDER}")
