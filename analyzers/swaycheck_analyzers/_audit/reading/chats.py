"""A journal from logs that keep a debate as messages: a group chat, or a list of turns in each record."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Statement
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer, by_key, is_prose, positions_of
from swaycheck_analyzers._audit.reading.citations import SourceReader, as_claims
from swaycheck_analyzers._audit.reading.rows import REQUIRED, read_outcomes, with_found_columns
from swaycheck_analyzers._audit.reading.speakers import is_judge_name
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._read.answers.read import unwrapped
from swaycheck_analyzers._read.tables.cells import as_text, common_spellings, name_key
from swaycheck_analyzers._read.tables.table import Table

Message = dict[str, Any]  # under the keys of `by_key`
_SPEAKER_KEYS = ("agent", "agentname", "speaker", "name", "persona", "sender", "source", "role")
_WORDS_KEYS = ("content", "message", "text", "response")
_NO_SPEAKERS = frozenset({"system", "developer", "user", "human", "tool", "function"})
_TASK_SETTER = re.compile(r"admin|(?:user|human)proxy\w*")  # as `name_key` spells them


def read_chats(
    table: Table, fields: Mapping[str, str], journal: Journal, declared: DeclaredAnswer | None
) -> bool:
    """Add the debates in a table of messages, or of records that hold some. Return False for any other."""
    columns = with_found_columns(table, fields) if table.find("answer") else fields
    if all(table.find(columns.get(name, name)) for name in REQUIRED[1:3]) and (
        "event" in fields or table.find("event")
    ):
        return False
    keys = {name: name_key(fields.get(name, name)) for name in ("agent", "answer")}
    is_chat = not table.find("answer") and ("answer" not in fields or keys["answer"] in _WORDS_KEYS)
    is_chat = is_chat and bool(table.find(keys["agent"], *_SPEAKER_KEYS) and table.find(*_WORDS_KEYS))
    records = [[by_key(row)] if is_chat else _messages_in(row, keys) for row in table.rows]
    turns = [[turn for one in record if (turn := _turn(one, keys))] for record in records]
    if len({speaker for record in turns for speaker, _, _ in record}) < 2:
        return False
    # A record with a round is a part of its debate, as a message is.
    is_one = is_chat or len(table) == 1 or table.find(fields.get("round", "round")) is not None
    name = journal.new_event(Path(table.name).stem)
    named, outcomes = table.labels(table.locate("event", fields)), read_outcomes(table, fields)
    debates: dict[str, list[Statement]] = {}
    sources = SourceReader()
    answers = iter(positions_of([words for record in turns for _, words, _ in record], declared))
    speakers = common_spellings(speaker for record in turns for speaker, _, _ in record)
    for row, record in enumerate(turns):
        event = named[row] or (name if is_one else f"{name} {row + 1}")
        debates.setdefault(event, []).extend(
            Statement(
                event=event,
                agent=speakers[speaker] or speaker,
                round=0,
                answer=next(answers),
                outcome=outcomes[row],
                sources=sources.read(message["sources"]) if message.get("sources") else None,
                claims=as_claims(message.get("claims") or []),
                text=words if is_prose(words) else None,
                written=words,
            )
            for speaker, words, message in record
        )
    is_shared = is_chat and not table.find(fields.get("round", "round"))
    setters = set()
    for statements in debates.values():
        if setter := _task_setter(statements):
            setters.add(setter)
        turns_taken = [one for one in statements if one.agent != setter]
        journal.statements.extend(_in_rounds(turns_taken, is_shared=is_shared))
    if setters:
        journal.assumptions.append(f"{some(sorted(setters))} only set the task, and is no debater.")
    journal.assumptions.append(
        f"{table.name}: a speaker's first turn is round 0, its second round 1, and so on."
    )
    if not is_shared:
        message = f"{table.name} does not show whether a speaker had read a peer before its first turn."
        journal.notices.append(Notice("contact_unobserved", message))
    journal.notices += [*table.notices, *sources.notices(table.name)]
    return True


def _messages_in(record: dict[str, Any], keys: Mapping[str, str]) -> list[Message]:
    """Return the first part of a record that is its turns, or each speaker's own chat under its name."""
    for part in record.values():
        items = list(part.values()) if isinstance(part, dict) else part if isinstance(part, list) else []
        if isinstance(part, dict) and all(isinstance(chat, list) for chat in items):
            replies = [
                (count, {"agent": speaker, "content": reply.get("content")})
                for speaker, chat in part.items()
                for count, reply in enumerate(filter(_is_reply, chat))
            ]
            items = [reply for _, reply in sorted(replies, key=lambda one: one[0])]
        messages = [by_key(item) for item in items if isinstance(item, dict)]
        if any(_turn(message, keys) for message in messages):
            return messages
    return []


def _is_reply(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") == "assistant"


def _turn(message: Message, keys: Mapping[str, str]) -> tuple[str, Any, Message] | None:
    """Return who spoke and what it said, or None for a task, a tool's call or result, or no message."""
    who = [key for key in (keys["agent"], *_SPEAKER_KEYS) if key in message]
    what = [key for key in (keys["answer"], *_WORDS_KEYS) if key in message]
    if not what and len(message) == 2 and who[:1] != ["name"]:
        what = [key for key in message if key not in who]
    if not who or not what or message.get("role") in ("tool", "function"):
        return None
    speaker = next(filter(None, (as_text(message[key]) for key in who)), "unnamed")
    is_call = message.get("toolcalls") or str(message.get("type")).startswith("ToolCall")
    if is_call or speaker.lower() in _NO_SPEAKERS:
        return None
    words = message[what[0]]
    return speaker, unwrapped(words) if isinstance(words, list) else words, message


def _task_setter(statements: list[Statement]) -> str | None:
    """Return the opener if it stands for the user, or asks a question and then leaves it to the others."""
    if len({one.agent for one in statements}) < 3:
        return None
    opener = statements[0]
    own = [one for one in statements if one.agent == opener.agent]
    only_asks = len(own) == 1 and re.search("[?？]", str(opener.written))
    # A sentence stands as its own answer until the whole journal's labels are known.
    votes = any(one.answer is not None and not is_prose(one.answer) for one in own)
    return (
        opener.agent if not votes and (only_asks or _TASK_SETTER.fullmatch(name_key(opener.agent))) else None
    )


def _in_rounds(statements: list[Statement], *, is_shared: bool) -> Iterator[Statement]:
    """Yield each turn in its round. A judge speaks in the round under way, or in a last one of its own."""
    spoken: Counter[str] = Counter()
    latest = 0
    for one in statements:
        is_last = one is statements[-1]
        judges = is_judge_name(one.agent) or (is_last and latest > 0 and one.agent not in spoken)
        number = spoken[one.agent]
        if judges and not all(is_judge_name(other.agent) for other in statements):
            number = latest + is_last
        peers = tuple(name for name in spoken if name != one.agent and not is_judge_name(name))
        yield replace(one, round=number, read=peers if is_shared else None)
        spoken[one.agent] += 1
        latest = max(latest, number)
