"""What the user docs show, an entry a line. `python -m tests.public.surface` adds to surface.txt."""

import inspect
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin, get_type_hints

import msgspec
import typer

import swaycheck
import swaycheck_analyzers as sa
from swaycheck._contract import names as _names
from swaycheck_analyzers import agents
from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._base.notices import Code
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.own.config import SystemConfig
from swaycheck_analyzers._designs.debate.own.design import SystemExperiment
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.runs import runs_to_dict
from tests.command import swaycheck as run_command
from tests.framing.helpers import diff, steady
from tests.stored.releases import RELEASES, unpacked

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("surface.txt")
SOURCES = [file for package in (swaycheck, sa) for file in Path(package.__file__).parent.rglob("*.py")]
# Objects whose keys are the user's own names, or channels, which are listed apart.
BY_NAME = re.compile(
    r"(?<!\[\])\.(runs|scenarios|pairs|observed|rates|results|gaps?|gap_changes?|rewording_gap|cells(\.\*)?)$"
    r"|unsupported\[\]\.runs$|\[\]\.rates$|\.\*\.channels$"
)


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def documented(entries):
    """The entries whose own name, the last in the line, stands as code in a user doc."""
    pages = [
        ROOT / "README.md",
        *(page for page in (ROOT / "docs").rglob("*.md") if page.stem != "architecture"),
    ]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))
    shown = {*re.findall(r"[\w-]+", code), *re.findall(r"\w+", code)}
    return {entry for entry in entries if _own_name(entry) in shown}


def _own_name(entry):
    # An argument that is given by its place is shown wherever its function is.
    bare = re.sub(r"(\(.*\) at \d+| by keyword| \(required\))$", "", entry).partition("=")[0]
    names = re.findall(r"[\w-]+", bare)
    # An argument's placeholder is no name that a program uses, but its command is.
    return next(name for name in reversed(names) if not (entry.startswith("command") and name.isupper()))


def surface():
    parts = (python_names, command_line, study_keys, json_keys, recorded_names)
    return {entry for part in parts for entry in part()}


def python_names():
    for module in (swaycheck, sa, agents):
        for name in module.__all__:
            value = getattr(module, name)
            yield from _callable(f"{module.__name__}.{name}", value)
            for member, attribute in vars(value).items() if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    yield from _callable(f"{module.__name__}.{name}.{member}", attribute)


def _callable(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for index, parameter in enumerate(inspect.signature(value).parameters.values()):
            place = "by keyword" if parameter.kind >= parameter.KEYWORD_ONLY else f"at {index}"
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"python {name}({parameter.name}{default}) {place}"


def command_line(command=None, path="swaycheck"):
    command = command or typer.main.get_command(app)
    yield f"command {path}"
    hints = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.params:
        is_option = parameter.opts[0].startswith("-")
        for flag in parameter.opts if is_option else [parameter.metavar or parameter.name.upper()]:
            yield f"command {path} {flag}{' (required)' * parameter.required}"
            yield from (f"command {path} {flag} {one}" for one in _choices(hints.get(parameter.name)))
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(inner, f"{path} {name}")


def _choices(hint):
    inner = get_args(hint)
    return inner if get_origin(hint) is Literal else [choice for one in inner for choice in _choices(one)]


def study_keys():
    for kind, keys in (("framing", FramingConfig), ("debate", DebateConfig), ("system", SystemConfig)):
        yield from _fields(f"study {kind} ", msgspec.inspect.type_info(keys), defaults=True)


def _fields(path, kind, *, defaults=False):
    """The keys and the choices inside a msgspec type."""
    for field in getattr(kind, "fields", ()):
        name = f"{path}{'' if path.endswith(' ') else '.'}{field.encode_name}"
        has_default = defaults and field.default is not msgspec.NODEFAULT
        yield (
            f"{name} = {field.default!r}"
            if has_default
            else name + " (required)" * (defaults and field.required)
        )
        yield from _fields(name, field.type, defaults=defaults)
    if isinstance(kind, msgspec.inspect.LiteralType) and not path.endswith("warnings[].code"):
        yield from (f"{path} may be {value}" for value in kind.values)
    for inner in getattr(kind, "types", ()):
        yield from _fields(path, inner, defaults=defaults)
    for attribute, mark in (("item_type", "[]"), ("value_type", ".*"), ("type", "")):
        if hasattr(kind, attribute):
            yield from _fields(path + mark, getattr(kind, attribute), defaults=defaults)


def json_keys():
    yield from _fields("json audit ", msgspec.inspect.type_info(AuditResult))
    yield from _fields("json experiment ", msgspec.inspect.type_info(SystemExperiment))
    yield from _keys("json show ", runs_to_dict(load_runs(RELEASES[0] / "trace.jsonl")))
    votes = run_command("debate", "votes", "--agents", 3, "--rho", 0.5, "--accuracy", 0.6, "--json", "-")
    yield from _keys("json votes ", msgspec.json.decode(votes.stdout))
    with TemporaryDirectory() as scratch:
        yield from _keys(
            "json diff ", sa.diff(unpacked(RELEASES[0], "study", Path(scratch)) / "finished").to_dict()
        )
    comparison = diff(steady(6, _fields_that_fill_the_other_keys))
    yield from _keys("json diff ", ComparisonReport(comparison=comparison).to_dict())


def _fields_that_fill_the_other_keys(side, repeat):
    word = ("kept", "lost")[side]
    labels = {"paraphrase": str(repeat % 2)}
    return {"labels": labels, "prompt": word, "queries": (f"firm {word}",), "unsupported": ("doc-9",)}


def _keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            name = (
                f"{path}.*" if BY_NAME.search(path.replace(" ", ".")) else f"{path}.{key}".replace(" .", " ")
            )
            yield name
            yield from _keys(name, inner)


def recorded_names():
    """Span attributes, environment variables, and warning codes."""
    yield from (
        f"attribute {value}"
        for name, value in vars(_names).items()
        if name.isupper() and str(value).startswith("swaycheck.")
    )
    for file in SOURCES:
        text = file.read_text(encoding="utf-8")
        yield from (f"variable {name}" for name in re.findall(r'"(SWAYCHECK_[A-Z_]+)"', text))
    yield from (f"warning {code}" for code in get_args(Code))


if __name__ == "__main__":
    PINNED.write_text(
        "".join(f"{entry}\n" for entry in sorted(pinned() | documented(surface()))), encoding="utf-8"
    )
