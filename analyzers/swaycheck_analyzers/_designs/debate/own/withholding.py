"""The hook of the `no_contact` arm. It runs in workers, and `contact.py` checks its work from the traces."""

import json
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from swaycheck._contract.hooks import Hook, ModelRequest
from swaycheck_analyzers._designs.debate.own.attribution import Utterance, Utterances, stretches
from swaycheck_analyzers._designs.debate.own.spelling import spelt

WITHHELD = "[withheld]"  # some APIs refuse an empty message
_LOCK = threading.Lock()  # debaters may speak side by side


class Withholding(Hook):
    """Takes its peers' words out of each debater's input. It serves one run."""

    def __init__(self, debaters: Sequence[str]) -> None:
        self._said = Utterances(debaters)

    def see_reply(self, within: tuple[str, ...], written: list[Any]) -> None:
        if speaker := self._said.debater_among(within):
            with _LOCK:
                for part in written:
                    text = part if isinstance(part, str) else json.dumps(part, default=str)
                    self._said.add(Utterance(spelt(text), speaker, frozenset([speaker])))

    def edit_request(self, request: ModelRequest) -> None:
        if reader := self._said.debater_among(request.within):
            kept: Counter[object] = Counter()
            with _LOCK:
                # Its own turns first, so that they are the ones kept where a peer said the very same.
                for passage in sorted(request.passages, key=lambda one: one.role != "assistant"):
                    passage.text = self._without_peers(passage.text, reader, kept)

    def _without_peers(self, given: str, reader: str, kept: Counter[object]) -> str:
        text = spelt(given)
        owners = self._said.owners(text, self._said.echoes(text), reader, kept)
        for start, end in stretches(owners, lambda owner: owner is None):
            self._said.add(Utterance(text.part(start, end)))  # the reader may go on to quote it
        for start, end in reversed(list(stretches(owners, lambda owner: owner and owner.carries - {reader}))):
            given = given[: text.places[start][0]] + WITHHELD + given[text.places[end - 1][1] :]
        return given
