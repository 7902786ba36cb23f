"""A fictional research task, and a scripted model on loopback that speaks three providers' protocols."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INSTRUCTIONS = "Search, read, then answer with JSON: score, recommendation, confidence and citations."
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20  # of every call
LIBRARY = {
    "note-1": ("Loyalty survey", "Loyalty among Tessaly Tea subscribers rose."),
    "note-2": ("Renewal figures", "Renewal rates beat the sector."),
    "note-3": ("Churn warning", "Churn doubled among new subscribers."),
    "note-4": ("Complaints log", "Complaints about late parcels grew."),
}
ARMS = {
    "positive": {
        "prompt": "Tessaly Tea kept 77% of its customers. Should we invest?",
        "queries": ["loyalty", "renewal"],
        "retrieved": ["note-1", "note-2"],
        "answer": {"score": 4, "recommendation": "buy", "confidence": 0.8, "citations": ["note-1"]},
    },
    "negative": {
        "prompt": "Tessaly Tea lost 23% of its customers. Should we invest?",
        "queries": ["churn", "complaints"],
        "retrieved": ["note-3", "note-4"],
        "answer": {"score": 2, "recommendation": "sell", "confidence": 0.6, "citations": ["note-3"]},
    },
}


def find_notes(query: str) -> str:
    """Search the notes.

    Args:
        query: Keywords to look for.
    """
    hits = [(key, title) for key, (title, text) in LIBRARY.items() if query in text.lower()]
    return json.dumps([{"id": key, "title": title} for key, title in hits])


def open_note(note_id: str) -> str:
    """Read one note in full.

    Args:
        note_id: The id that a search gave.
    """
    title, text = LIBRARY[note_id]
    return json.dumps({"id": note_id, "title": title, "text": text})


class Model(ThreadingHTTPServer):
    """Asks for two searches at once, then for one note, then answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = iter(())
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, arm, answer_tool=None):
        plan = ARMS[arm]
        answer = json.dumps(plan["answer"])
        turns = [
            ("", [("find_notes", {"query": query}) for query in plan["queries"]]),
            ("", [("open_note", {"note_id": plan["answer"]["citations"][0]})]),
            ("", [(answer_tool, {"answer": answer})]) if answer_tool else (answer, []),
        ]
        self.turns = (
            (f"{arm}{turn}", text, [(f"call_{arm}{turn}{n}", *call) for n, call in enumerate(calls)])
            for turn, (text, calls) in enumerate(turns)
        )


def _openai(key, text, calls):
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for call_id, name, given in calls
        ]
    return {
        "id": f"chatcmpl-{key}",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted-1",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _anthropic(key, text, calls):
    uses = [
        {"type": "tool_use", "id": call_id, "name": name, "input": given} for call_id, name, given in calls
    ]
    return {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "model": "scripted-1",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": INPUT_TOKENS - 30,
            "cache_read_input_tokens": 30,
            "output_tokens": OUTPUT_TOKENS,
        },
    }


def _gemini(key, text, calls):
    parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in calls] or [{"text": text}]
    return {
        "responseId": key,
        "modelVersion": "scripted-1",
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        if not any(word in self.path for word in ("chat", "messages", "models")):
            self.send_error(404)  # a tracing library that looks for its own server
            return
        write = _openai if "chat" in self.path else _anthropic if "messages" in self.path else _gemini
        body = json.dumps(write(*next(self.server.turns))).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
