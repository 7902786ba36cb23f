import gzip
import json

import pytest
import zstandard

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.readers.samples import agent_runs, make_span, otlp, otlp_lines, prefixed, protobuf

TRACES = otlp_lines(agent_runs(1))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("start", [TRACES + b'{"resourceSpans": "', b"arm,score\n"], ids=["traces", "table"])
def test_a_line_past_the_limit_is_refused(start, pack, save, monkeypatch, small_pieces):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit of 1 MB for one line"):
        load_runs(save(pack(start + b"x" * 3 * limits.MB)))


def test_a_message_that_claims_too_much_is_refused_before_it_is_read(save):
    with pytest.raises(InputError, match=r"message 2: .*limit of 256 MB"):
        load_runs(save(prefixed([protobuf(agent_runs(1))]) + b"\xff\xff\xff\xff\n"))


@pytest.mark.parametrize("start", [TRACES, b"arm,score\n"], ids=["traces", "table"])
def test_a_file_that_expands_without_end_is_refused(start, save, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", limits.MB)
    bomb = zstandard.compress(start) + zstandard.compress(b"\n" * limits.MB) * 100_000
    with pytest.raises(InputError, match="decompresses past the limit"):
        load_runs(save(bomb))


def test_a_table_too_large_to_hold_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit of 1 MB for a file that is read whole"):
        load_runs(save("arm,score\n" + "a,1\n" * limits.MB))


def test_a_table_with_too_many_columns_is_refused(save):
    with pytest.raises(InputError, match="more columns than the limit"):
        load_runs(save(",".join(f"c{number}" for number in range(17_000))))


@pytest.mark.parametrize("depth", [101, 100_000])
@pytest.mark.parametrize("template", ['{"score": 1, "more": %s}', "score,cited\n1,%s"])
def test_a_table_nested_too_deeply_is_refused(depth, template, save):
    with pytest.raises(InputError, match="limit of 100 levels"):
        load_runs(save(template % ("[" * depth + "]" * depth)))


def nested_attribute(depth):
    value = '{"arrayValue":{"values":[' * depth + '{"intValue":"7"}' + "]}}" * depth
    return json.dumps(otlp([make_span(1, 2, attributes={"a": "b"})])).replace('{"stringValue": "b"}', value)


def test_an_attribute_is_read_up_to_the_nesting_limit_and_no_further(save):
    [span] = iter_spans([save(nested_attribute(100))], [])
    assert str(span.attributes["a"]) == "[" * 100 + "7" + "]" * 100
    for depth in (101, 100_000):
        with pytest.raises(InputError, match=r"line 1: .*limit of 100 levels"):
            load_runs(save(nested_attribute(depth)))
