"""Replace images, sound, video and other binary content by a marker that gives its size and a hash.

The hash is of the bytes, so one file has one marker whether it came as bytes, in base64 or in a `data:` URL.
"""

import binascii
import hashlib
import re
from collections.abc import Iterator, Mapping

_SHORTEST_FILE = 40  # characters of base64 that begin as a known kind of file does
_SHORTEST_BLOB = 256  # characters of any other base64; a shorter run may be an id

_DIGIT = r"[\w+/-]"
_LINE = rf"(?:{_DIGIT}{{4}}){{15,19}}+(?!{_DIGIT})"
_BREAK = r"(?:\r|\\+r)?(?:\n|\\+n) *"
_LAST_LINE = rf"(?:{_BREAK}(?:[\w+/=-]{{4}}){{1,19}}+(?![ \w]))?"
# Wrapped into lines, or in one piece. JSON and URLs may have escaped its signs.
_BASE64 = rf"(?:{_LINE}(?:{_BREAK}{_LINE})*+{_LAST_LINE}|(?:{_DIGIT}++|\\+/|\\+u002[bB]|%2[BF])++)={{0,2}}"
_BASE64_OR_ESCAPE = re.compile(rf"({_BASE64})|\\+(?:u[0-9a-fA-F]{{4}}|[a-z])?|%\w{{0,2}}".encode())
_DATA_URL = re.compile(
    rf"data:(?:[\w.+/;=-]{{0,150}};base64,({_BASE64})".encode()
    + rb"""|(?:image|audio|video)/[\w.+;=-]{1,60},([^\s"'\\)]+))"""
)
# How Python prints bytes, as in the text of an exception. A quote that ends a JSON string is never crossed.
_PRINTED_BYTES = re.compile(rb"""\\{1,8}x[0-9a-f]{2}(?:(?:[^\n"]|"(?![,:}\]])){0,64}?\\x[0-9a-f]{2}){15,}+""")
_PRINTED_BYTE = re.compile(rb"\\+(?:x([0-9a-f]{2})|(.))")
# PNG, JPEG, GIF, RIFF (WAV, WebP, AVI), PDF, MP3, Ogg, FLAC, WebM, TIFF, ZIP and MP4.
_FILE_START = re.compile(
    rb"iVBORw0K|\\*/9j\\*/|%2F9j|R0lGOD|UklGR|JVBERi0|SUQz|T2dnU|ZkxhQ|GkXfo|SUkqA|TU0AK|UEsDB|AAAA.GZ0eX"
)
_MIXED = re.compile(rb"(?=[^a-z]*[a-z])(?=[^A-Z]*[A-Z])\D*\d")
# A web address is a document's id, and the part after a dot is the body of a JWT, which is a credential.
_IN_ID = re.compile(rb"""(?:://[^\s"']*|eyJ[\w-]*\.)\Z""")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_SHAPES = bytes(ord("w") if re.match(rb"[\w+/%\\-]", bytes([byte])) else ord(" ") for byte in range(256))
_LONG_RUN = b"w" * _SHORTEST_FILE


def media_marker(content: bytes | bytearray) -> str:
    """Return what is stored in place of this content."""
    return f"[media: {len(content)} bytes, sha256 {hashlib.sha256(content).hexdigest()[:16]}]"


def text_or_marker(content: bytes | bytearray) -> str:
    """Return bytes as the text that they hold, or as a marker if they are not text."""
    try:
        is_text = b"\0" not in content and not content.startswith(b"%PDF-")
        return content.decode() if is_text else media_marker(content)
    except UnicodeDecodeError:
        return media_marker(content)


def encoded_marker(value: object) -> str:
    """Return the marker for a value that is known to be media, or for the longest one in a content block."""
    content = max(_leaves(value), key=len, default=b"")
    whole = _DATA_URL.fullmatch(content) or _BASE64_OR_ESCAPE.fullmatch(content)
    return media_marker(_decoded(whole[1]) if whole and whole[1] else content)


def blob_part(modality: str, block: object) -> dict[str, str]:
    """Return the part of a message that stands for a provider's block of media."""
    return {"type": "blob", "modality": modality, "content": encoded_marker(block)}


def _leaves(value: object) -> Iterator[bytes]:
    if isinstance(value, Mapping):
        for item in value.values():
            yield from _leaves(item)
    elif isinstance(value, str | bytes):
        yield value.encode(errors="replace") if isinstance(value, str) else value


def without_media(text: str) -> str:
    """Return the text with a marker for each piece of media in it. JSON inside the text stays valid."""
    data = text.encode(errors="surrogatepass")
    if b"data:" in data:
        data = _DATA_URL.sub(lambda url: media_marker(url[2] or _decoded(url[1])).encode(), data)
    if b"\\x0" in data:
        data = _PRINTED_BYTES.sub(_unprinted, data)
    pieces: list[bytes] = []
    done = 0
    for blob in blobs_in(data):
        pieces += data[done : blob.start()], media_marker(_decoded(blob[0])).encode()
        done = blob.end()
    return b"".join([*pieces, data[done:]]).decode(errors="surrogatepass")


def blobs_in(data: bytes) -> Iterator[re.Match[bytes]]:
    """Yield each run of base64 that is media, and not an id, a hash, a figure or a sequence of letters."""
    shapes, end = data.translate(_SHAPES), 0
    while (start := shapes.find(_LONG_RUN, end)) >= 0 and (run := _BASE64_OR_ESCAPE.match(data, start)):
        end = run.end()
        if (end - start >= _SHORTEST_FILE and _FILE_START.match(data, start)) or (
            end - start >= _SHORTEST_BLOB
            and _MIXED.match(data, start, end)
            and not _IN_ID.search(data, max(start - 512, 0), start)
        ):
            yield run


def _decoded(base64: bytes) -> bytes:
    if b"\\" in base64 or b"%" in base64:
        base64 = re.sub(rb"\\+u002[bB]|%2B", b"+", re.sub(rb"\\+[rn]", b"", base64)).replace(b"%2F", b"/")
    digits = base64.translate(_URL_SAFE, delete=b"\\\r\n =")
    return binascii.a2b_base64(digits + (b"A==" if len(digits) % 4 == 1 else b"=="))


def _unprinted(printed: re.Match[bytes]) -> bytes:
    content = _PRINTED_BYTE.sub(lambda byte: byte[2] or binascii.a2b_hex(byte[1]), printed[0])
    return media_marker(content).encode()
