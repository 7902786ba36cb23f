"""Hooks of each kind that a study uses, and a way to run any function as an agent under them."""

import asyncio
import dataclasses
import inspect

import swaycheck
from swaycheck._contract.hooks import Hook, hooked


def as_agent(function, *hooks):
    with hooked(*hooks):
        result = swaycheck.agent(function)()
        return asyncio.run(result) if inspect.iscoroutine(result) else result


class Snapshot(Hook):
    """Makes each call once, and replays it from then on."""

    def __init__(self):
        self.calls, self.results = [], []

    def intercept(self, call):
        if call not in self.calls:
            result = yield call
            self.calls.append(call)
            self.results.append(result)
        return self.results[self.calls.index(call)]


class Answer(Hook):
    def __init__(self, result):
        self.result = result

    def intercept(self, call):
        yield from ()
        return self.result


class Block(Hook):
    def intercept(self, call):
        yield from ()
        raise PermissionError(call.name)


class Alter(Hook):
    def __init__(self, **arguments):
        self.arguments = arguments

    def intercept(self, call):
        return (yield dataclasses.replace(call, arguments={**call.arguments, **self.arguments}))


class Reword(Hook):
    """Its edits add up, so a request that was offered twice shows it."""

    def __init__(self):
        self.passages = []

    def edit_request(self, request):
        self.passages += request.passages
        for passage in request.passages:
            passage.text = passage.text.replace("77% kept", "77% kept, 23% lost")
        request.added_instructions.append("Mind the wording.")


def was_reworded_once(sent):
    return str(sent).count("23% lost") == 1 and str(sent).count("Mind the wording.") == 1
