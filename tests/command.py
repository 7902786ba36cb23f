import os
import subprocess
import sys


def swaycheck(*arguments, cwd=None, stdin=None, **environment):
    """Run the command as a user would. No input may end in a traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "swaycheck_analyzers", *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
