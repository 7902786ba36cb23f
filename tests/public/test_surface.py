"""A program that follows the user docs of one release keeps working in the next."""

import pytest

from tests.public.surface import documented, pinned, surface


@pytest.fixture(scope="module")
def current():
    return surface()


def test_nothing_that_the_docs_showed_is_removed_or_changed(current):
    assert sorted(pinned() - current) == [], "A break needs a gain for users, and a step in CHANGELOG.md"


def test_all_that_the_docs_show_is_pinned(current):
    assert sorted(documented(current) - pinned()) == [], "Run: python -m tests.public.surface"
