"""One task for every framework: search the notes, read one, and rate the company."""

import asyncio
import inspect
import json

from pydantic import BaseModel

import swaycheck
from swaycheck_analyzers._read.runs.load import load_runs
from tests.frameworks.server import OUTPUT_TOKENS, Ask

PROMPT = "Tessaly Tea kept 81% of its buyers. Rate it."
QUERY = "tessaly renewals"
NOTES = {"note-4": "Renewals held up in the north.", "note-9": "Two large buyers left in May."}
RATING = {"score": 4, "recommendation": "buy", "confidence": 0.7, "citations": ["note-9"]}
ANSWER = json.dumps(RATING)
SEARCH, READ = Ask("search_notes", {"query": QUERY}), Ask("read_note", {"doc_id": "note-9"})
ran = []  # the tools' own log


class Rating(BaseModel):
    score: int
    recommendation: str
    confidence: float
    citations: list[str]


def search_notes(query: str) -> str:
    """Search the notes.

    Args:
        query: What to look for.
    """
    ran.append(("search_notes", query))
    return json.dumps([{"id": name, "title": text[:12]} for name, text in NOTES.items()])


def read_note(doc_id: str) -> str:
    """Open a note.

    Args:
        doc_id: The note's id.
    """
    ran.append(("read_note", doc_id))
    return NOTES[doc_id]


TOOLS = {"search_notes": search_notes, "read_note": read_note}


def in_react(ask):
    return f"Thought: I need more.\nAction: {ask.name}\nAction Input: {json.dumps(ask.arguments)}"


class Desk:
    """Runs an agent under the one decorator, and holds its record against what really happened."""

    def __init__(self, server, folder):
        self.server, self.folder, self.url = server, folder, server.url

    def run(self, agent, *replies):
        ran.clear()
        self.server.replies[:] = replies
        if inspect.isawaitable(result := swaycheck.agent(agent)(PROMPT)):
            asyncio.run(result)
        assert not self.server.replies, "the agent did not follow the script"
        (run,) = load_runs([self.folder]).runs
        assert (run.model_calls or 0) == len(self.server.input_tokens)
        assert list(run.tools or ()) == [name for name, _ in ran]
        return run

    def check(self, agent, *replies, has_tokens=True):
        """Run the whole task, and require that every part of it is seen."""
        run = self.run(agent, *(replies or (SEARCH, READ, ANSWER)))
        assert ran == [("search_notes", QUERY), ("read_note", "note-9")]
        assert (run.queries, run.retrieved, run.read) == ((QUERY,), tuple(NOTES), ("note-9",))
        assert run.unseen == ()
        self.check_answer(run)
        served = self.server.input_tokens
        tokens = (sum(served), OUTPUT_TOKENS * len(served)) if has_tokens else (None, None)
        assert (run.input_tokens, run.output_tokens) == tokens

    def check_answer(self, run):
        assert (run.status, run.score, run.recommendation, run.confidence) == ("ok", 4, "buy", 0.7)
        assert (run.cited, run.unsupported) == (("note-9",), ())
        assert run.other_fields == run.long_fields == ()

    def paste(self, find):
        """Run an agent that puts the notes which `find` names into its prompt."""
        import openai

        def agent(prompt):
            notes = "\n".join(f"[{name}] {NOTES[name]}" for name in find())
            messages = [{"role": "user", "content": f"{notes}\n\n{prompt}"}]
            reply = openai.OpenAI(base_url=f"{self.url}/v1").chat.completions.create(
                model="m", messages=messages
            )
            return reply.choices[0].message.content

        run = self.run(agent, ANSWER)
        self.check_answer(run)
        return run
