"""The keys under which a record keeps each part of a document, best first.

Readers differ in how much they may guess: every hit of a web search is a document, a tool's result probably
is, and a value in a debate's journal may be anything.
"""

_ID = ("id", "doc_id")
_URL = ("url", "link")
_TEXT = ("text", "content", "page_content")
_DATE = ("published", "published_at", "published_date")

# Keys that can mean nothing else, for values that may be no document at all.
SURE_KEYS = {
    "id": ("id", "source_id", "doc_id"),
    "url": _URL,
    "title": ("title",),
    "content": (*_TEXT, "body", "snippet"),
    "published": (*_DATE, "date"),
    "entity": ("entity", "company", "ticker"),
}

# For what a tool or a vector store returned. A store keeps a URL or a file's name under `source`.
RESULT_KEYS = {
    "id": (*_ID, "document_id", "docId", "documentId", "_id", "id_", "node_id", "file_id", "uid"),
    "url": (*_URL, "href", "uri", "source_url", "source", "sourceURL", "URL", "entry_id"),
    "title": ("title", "headline", "name", "Title", "filename", "file_name", "source"),
    "content": (*_TEXT, "snippet", "body", "raw_content", "markdown", "summary"),
    "published": (*_DATE, "publishedDate", "publishedAt", "date"),
}

# For one hit in a search engine's reply. Only a snippet is recorded, so short texts come first.
HIT_KEYS = {
    "url": (*_URL, "href", "uri", "html_url", "FirstURL"),
    "id": ("id", "_id", "doc_id", "document_id", "pageid", "paperId", "uid"),
    "title": ("title", "name", "headline"),
    "content": ("content", "snippet", "description", "body", "text", "abstract", "summary", "raw_content"),
    "score": ("score", "_score"),
    "published": (*_DATE, "publishedDate", "publishedAt", "datePublished", "date"),
}

# Keys that hold a list of documents.
LIST_KEYS = (
    *("documents", "results", "docs", "hits", "organic", "organic_results", "items", "matches", "nodes"),
    *("source_nodes", "articles", "chunks", "passages", "sources", "web", "webPages", "value", "data"),
    "news",
)
HIT_LIST_KEYS = frozenset({*LIST_KEYS, "search", "Results"})
