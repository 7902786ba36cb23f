"""Renders a template into one offline HTML page."""

import html
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._report import plots, text
from swaycheck_analyzers._report.identity import identity_lines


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
        identity_lines,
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
    """Return a page that has no script and loads nothing. Everything in `context` is escaped."""
    return _environment().get_template(template).render(**context)


def in_frame(page: str) -> str:
    """Wrap a page in a frame for a notebook cell, which keeps its styles away from the notebook's."""
    # Without a base of its own, a link to a section would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        '<iframe title="swaycheck report" sandbox="allow-popups" style="width:100%;height:46rem;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
