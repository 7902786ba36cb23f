"""Bedrock's model calls through boto3, seen before they are signed so that hooks can still edit them."""

import functools
import importlib
import inspect
from types import ModuleType
from typing import Any

from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import Tap, tap_close, tap_iterator, tap_read, taps


class _BotocoreExchange(Exchange):
    """A call whose response is a pair: the HTTP response, and what botocore parsed from it."""

    decompresses = False
    models_only = True
    provider = "aws.bedrock"

    def __init__(self, send: Function, operation: Any, request: dict[str, Any]) -> None:
        super().__init__()
        self._send, self._operation, self._own = send, operation, request

    def describe(self) -> WebRequest:
        own = self._own
        return WebRequest.of(own["method"], own["url"], own["headers"], own["body"])

    def send(self, altered: WebRequest | None) -> Any:
        response = self._send(self._operation, self._own | {"body": altered.body} if altered else self._own)
        if self.step:  # most of Bedrock's replies have no id in their body
            self.step.set("gen_ai.response.id", response[1].get("ResponseMetadata", {}).get("RequestId"))
        return response

    def status(self, response: Any) -> int:
        return int(response[0].status_code)

    def headers(self, response: Any) -> dict[str, str]:
        return super().headers(response[0])

    def loaded_body(self, response: Any) -> bytes | None:
        is_streamed = self._operation.has_streaming_output or self._operation.has_event_stream_output
        return None if is_streamed else response[0].content

    def watch(self, response: Any, tap: Tap) -> None:
        taps[response[0].raw] = tap


def _make_request(original: Function, endpoint: Any, operation_model: Any, request_dict: Any) -> Any:
    is_bedrock = operation_model.service_model.service_name == "bedrock-runtime"
    # aiobotocore inherits this method, and its requests are seen in the HTTP library that it uses.
    if not is_bedrock or inspect.iscoroutinefunction(endpoint.create_request):
        return original(endpoint, operation_model, request_dict)
    return _BotocoreExchange(functools.partial(original, endpoint), operation_model, request_dict).run()


def install(module: ModuleType) -> None:
    around(module.Endpoint, "make_request", _make_request)
    response = importlib.import_module("urllib3.response").HTTPResponse
    tap_read(response, "read")
    tap_iterator(response, "read_chunked")
    tap_close(response, "close")
