import faiss
import numpy as np

from tests.frameworks.desk import NOTES


def test_hits_are_unknown_and_their_text_is_context(desk):
    index = faiss.IndexFlatIP(2)
    index.add(np.eye(2, dtype="float32"))
    run = desk.paste(lambda: [list(NOTES)[place] for place in index.search(np.float32([[0, 1]]), 1)[1][0]])
    assert (run.queries, run.retrieved) == (None, None)
    assert NOTES["note-9"] in run.context
