import re

from swaycheck_analyzers._report.comparison.graph_drawing import _route
from swaycheck_analyzers._report.plots import Point, Series, line_chart


def ticks_of(*ticks):
    series = [Series("arm", [Point(x, 1) for x, _ in ticks])]
    chart = line_chart(series, title="", x_label="", y_label="", x_ticks=ticks)
    return re.findall('"middle">([^<]*)', chart), chart


def test_a_label_too_wide_for_its_tick_is_explained_under_the_chart():
    assert ticks_of((1, "first"), (2, "other"))[0] == ["first", "other"]
    ticks, chart = ticks_of((1, "客户留存率"), (2, "other"))  # as many characters, and twice as wide
    assert ticks == ["A", "B"]
    assert "<strong>A</strong> 客户留存率" in chart


def test_close_levels_do_not_print_over_each_other():
    assert ticks_of((10, "10"), (11, "11"), (99, "99"))[0] == ["10", "99"]


def test_a_line_passes_outside_the_steps_that_it_skips():
    assert list(_route((0, 0), (2, 2), [1, 0, 3])) == [(1, 0, 2)]
    assert list(_route((0, 0), (4, 0), [1, 0, 3, 0, 1])) == [(1, 0, 3.25), (2, 3.25, 3.25), (3, 3.25, 0)]
