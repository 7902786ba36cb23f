"""Renders a template into one offline HTML page."""

from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._report import plots, text


def _without_controls(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.printable(value, keep_lines=True)
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("swaycheck_analyzers._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_controls,
    )
    for function in (
        counted,
        text.interval,
        listed,
        text.number,
        text.p_value,
        text.percent,
        text.shorten,
    ):
        environment.filters[function.__name__] = function
    environment.globals.update(plots=plots, version=version("swaycheck"))
    return environment


def render_page(template: str, **context: Any) -> str:
    """Everything in `context` is escaped. The page has no script and loads nothing."""
    return _environment().get_template(template).render(**context)
