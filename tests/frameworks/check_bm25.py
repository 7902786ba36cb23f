from rank_bm25 import BM25Plus

from tests.frameworks.desk import NOTES


def test_hits_are_unknown_and_their_text_is_context(desk):
    index = BM25Plus([text.split() for text in NOTES.values()])
    run = desk.paste(lambda: index.get_top_n(["buyers"], list(NOTES), 1))
    assert (run.queries, run.retrieved) == (None, None)
    assert NOTES["note-9"] in run.context
