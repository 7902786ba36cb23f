import asyncio

import pytest
from qdrant_client import AsyncQdrantClient, QdrantClient, models

from tests.frameworks.desk import NOTES

CONFIG = models.VectorParams(size=2, distance="Dot")
POINTS = [
    models.PointStruct(id=place, vector=[1.0 - place, place], payload={"note": name})
    for place, name in enumerate(NOTES)
]


@pytest.mark.parametrize(
    "search",
    [
        lambda client: client.query_points("notes", [0.1, 1.0]).points,
        lambda client: (
            client.query_batch_points("notes", [models.QueryRequest(query=[0.1, 1.0], with_payload=True)])[
                0
            ].points
        ),
        lambda client: [
            group.hits[0] for group in client.query_points_groups("notes", "note", [0.1, 1.0]).groups
        ],
    ],
    ids=["points", "batch", "groups"],
)
def test_by_vector(desk, search):
    client = QdrantClient(":memory:")
    client.create_collection("notes", CONFIG)
    client.upsert("notes", POINTS)
    run = desk.paste(lambda: [point.payload["note"] for point in search(client)])
    assert (run.queries, run.retrieved, run.unseen) == (None, ("1", "0"), ("keywords.retrieval",))


def test_async(desk):
    async def find():
        client = AsyncQdrantClient(":memory:")
        await client.create_collection("notes", CONFIG)
        await client.upsert("notes", POINTS)
        found = await client.query_points("notes", query=[0.1, 1.0], limit=1)
        return [point.payload["note"] for point in found.points]

    assert desk.paste(lambda: asyncio.run(find())).retrieved == ("1",)
