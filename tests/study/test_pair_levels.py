"""A comma in a table's level is a decimal mark or a separator, and never a guess."""

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing.pair_table import scenarios_in


def last_levels(tmp_path, cells, wordings="kept {p}%,lost {q}%"):
    path = tmp_path / "pairs.csv"
    path.write_text("positive,negative,level\n" + "".join(f'{wordings},"{cell}"\n' for cell in cells))
    return list(scenarios_in(path))[-1][1].levels


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["70,77,85", "70,85"], (70, 85)),
        (["77.5", "70,85"], (70, 85)),
        (["77,5", "99,95"], (99.95,)),
        (["77,5"], (77.5,)),
        (["99,05"], (99.05,)),
        (["70,100"], (70, 100)),
        (["70%,85%"], (70, 85)),
        (["70, 85"], (70, 85)),
        (["77,5, 85"], (77.5, 85)),
        (["99,95; 90"], (99.95, 90)),
    ],
)
def test_a_cell_or_its_column_settles_a_comma(tmp_path, cells, levels):
    assert last_levels(tmp_path, cells) == levels


def test_fixed_wordings_have_one_level(tmp_path):
    assert last_levels(tmp_path, ["99,95"], "kept 99.95%,lost 0.05%") == (99.95,)


@pytest.mark.parametrize("cells", [["70", "70,85"], ["70,77,85", "77,5"]])
def test_a_cell_that_nothing_settles_is_refused_by_name(tmp_path, cells):
    with pytest.raises(InputError, match=f'line 3, column level: "{cells[1]}" could be one level or two'):
        last_levels(tmp_path, cells)
