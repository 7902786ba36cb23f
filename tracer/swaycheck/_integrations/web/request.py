"""An HTTP request in no particular library, and the form in which hooks see it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from swaycheck._contract.hooks import Call
from swaycheck._contract.secrets import is_secret_parameter
from swaycheck._contract.urls import canonical_url, is_frozen_credential, is_page_key

_FORM = "application/x-www-form-urlencoded"
_DERIVED_HEADERS = frozenset({"content-length", "host", "transfer-encoding"})
_PUBLIC_HEADERS = frozenset({"accept", "accept-encoding", "accept-language", "content-type", "user-agent"})


@dataclass(frozen=True)
class WebRequest:
    method: str
    url: str
    headers: Mapping[str, str]  # names in lower case; looked at, never recorded
    body: bytes | None  # None for an upload from a file or an iterator, which must not be drained

    @classmethod
    def of(cls, method: str, url: object, headers: Mapping[Any, Any], body: object) -> Self:
        if isinstance(body, str):
            body = body.encode(errors="replace")
        return cls(
            method.upper(),
            str(url),
            {str(name).lower(): str(value) for name, value in headers.items()},
            bytes(body) if isinstance(body, bytes | bytearray) else None,
        )

    @cached_property
    def address(self) -> str:
        return canonical_url(self.url)

    @property
    def _sent_address(self) -> str:
        """The address without its route, which no server sees and so no snapshot's key holds."""
        return self.address.partition("#")[0]

    @cached_property
    def path(self) -> str:
        return urlsplit(self.address).path

    @property
    def site(self) -> str:
        return "{}://{}/".format(*urlsplit(self.address))

    @property
    def host(self) -> str | None:
        return urlsplit(self.address).hostname

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return _form_fields(urlsplit(self.address).query)

    @cached_property
    def fields(self) -> dict[str, Any] | None:
        """The body's fields, if it is a JSON object or a form."""
        if not self.body:
            return None
        try:
            if self._is_json:
                return dict(json.loads(self.body))
            # urllib adds a form's content type only as it sends.
            if self.headers.get("content-type", _FORM).startswith(_FORM):
                return _form_fields(self.body.decode(), strict=True)
        except (ValueError, RecursionError):
            pass
        return None

    @property
    def _is_json(self) -> bool:
        return (self.body or b"")[:64].lstrip().startswith(b"{")

    @property
    def is_signed(self) -> bool:
        """Whether a signature covers the body, so that the server would refuse an edited one."""
        return self.headers.get("authorization", "").startswith("AWS4-")

    def credentials(self) -> list[str]:
        """Return the secret headers' values, and those that `as_call` leaves out of the URL and body."""
        given = [*parse_qsl(urlsplit(self.url).query), *(self.fields or {}).items()]
        values = [value for name, value in given if is_frozen_credential(name) and isinstance(value, str)]
        # Cookies change with each reply, and would push real keys out of the few that are remembered.
        values += [v for name, v in self.headers.items() if is_secret_parameter(name) and name != "cookie"]
        return [value.rpartition(" ")[2] for value in values]  # without "Bearer"

    def sent_headers(self) -> dict[str, str]:
        """Return the headers to send with an altered request, less those that the library works out."""
        return {name: value for name, value in self.headers.items() if name not in _DERIVED_HEADERS}

    def with_fields(self, fields: Mapping[str, Any]) -> Self:
        is_form = self.fields is not None and not self._is_json
        body = urlencode(fields, doseq=True) if is_form else json.dumps(fields)
        headers = {"content-type": _FORM if is_form else "application/json", **self.headers}
        return replace(self, headers=headers, body=body.encode())

    def as_call(self) -> Call:
        """Return the call that hooks see: it has no credentials, and snapshot keys are made from it."""
        return Call("http", self.method, {"url": self._sent_address, "body": self._public_body()})

    def altered(self, call: Call) -> Self:
        """Return the request that a hook's call stands for. Only the same site gets the credentials back."""
        url, body = call.arguments["url"], call.arguments.get("body")
        same_site = urlsplit(canonical_url(url))[:2] == urlsplit(self.address)[:2]
        request = self
        if body != self._public_body() or (not same_site and self.fields):
            if isinstance(body, Mapping):
                own = (self.fields or {}).items() if same_site else ()
                request = self.with_fields({**{k: v for k, v in own if is_frozen_credential(k)}, **body})
            else:
                request = replace(self, body=body.encode() if isinstance(body, str) else body or b"")
        if url == self._sent_address:
            url = self.url
        elif same_site:
            own_url, new_url = urlsplit(self.url), urlsplit(url)
            keys = [pair for pair in own_url.query.split("&") if is_frozen_credential(pair.partition("=")[0])]
            asked = [pair for pair in new_url.query.split("&") if pair and not is_page_key(pair)]
            query = "&".join(asked + keys)
            url = new_url._replace(netloc=own_url.netloc, query=query).geturl()
        headers = {k: v for k, v in request.headers.items() if same_site or k in _PUBLIC_HEADERS}
        return replace(request, method=call.name, url=url, headers=headers)

    def _public_body(self) -> dict[str, Any] | str | None:
        if self.fields is not None:
            return _without_credentials(self.fields)
        if not self.body:
            return None
        try:
            return self.body.decode()
        except UnicodeDecodeError:
            return f"sha256:{hashlib.sha256(self.body).hexdigest()}"


def _without_credentials(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if not is_frozen_credential(name)}


def _form_fields(text: str, *, strict: bool = False) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, strict_parsing=strict):
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}
