"""A program written against one release keeps working in every later one."""

import pytest

from tests.public.surface import pinned, surface


@pytest.fixture(scope="module")
def current():
    return surface()


def test_nothing_public_is_removed_or_changed(current):
    assert sorted(pinned() - current) == []


def test_nothing_becomes_public_by_accident(current):
    assert sorted(current - pinned()) == [], "If it is meant for ever: python -m tests.public.surface"
