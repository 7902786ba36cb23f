import uuid

import chromadb

from tests.frameworks.desk import NOTES, QUERY

VECTORS = [[1.0, 0.0], [0.0, 1.0]]


class Embedding(chromadb.EmbeddingFunction):
    def __init__(self):
        pass

    def __call__(self, input):  # noqa: A002
        return [VECTORS[1] for _ in input]


def notes():
    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection(uuid.uuid4().hex, embedding_function=Embedding())
    collection.add(ids=list(NOTES), embeddings=VECTORS, documents=list(NOTES.values()))
    return collection


def test_by_vector(desk):
    collection = notes()
    run = desk.paste(lambda: collection.query([VECTORS[1]], n_results=1, include=[])["ids"][0])
    assert (run.queries, run.retrieved, run.unseen) == (None, ("note-9",), ("keywords.retrieval",))


def test_by_text(desk):
    collection = notes()
    run = desk.paste(lambda: collection.query(query_texts=[QUERY], n_results=2)["ids"][0])
    assert (run.queries, run.retrieved, run.unseen) == ((QUERY,), ("note-9", "note-4"), ())
