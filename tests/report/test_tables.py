import io

from swaycheck_analyzers._report.console import open_console, print_table
from swaycheck_analyzers._report.page import _environment
from swaycheck_analyzers._report.table import Column, ReportTable, Row, Strip, TableCell

TEXT = '"><b>[red]x\x1b'
TABLE = ReportTable(
    TEXT,
    [Column(TEXT, "text"), Column("Plot", "plot"), Column(TEXT)],
    [Row([TEXT, Strip(0.5, (0.2, 0.8), (0, 1)), TableCell(TEXT, TEXT, "good")])],
)


def test_a_terminal_shows_users_text_as_text_and_leaves_out_plots():
    screen = io.StringIO()
    print_table(open_console(file=screen), TABLE)
    shown = '"><b>[red]x\ufffd'
    assert screen.getvalue().split() == [*[shown] * 4, f"({shown})"]


def test_a_page_shows_users_text_as_text_in_every_part_of_a_table():
    page = _environment().get_template("parts.html").module.table(TABLE)
    assert page.count("&#34;&gt;&lt;b&gt;[red]x\ufffd") == 7
    assert "<b>" not in page
    assert '<circle cx="50.0%"' in page
