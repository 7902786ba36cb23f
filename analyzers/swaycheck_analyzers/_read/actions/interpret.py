"""What each of a run's calls searched for, retrieved and read."""

from typing import Any

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._read.actions.documents import (
    Document,
    document_of,
    documents_in,
    holds_prose,
    is_url,
    page_in,
)
from swaycheck_analyzers._read.actions.gather import Action, gather
from swaycheck_analyzers._read.actions.only_asked import is_only_asked
from swaycheck_analyzers._read.actions.roles import Overrides, queries_in, role_of, targets_in
from swaycheck_analyzers._read.dialects.values import payload
from swaycheck_analyzers._read.steps import Step

_NO_OVERRIDES = Overrides({})


def actions_of(steps: list[Step], overrides: Overrides = _NO_OVERRIDES) -> list[Action]:
    """Return a run's tool calls and searches, each once and with its role and evidence."""
    actions = gather(steps)
    seen: dict[str, Document] = {}
    searched: dict[str | None, list[str] | None] = {}  # by span id
    for action in actions:
        if is_only_asked(action, steps[0]):
            action.only_asked = True
            continue
        _give_role(action, overrides, seen)
        if action.role == "search":
            action.queries = queries_in(action.arguments)
            action.documents = [] if action.failed else documents_in(action.result)
            if step := action.step:
                searched[step.span_id] = action.queries
                if action.queries and searched.get(step.parent_id) == action.queries:
                    action.queries = []  # a tool that hands its query on made one search
        elif action.role == "read":
            action.opened = _opened(action.arguments, action.result, seen) if action.ran else []
            if action.failed or (action.inner and all(step.failed for step in action.inner)):
                action.opened = []
        if action.inner and (action.role or action.ground != "field"):
            _add_inner(action, seen)
        if action.step and action.step.kind == "retrieval" and _reranks(action, actions, seen):
            action.queries, action.documents = [], []
        for document in action.documents or ():
            seen[document.id] = document
            if document.url:
                seen.setdefault(document.url, document)
    return actions


def _reranks(action: Action, actions: list[Action], seen: dict[str, Document]) -> bool:
    """Return whether a retriever only sorts what an earlier search found, under the same query."""
    if action.turn or action.name or not action.queries or not seen:
        return False
    if any(document.id not in seen and document.url not in seen for document in action.documents or ()):
        return False
    return any(other.name and other.queries == action.queries for other in actions)


def _give_role(action: Action, overrides: Overrides, seen: dict[str, Document]) -> None:
    step = action.step
    if action.name in overrides.named:
        action.role, action.ground = overrides.named[action.name], "field"
    elif step and (step.role or step.over_http):
        action.role = "search" if step.role == "search" else "read" if step.role == "read" else None
        action.ground = "declared"
    else:
        action.role, action.ground = role_of(action.name, action.arguments, action.result)
        if action.ground == "results" and seen and _opens_a_hit(action, seen):
            action.role = "read"
        if action.role in overrides.closed:
            action.role, action.ground = None, "field"


def _opens_a_hit(action: Action, seen: dict[str, Document]) -> bool:
    """Return whether a tool whose name tells nothing was given a search result's id, and gave prose."""
    targets = targets_in(action.arguments)
    return bool(targets) and targets[0] in seen and holds_prose(payload(action.result))


def _opened(arguments: Any, result: Any, seen: dict[str, Document]) -> list[Document] | None:
    page = page_in(result)
    if page is None:
        return []
    targets = targets_in(arguments)
    if len(targets) > 1:
        return [seen.get(target) or _named(target) for target in map(canonical_url, targets)]
    if not targets:
        return [document_of({"text": page.text})] if page.text and not page.id else documents_in(result)
    target = targets[0]
    if page.id == target and page.title and page.basis == "id":
        return [page]
    # The id that the run's search gave wins, so that a page is one document in every channel.
    target = canonical_url(target)
    known = seen.get(target) or seen.get(page.id) or seen.get(page.url or "")
    named = known or (page if page.basis == "id" else _named(target))
    title, url, published = (
        page.title or named.title,
        named.url or page.url,
        page.published or named.published,
    )
    return [Document(named.id, title, url, page.text, named.basis, published, page.stance or named.stance)]


def _named(target: str) -> Document:
    return Document(target, None, target, None, "url") if is_url(target) else Document(target)


def _add_inner(action: Action, seen: dict[str, Document]) -> None:
    """Fill in from nested steps only what a call lacks, since its own result is what the model saw."""
    searches = [step for step in action.inner if step.role == "search"]
    if searches and action.role != "read":
        if action.role is None or action.ground == "results":
            action.role, action.ground = "search", "declared"
        nested = {step.span_id for step in searches}
        outermost = [step for step in searches if step.parent_id not in nested]
        action.queries = (
            action.queries or [q for step in outermost for q in queries_in(step.arguments) or ()] or None
        )
        if action.documents is None or any(document.basis == "content" for document in action.documents):
            action.documents = _listed(outermost) or _listed(searches) or action.documents
    if action.opened is not None:
        return
    pages = [step for step in action.inner if step.role == "read" and not step.failed]
    opened = [page for step in pages for page in _opened(step.arguments, step.result, seen) or ()]
    if opened and action.role == "search":  # any other address was the search engine's own
        hits = {document.url: document for document in action.documents or ()}
        opened = [hits.get(page.url, page) for page in opened if searches or page.url in hits]
    action.opened = opened or None


def _listed(searches: list[Step]) -> list[Document]:
    return [document for step in searches for document in documents_in(step.result) or ()]
