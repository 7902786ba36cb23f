"""A streaming service, each of whose steps names the request that it belongs to."""

import asyncio
import json
import os
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

import swaycheck

app = FastAPI()
everyone_is_in = asyncio.Event()


@swaycheck.retriever
async def search(query):
    await asyncio.sleep(0)
    return [{"id": f"doc-{query.split()[-1]}", "text": "Churn is rising."}]


@swaycheck.reader
def read(document_id):
    return f"The text of {document_id}."


@swaycheck.model
async def model(prompt):
    await asyncio.sleep(0)
    return f"Score: {2 if 'lost' in prompt else 4}/5"


async def watch():
    while not Path("go").exists():
        await asyncio.sleep(0.1)
    everyone_is_in.set()


@app.get("/ask/{number}")
async def route(number: int, question: str):
    if not hasattr(app.state, "watcher"):
        app.state.watcher = asyncio.create_task(watch())
    with swaycheck.labels(number=number, worker=os.getpid()):
        return await swaycheck.agent(partial(ask, number))(question)


async def ask(number, question):
    async def events():
        swaycheck.label(arm="negative" if "lost" in question else "positive", pair="retention")
        (hit,) = await search(f"churn {number}")
        yield "event: status\ndata: reading\n\n"
        await everyone_is_in.wait()
        await asyncio.to_thread(read, hit["id"])
        for piece in (await model(question), " [doc-", str(number), "]"):
            yield f"data: {json.dumps({'token': piece})}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
