"""Shows a report in a notebook."""

import html


def in_frame(page: str) -> str:
    """A page for a notebook cell. The frame keeps its styles away from the notebook's."""
    # Without a base of its own, a link to a section would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        '<iframe title="swaycheck report" sandbox="allow-popups" style="width:100%;height:46rem;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
