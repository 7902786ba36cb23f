"""A simulated model, search engine and web site that keep their own logs, by company."""

import json
import re
import threading
import zlib
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.servers.loopback import Reply, json_reply, serving

COMPANIES = ("Acme", "Borealis")
TOPICS = ("customer retention", "churn by région", "pricing & margins")


@dataclass
class Log:
    queries: list = field(default_factory=list)
    retrieved: set = field(default_factory=set)
    read: set = field(default_factory=set)
    cited: list = field(default_factory=list)
    chat_usage: list = field(default_factory=list)
    embedding_usage: list = field(default_factory=list)


class Web:
    def __init__(self):
        self.logs = defaultdict(Log)
        self.strays = []
        self.model_url = self.search_url = self.site_url = self.trap_url = None
        self._lock = threading.Lock()

    def _log(self, text):
        (company,) = (name for name in COMPANIES if name.lower() in text.lower())
        with self._lock:
            return company, self.logs[company]

    def search(self, request):
        """SearXNG's API. Seven results, of which the agent opens five."""
        (query,) = request.query["q"]
        company, log = self._log(query)
        first = zlib.crc32(query.encode()) % 20
        urls = [f"{self.site_url}/{company.lower()}/article-{n}" for n in range(first, first + 7)]
        log.queries.append(query)
        log.retrieved.update(urls)
        results = [{"url": url, "title": f"About {company}", "content": "A short extract."} for url in urls]
        return json_reply({"query": query, "results": results})

    def site(self, request):
        company, log = self._log(request.path)
        log.read.add(self.site_url + request.path)
        text = f"<p>{company} reported its renewals for the year, in {request.path}.</p>" * 150
        page = f"<html><head><title>{company}</title></head><body>{text}</body></html>"
        return Reply(page.encode(), content_type="text/html; charset=utf-8")

    def model(self, request):
        asked = json.loads(request.body)
        company, log = self._log(request.body.decode())
        if request.path.endswith("/embeddings"):
            texts = asked["input"] if isinstance(asked["input"], list) else [asked["input"]]
            tokens = len(request.body) // 4
            log.embedding_usage.append(tokens)
            data = [{"object": "embedding", "index": n, "embedding": [1.0, 0.5]} for n in range(len(texts))]
            usage = {"prompt_tokens": tokens, "total_tokens": tokens}
            return json_reply({"object": "list", "model": asked["model"], "data": data, "usage": usage})
        text = self._answer(" ".join(message["content"] for message in asked["messages"]), company, log)
        usage = {"prompt_tokens": len(request.body) // 4, "completion_tokens": len(text) // 4}
        usage["total_tokens"] = sum(usage.values())
        log.chat_usage.append(usage)
        head = {"id": f"{company}-{len(log.chat_usage)}", "created": 1, "model": asked["model"]}
        return completion(head, text, usage, asked)

    def _answer(self, prompt, company, log):
        if "agent_role_prompt" in prompt:
            return json.dumps({"server": "Finance Agent", "agent_role_prompt": "You are an analyst."})
        if "search queries to research" in prompt:
            return json.dumps([f"{company} {topic}" for topic in TOPICS])
        log.cited = sorted(set(re.findall(rf"{re.escape(self.site_url)}/\w+/article-\d+", prompt)))[:2]
        claims = " ".join(f"Renewals held up ([{company}, 2026]({url}))." for url in log.cited)
        references = "\n".join(f"- {company}. (2026). {url}" for url in log.cited)
        return f"# {company}\n\n{claims}\n\nRating: 4/5\n\n## References\n\n{references}\n"

    def trap(self, request):
        self.strays.append(request.headers.get("host"))
        return Reply(status=403)


def completion(head, text, usage, asked):
    if not asked.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return json_reply({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    deltas = [{"role": "assistant", "content": text[n : n + 16]} for n in range(0, len(text), 16)]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if (asked.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return Reply(body.encode(), content_type="text/event-stream")


@contextmanager
def simulated_web():
    web = Web()
    with (
        serving(web.model) as web.model_url,
        serving(web.search) as web.search_url,
        serving(web.site) as web.site_url,
        serving(web.trap) as web.trap_url,
    ):
        yield web
