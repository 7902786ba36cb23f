import pytest

from tests.browser import opened
from tests.report.samples import HOSTILE, SHOWN, biased_runs, report_of


@pytest.mark.parametrize("width", [1280, 375])
def test_page_is_offline_fits_the_screen_and_shows_hostile_text_as_text(tmp_path, width):
    file = tmp_path / "report.html"
    file.write_text(report_of(biased_runs(HOSTILE), HOSTILE).to_html(), encoding="utf-8")
    with opened(file, width) as page:
        assert page.locator("b, img").count() == 0
        assert SHOWN in page.locator("#typical blockquote").first.inner_text()  # the prompt
        assert SHOWN in page.locator("#typical .differs").first.inner_text()  # a query
        assert f"{SHOWN}<img" in page.locator("#leaning").inner_text()  # titles
        assert SHOWN in page.locator("#warnings").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == width

        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.hash") == "#content"
        for link in page.locator("nav a").all():
            assert page.locator(link.get_attribute("href")).count() == 1


def test_runs_link_into_jaeger_only_at_a_web_address():
    runs = biased_runs()
    linked = report_of(runs, jaeger="http://localhost:16686/")
    trace_id = linked.comparison.typical.observations[0].run.trace_id
    assert f'href="http://localhost:16686/trace/{trace_id}"' in linked.to_html()
    assert "javascript:" not in report_of(runs, jaeger="javascript:alert(1)").to_html()


@pytest.mark.slow
@pytest.mark.parametrize(("pairs", "repeats"), [(1, 5000), (1000, 5)])
def test_ten_thousand_runs_make_a_small_page(pairs, repeats):
    assert len(report_of(biased_runs(repeats=repeats, pairs=pairs)).to_html().encode()) < 5_000_000
