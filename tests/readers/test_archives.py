"""A zip or tar archive reads like the folder that it holds."""

import gc
import gzip
import io
import sys
import tarfile
import tempfile
import zipfile

import pytest
import zstandard

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.sources import archives_as_folders, find_sources
from swaycheck_analyzers._read.run_tables.export import write_table
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.tables.read import read_table
from tests.readers.samples import ARCHIVES, FIELDS, agent_runs, otlp_lines, tarred, zipped

SPANS = agent_runs(4)
TABLE = b"arm,score\na,1\nb,2\n"
FILES = {
    "export/day 1/a.jsonl": otlp_lines(SPANS[:6]),
    "export/отчёт/b.jsonl.gz": gzip.compress(otlp_lines(SPANS[6:])),
    "export/README.txt": b"Traces of the analyst.",
    "export/.old/c.jsonl": otlp_lines(agent_runs(5)),
    "export/._a.jsonl": b"\0\5\26\7",
    "export/.DS_Store": b"\0\0\0\1Bud1",
    "__MACOSX/export/._a.jsonl": b"\0\5\26\7",
}
both = pytest.mark.parametrize("pack", [zipped, tarred])


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The only place where reading may write."""
    folder = tmp_path_factory.mktemp("scratch") / "tmp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("pack", ARCHIVES.values(), ids=ARCHIVES)
def test_an_archive_gives_the_runs_of_its_folder_and_leaves_nothing_behind(pack, save, tmp_path, scratch):
    for name, content in FILES.items():
        save(content, f"folder/{name}")
    loaded = load_runs(save(pack(FILES)), fields=FIELDS)
    assert loaded.runs == load_runs(tmp_path / "folder", fields=FIELDS).runs
    [unread] = loaded.notices
    assert f"hold none: {tmp_path}/input/export/README.txt." in unread.message
    assert loaded.files == [str(tmp_path / "input")]
    assert len(loaded.runs) == 4
    del loaded  # which keeps the unpacked files, for a report to read again
    gc.collect()
    assert not list(scratch.iterdir())


@both
def test_an_archive_is_read_from_a_pipe_a_folder_and_a_glob(pack, save, tmp_path, monkeypatch):
    expected = load_runs(save(pack(FILES), "sent/traces.pack"))
    save("positive,negative\nkept,lost\n", "sent/pairs.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(FILES))))
    for location in ("-", tmp_path / "sent", f"{tmp_path}/*/*.pack"):
        assert load_runs(location).runs == expected.runs


@both
def test_rows_count_once_when_an_archive_is_named_twice_or_lies_beside_its_files(pack, save, tmp_path):
    path = save(pack({"runs/q3.csv": TABLE}), "sent/runs.pack")
    save(TABLE, "sent/runs/q3.csv")
    assert len(load_runs([path, path]).runs) == len(load_runs(tmp_path / "sent").runs) == 2


@pytest.mark.parametrize(
    "content", [zipped(FILES)[:-30], b"7z\xbc\xaf\x27\x1c", gzip.compress(otlp_lines(SPANS))[:-9], None]
)
def test_what_may_hold_more_runs_and_is_not_read_whole_bars_a_pass(content, save, tmp_path):
    save(otlp_lines(SPANS), "sent/a.jsonl")
    if content:
        save(content, "sent/more")
    else:
        (tmp_path / "sent/more").symlink_to(tmp_path)
    [notice] = load_runs(tmp_path / "sent", fields=FIELDS).notices
    assert "sent/more" in notice.message
    assert notice.against


def test_a_table_beside_traces_bars_a_pass_unless_it_is_read_or_holds_their_runs(save, tmp_path):
    def bars():
        return [notice.against for notice in load_runs(tmp_path / "sent", fields=FIELDS).notices]

    traces = save(otlp_lines(SPANS), "sent/a.jsonl")
    write_table(load_runs(traces, fields=FIELDS).runs, tmp_path / "sent/runs.csv")
    assert bars() == [None]
    table = save(TABLE, "sent/runs.csv")
    assert bars() == [None, "complete"]
    assert not load_runs([tmp_path / "sent", table], fields=FIELDS).notices


@both
def test_one_table_may_be_an_archive_of_one_file(pack, save):
    assert read_table(save(pack({"t.csv": TABLE, "__MACOSX/._t.csv": b"\0"}))).columns == ["arm", "score"]
    with pytest.raises(InputError, match="holds 2 files, but one is needed"):
        read_table(save(pack({"t.csv": TABLE, "u.csv": TABLE})))


@both
def test_errors_and_warnings_name_the_archive_and_the_member(pack, save):
    whole = otlp_lines(SPANS[:3])
    with pytest.raises(InputError, match=r"sent\.pack/out/a\.jsonl, line 2: this is not valid JSON"):
        load_runs(save(pack({"out/a.jsonl": whole + b"{oops\n" + whole}), "sent.pack"))
    torn = load_runs(save(pack({"out/a.jsonl": otlp_lines(SPANS[:4], 4) + whole[:99]}), "sent.pack"))
    assert "sent.pack/out/a.jsonl, line 2 is cut short" in torn.notices[0].message


@both
def test_a_caller_can_look_at_the_folder_first(pack, save, scratch):
    path = save(pack({"study/manifest.json": b"{}", "study/traces/a": b"", "._study": b"\0"}), "sent.pack")
    with archives_as_folders([path, "other"], []) as [folder, other]:
        assert ((folder / "manifest.json").read_text(), other) == ("{}", "other")
    with (
        pytest.raises(InputError, match=r"^\S*sent\.pack/study: no runs"),
        archives_as_folders([path], []) as given,
    ):
        load_runs(given)
    assert not list(scratch.iterdir())


@both
def test_a_member_cannot_name_a_place_outside(pack, save, tmp_path, scratch):
    names = ["../../a.csv", f"{tmp_path}/b.csv", "win\\c.csv"]
    path = save(pack(dict.fromkeys(names, TABLE)))
    assert len(find_sources([path])) == 3
    assert list(tmp_path.iterdir()) == [path]
    assert list(scratch.parent.iterdir()) == [scratch]


def test_a_link_is_left_out_with_a_warning(save, tmp_path):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        (tmp_path / "link.csv").symlink_to(save(TABLE, "elsewhere.csv"))
        archive.add(tmp_path / "link.csv", "link.csv")
        archive.add(tmp_path / "elsewhere.csv", "runs.csv")
    loaded = load_runs(save(content.getvalue()))
    assert len(loaded.runs) == 2
    assert "input/link.csv is a link" in loaded.notices[0].message


TWO = {"a.csv": TABLE, "b.csv": TABLE}
LOCKED = bytearray(zipped({"a.csv": TABLE}))
LOCKED[LOCKED.index(b"PK\1\2") + 8] |= 1
REFUSED = {
    "zip cut": (zipped(TWO)[:-30], "input: the archive is damaged"),
    "zip changed": (zipped(TWO, zipfile.ZIP_STORED).replace(b"b,2", b"b,3"), r"input/a\.csv: .*damaged"),
    "tar cut in a file": (tarred(TWO)[:1540], r"input/b\.csv: .*cut short"),
    "tar cut between files": (tarred(TWO)[:1024], "input: .*cut short"),
    "tar header changed": (tarred(TWO).replace(b"b.csv", b"c.csv"), "input: .*damaged"),
    "tar.gz cut": (gzip.compress(tarred(TWO))[:-4], "input: .*cut short"),
    "password": (bytes(LOCKED), r"input/a\.csv: it has a password"),
    "empty": (zipped({}), "no files are there"),
    "nested": (zipped({"inner.zip": zipped(TWO)}), r"input/inner\.zip: it is an archive inside an archive"),
    "clash": (zipped({"a.csv": TABLE, "../a.csv": TABLE}), "clashes with another"),
    "long name": (tarred({"a" * 300: TABLE}), "name is too long"),
    "deep": (tarred({"a/" * 200 + "b": TABLE}), "name is too long"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_an_archive_that_cannot_be_read_whole_is_refused(content, message, save):
    with pytest.raises(InputError, match=message):
        load_runs(save(content))


@pytest.mark.parametrize(
    "pack", [lambda files: zipped(files, zipfile.ZIP_BZIP2), lambda files: zstandard.compress(tarred(files))]
)
def test_the_limits_hold_for_all_members_together(pack, save, monkeypatch, scratch):
    path = save(pack({f"{number}.csv": b"\n" * (limits.MB // 2) for number in range(8)}))
    with monkeypatch.context() as patch:
        patch.setattr(limits, "FREE_EXPANSION_BYTES", limits.MB)
        with pytest.raises(InputError, match="decompresses past the limit"):
            load_runs(path)
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 7)
    with pytest.raises(InputError, match="more members than the limit of 7"):
        load_runs(path)
    assert not list(scratch.iterdir())
