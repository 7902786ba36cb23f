"""The tracer's release. Reading it from the installed metadata would slow every program's first run."""

VERSION = "0.2.0"
