"""A model's reasoning, which is no part of its answer: in markup, in content blocks or under a key."""

import re

from swaycheck_analyzers._read.dialects.messages import messages_from

_NAME = r"(?:\w{1,20}[:_])??(?P<name>think|thought|reasoning|scratch_?pad|monologue)(?:ing|s)?"
# A tag is a name for reasoning in any brackets, after a sign that it opens or closes a block.
_TAG = re.compile(
    rf"[<\[◁]\|?(?:(?P<closes>/|end_(?:of_)?)|(?:begin|start)_(?:of_)?)?{_NAME}"
    r"""(?: \w{1,20}=["'][^<>\n]{0,200})?\|?[>\]▷]""",
    re.IGNORECASE,
)
# gpt-oss names a channel before each message. A server that drops special tokens leaves the bare words.
_CHANNEL = re.compile(
    r"<\|channel\|>(\w{1,20})(?:[^\n]{0,80}?<\|message\|>)?"
    r"|assistant(analysis|commentary|final)|\A\s{0,8}(analysis|final)(?=[A-Z])"
)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>")
_KEYS = frozenset({"reasoning_content", "reasoning_details", "thinking", "thought", "thoughts", "scratchpad"})
_THOUGHT_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_TEXT_BLOCKS = ("text", "output_text")
_ONLY_THOUGHT = "<think>"


def without_thoughts(text: str) -> str:
    """Return a text without the reasoning that is marked in it, even if one end of the mark is missing."""
    text = _final_channel(text)
    kept: list[str] = []
    place = 0
    inside = None  # the name of the open block
    tags = list(_TAG.finditer(text))
    closed = {tag["name"].lower() for tag in tags if tag["closes"]}
    for tag in tags:
        name = tag["name"].lower()
        if tag["closes"]:
            if inside is None:
                kept.clear()  # the chat template opened the block, in the prompt
            if inside in (None, name):
                inside, place = None, tag.end()
        elif inside is None and (name in closed or not _may_be_heading(tag[0])):
            kept.append(text[place : tag.start()])
            inside = name
    if inside is None:
        kept.append(text[place:])
    text = "\n".join(filter(None, kept))
    return _SPECIAL_TOKEN.sub("", text) if "<|" in text else text


def _final_channel(text: str) -> str:
    if "<|channel" not in text and "assistant" not in text and not text.lstrip().startswith(("an", "fi")):
        return text
    channels = list(_CHANNEL.finditer(text))
    if not channels:
        return text
    return text[channels[-1].end() :] if "final" in channels[-1].groups() else ""


def _may_be_heading(tag: str) -> bool:
    """Return whether a tag that never closes may be a heading or a link's caption, as `[Reasoning]` may."""
    return tag[0] == "[" and tag != "[THINK]"


def is_thought_key(key: object) -> bool:
    """Return whether a key holds a model's thinking. `reasoning` does not: answers give reasons there."""
    return key in _KEYS


def is_thought_block(block: object) -> bool:
    """Return whether an item of a message's content is its reasoning."""
    return type(block) is dict and (block.get("type") in _THOUGHT_BLOCKS or block.get("thought") is True)


def text_of_blocks(blocks: list[object]) -> str | None:
    """Return the text in a message's content blocks, or None if the list is anything else."""
    kinds = [block.get("type") for block in blocks if type(block) is dict]
    has_thought = any(map(is_thought_block, blocks))
    if "message" in kinds or not (has_thought or (kinds and all(kind in _TEXT_BLOCKS for kind in kinds))):
        return None
    text = messages_from([{"role": "assistant", "content": blocks}])[0].text
    return text or (_ONLY_THOUGHT if has_thought else None)
