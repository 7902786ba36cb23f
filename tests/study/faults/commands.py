"""Runs `swaycheck` once for each line of JSON on standard input, in a fork that has its imports done."""

import json
import os
import sys

import swaycheck_analyzers._api.experiment
import swaycheck_analyzers._api.framing
import swaycheck_analyzers._designs.framing.analysis
import swaycheck_analyzers._designs.framing.design
import swaycheck_analyzers._report.experiment.terminal  # noqa: F401
from swaycheck_analyzers._cli.main import main

for line in sys.stdin:
    folder, arguments, fault = json.loads(line)
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    os.chdir(folder)
    said = os.open("said", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(said, 1)
    os.dup2(said, 2)
    if fault:
        os.environ["FAULT"] = f"{folder}:{fault}:{os.getpid()}"
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as end:
        os._exit(end.code or 0)
