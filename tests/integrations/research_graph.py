"""A LangGraph research agent that knows nothing of swaycheck."""

import httpx
import requests
from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


def build(url):
    # Both return prose, so that what they did can be known only from their HTTP calls.
    @tool
    def web_lookup(query: str):
        """Search the web."""
        hits = requests.post(f"{url}/search", json={"query": query, "api_key": "FAKE"}).json()["results"]
        return "Try " + " or ".join(hit["url"] for hit in hits)

    @tool
    def open_page(url: str):
        """Read a page."""
        return httpx.get(url, verify=False).text

    model = ChatOpenAI(model="m", base_url=f"{url}/v1", api_key="FAKE")
    return create_agent(model, [web_lookup, open_page], system_prompt="You are an analyst.")
