"""Renders a template into one offline HTML page."""

import base64
import hashlib
import html
import re
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._report import plots, text
from swaycheck_analyzers._report.identity import identity_lines

_TEMPLATES = PackageLoader("swaycheck_analyzers._report")


def _without_controls(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.printable(value, keep_lines=True)
    return value


def with_code(message: str) -> Markup:
    """Return one of our messages as HTML, with what stands in backticks as code."""
    escaped = str(escape(text.printable(message, keep_lines=True)))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def _source(name: str) -> Markup:
    return Markup(_TEMPLATES.get_source(_environment(), name)[0])


def _script_hashes() -> Markup:
    """Return the content security policy's list of our own scripts. A browser runs no other."""
    scripts = [_source(name) for name in _TEMPLATES.list_templates() if name.endswith(".js")]
    digests = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return Markup(" ".join(f"'sha256-{digest}'" for digest in digests))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_TEMPLATES,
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
        text.printable,
        text.shorten,
        with_code,
    ):
        environment.filters[function.__name__] = function
    environment.globals.update(
        plots=plots,
        script=lambda name: Markup("<script>{}</script>").format(_source(name)),
        script_hashes=_script_hashes,
        style=lambda name: Markup("<style>{}</style>").format(_source(name)),
        version=version("swaycheck"),
    )
    return environment


def render_page(template: str, **context: Any) -> str:
    """Return a page that loads nothing and runs only our own scripts. Everything in `context` is escaped."""
    return _environment().get_template(template).render(**context)


def in_frame(page: str) -> str:
    """Wrap a page in a frame for a notebook cell, which keeps its styles and scripts to itself."""
    # Without a base of its own, a link to a section would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        '<iframe title="swaycheck report" sandbox="allow-popups allow-scripts" '
        f'style="width:100%;height:46rem;border:0" srcdoc="{html.escape(page)}"></iframe>'
    )
