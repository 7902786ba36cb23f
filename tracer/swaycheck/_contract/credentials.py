"""Where a text holds credentials.

Running every rule over every value would cost more than the rest of the tracer. So cheap signs are looked
for first, and the rules are tried only where there is one.
"""

import functools
import re
from collections.abc import Iterator
from itertools import takewhile

from swaycheck._contract.columns import values_below
from swaycheck._contract.media import blobs_in
from swaycheck._contract.urls import KEY_TAG

_BEFORE_SIGN, _AFTER_SIGN = 64, 640  # enough for any rule to recognise its credential

# Endings of names. The sure ones name nothing but credentials; the others are also words of prose.
SURE_NAME = (
    r"(?:(?:api|access|secret|private|subscription|license|account|auth|app|master|signing)[ _-]?keys?"
    r"|(?:[_-]|client)secret|pass(?:words?|wd|phrase)"
    r"|(?:access|refresh|auth|api|id|session|security|bearer|bot|private|csrf)[_-]?token)"
)
NAME = rf"(?:{SURE_NAME}|secret|pwd|authorization|credentials?|cookies?)"
_ANY_NAME = rf"(?:{NAME}|(?<!page)(?<!next)(?<!page_)(?<!next_)token)"
# Names that only hint at a credential, as DB_PASS and API_KEY_2 do. They count before a random value.
HINTING_NAME = (
    rf"(?:{SURE_NAME}|secret(?!ar|io)|(?<![a-z])pass(?![a-z])|client-key|(?-i:[A-Z][_-]KEY))[\w-]{{0,16}}"
)
# Ten letters and digits in a row, of both kinds. A UUID is more often a record's id.
RANDOM_VALUE = r"(?![\da-f]{8}-[\da-f]{4}-)[\w.+/-]{0,40}?(?=[a-z]{0,9}\d)(?=\d{0,9}[a-z])[a-z\d]{10}"
_PARAMETER = (
    r"[?&;](?:amp;)?(?:[\w-]{0,30}[_-])?(?:key|(?<!page_)(?<!next_)token|auth|sig|signature|appid|pass)"
)

_BARE = r"""[^\s"'\\&,;<>(){}\[\]]"""
_GAP = r"(?:[ \t]|\\{1,4}t){0,40}+"
_SPACE = r"(?:\s|\\{1,4}[nrt]){0,40}+"
_QUOTE = r"""(?:\\{0,7}["'])"""
_OPEN = rf"b?(?P<quote>{_QUOTE})"
_QUOTED = r"""(?:(?!(?P=quote))(?:\\.|[^"\\\n]))++"""
_SCHEME = r"(?:bearer|basic|token|api-?key|bot) "
NO_SECRET = rf"(?:yes|no|true|false|null|none|str|string|required|optional)\.?(?!{_BARE})"
# Letters and digits in one word, or what follows a scheme. A figure with its unit is neither.
LIKE_A_KEY = rf"(?:{_SCHEME}{_BARE}|(?![$\d.]+[a-z]{{1,2}}\b)(?={_BARE}{{0,64}}\d)(?={_BARE}{{0,64}}[a-z]){_BARE}{{7}})"  # noqa: E501
# A capital, or ten letters and digits that are no word. It tells a key from `xai-grok-4-fast-reasoning`.
_RANDOM = r"(?=[\w-]{0,40}?(?:[A-Z]|(?=[a-z]{0,9}\d)[a-z\d]{10}))"
# Each branch begins with a plain letter, which lets the search skip all others.
_TOKEN = (
    "(?:sk[-_]|pk[-_]|rk[-_]|tvly-|pplx-|xai-|glpat-|xox[a-z]-|gh[pousr]_|github_pat_|hf_|gsk_|lsv2_|r8_)"
    rf"{_RANDOM}[\w-]{{16,}}"
)
_CAPITALISED_TOKEN = r"A(?:[KS]IA[0-9A-Z]{16}(?![0-9A-Z])|Iza[\w-]{30,})"
_JWT = r"eyJ[\w-]{17,512}+\.(?:[\w-]{2,}+\.[\w-]*|[\w-]{100,})"

# What ends at a sign, what follows it and is kept, and the credential after that.
_RULES = (
    (r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY", "-----", "[^-]*"),
    (r"(?:(?<![a-z0-9])|\\[nrt])", "", rf"(?-i:{_TOKEN}|{_CAPITALISED_TOKEN}|(?<!-){_JWT})"),
    # Addresses. Those of bots, webhooks, cloud functions and OAuth codes are themselves a credential.
    ("", "://(?!USER:PASSWORD@)", r"""(?:[\w.%+-]*:(?!\d*[/?#])[^\s"'\\@,]{1,256}(?=@)|)[^\s/?#"'\\]{0,512}(?<!/)(?=@)"""),  # noqa: E501
    (r"(?:/bot\d{5,}:|/services/T\w{8,10}/B\w{8,10}/|/webhooks/\d{17,}/)", "", r"[\w%=+-]{20,}"),
    ("[?&]code", r"=(?=[\w-]{32})", r"[\w%=+-]+"),
    (_PARAMETER, f"=(?!{KEY_TAG})", f"{_BARE}+"),
    # Connection strings of Go's MySQL driver and of Oracle's.
    ("", ":", rf"{_BARE}+(?=@(?:tcp|unix)\()"),
    ("jdbc:oracle", r":\w+:\w+/", r"""[^\s"'\\@]+(?=@)"""),
    # Headers.
    ("bearer", r" (?!(?:(?:[a-z]{1,12}|\d{1,4})-)+[a-z]{1,12}\b)", r"(?:(?=[a-z-]{0,64}[0-9_])[\w.~+/=-]{8,}|[\w.~+/=-]{20,})"),  # noqa: E501
    ("authorization", f"{_GAP}[:=]{_GAP}{_SCHEME}", f"{_BARE}+"),
    ("(?<![a-z] )cookie", rf":{_GAP}(?=[\w-]{{1,64}}=)", r"""[^\r\n"'\\]+"""),
    # Settings, as code, JSON, YAML, INI, Markdown and XML write them.
    (rf"(?:{NAME}|(?<![\w-])token)", f"{_QUOTE}?{_GAP}=>?{_GAP}{_OPEN}(?!{NO_SECRET})", _QUOTED),
    (f"{NAME}(?<!authorization)", f"{_QUOTE}{_GAP}:{_SPACE}{_OPEN}(?!{NO_SECRET})", _QUOTED),
    (_ANY_NAME, rf"{_QUOTE}?{_GAP}[:=]{_SPACE}{_OPEN}(?={LIKE_A_KEY}|[\w.-]{{12}})", _QUOTED),
    (SURE_NAME, f"{_GAP}:{_GAP}{_OPEN}(?!{NO_SECRET})", _QUOTED),
    (
        rf"(?:{_ANY_NAME}|(?-i:[A-Z]_KEY))",
        rf"=(?!=|{NO_SECRET}|(?<=token=)(?-i:[A-Z]{{2,3}})(?!{_BARE}))",  # the last is a coin
        f"{_BARE}+",
    ),
    (
        rf"(?:{_ANY_NAME}(?<!the secret)|(?-i:[A-Z]_KEY))",
        rf"(?:(?: provided| is)?\**{_GAP}[:=]\**{_GAP}(?:[|>]-?{_SPACE}|`)?| is |(?<=password) )(?!{_SCHEME})(?={LIKE_A_KEY})",  # noqa: E501
        f"{_BARE}+",
    ),
    (
        SURE_NAME,
        rf"\**{_GAP}[:=]\**+{_GAP}(?![=|$]|{NO_SECRET}|[a-z]+ [a-z]|[\d.]+%|[\w.]{{1,64}}[(\[])",
        f"{_BARE}+",
    ),
    (HINTING_NAME, f"{_QUOTE}?{_GAP}[:=]{_GAP}{_QUOTE}?(?={RANDOM_VALUE})", f"{_BARE}+"),
    ("password", " '(?=[^' ]*[^a-z' ])", r"""[^'"\\\n]+(?=')"""),  # SQL
    (_ANY_NAME, "%3D", r"(?:(?!%26)[\w%.~-])+"),  # in an address that is itself a parameter
    (rf"<[\w:.-]*{SURE_NAME}", rf">{_SPACE}(?:<!\[CDATA\[)?(?!\[|{NO_SECRET})", r"""[^<"\\\n\]]+"""),
    (rf"<[\w:.-]*{_ANY_NAME}", rf">{_SPACE}(?={LIKE_A_KEY})", r"""[^<"\\\n]+"""),
    # A name beside its value: a pair, or `name` and `value`.
    (rf"""[(\[]\s*b?{_QUOTE}[\w.-]*{_ANY_NAME}""", f"{_QUOTE},{_SPACE}{_OPEN}(?={LIKE_A_KEY})", _QUOTED),
    (_ANY_NAME, f"{_QUOTE}?,?{_SPACE}{_QUOTE}?(?:parameter)?value{_QUOTE}?{_GAP}[:=]{_GAP}{_OPEN}", _QUOTED),
    (rf"""name: ?[\w.-]*{_ANY_NAME}""", f"{_SPACE}value:{_GAP}{_QUOTE}?", f"{_BARE}+"),
    # Commands, as one line or as a printed list.
    (rf"(?<![\w-])--[\w-]*{_ANY_NAME}", f"(?:{_QUOTE},)?{_GAP}(?<=[ ,\t]){_OPEN}(?!-)", _QUOTED),
    (
        rf"(?<![\w-])--[\w-]*{_ANY_NAME}",
        r" +(?![-$]|(?:flag|option|argument|parameter|to|and|or|is|if|with)\b)",
        f"{_BARE}+",
    ),
    ("curl", r"""[^\n]{0,400}?[ "'](?:-u|--user)[ ,="'\\]{0,9}[\w.@+-]*:""", f"{_BARE}+"),
)  # fmt: skip

# After a name: a sign that gives it a value, or the end of a quoted name that stands beside one.
_GIVEN = (
    r"""(?=(?: provided| is)?[\\"'*]{0,9}(?:\s|\\+t){0,40}+[:=]|>|-----|\\*["'][,}\s]|(?:\s|\\+n)+value:"""
    r"| is [^ ]{0,64}\d|(?<=password) (?:'|[^ ]{0,64}\d)|%3d"
    # Or the end of a column's heading, unless the name is a common word of prose.
    r"""|(?<! token)(?<![^i] key)(?<! pass)(?:\\*")? *(?:[,;|\t\r\n]|\\+[trn]))"""
)
_COLUMN = re.compile(rf"(?i)\w*?(?:{SURE_NAME}|secret|pwd) *\Z".encode())
_NO_VALUE = re.compile(rf"(?i)(?:[:-]*|{NO_SECRET}) *".encode())
_HINTED = rf"""[\w-]{{1,20}}+(?=[\\"']{{0,8}} ?[:=] ?[\\"']{{0,8}}{RANDOM_VALUE})"""
# Each sign ends where the rules are tried. It is looked for only if the text holds the words before it.
_SIGNS = (
    *(
        (word, re.compile(rf"{word}(?:{ending}{_GIVEN}|(?<=[-_]{word}){ending}(?= )|{_HINTED})".encode()))
        for word, ending in (
            ("key", "s?"),
            ("token", ""),
            ("secret", ""),
            ("pass", "(?:words?|wd|phrase)?"),
            ("pwd", ""),
            ("auth", "(?:orization)?"),
            ("credential", "s?"),
            ("cookie", "s?"),
        )
    ),
    ("bearer ", re.compile(rb"bearer(?= )")),
    ("jdbc:", re.compile(rb"jdbc:oracle")),
    ("curl", re.compile(rb"curl(?=[^\n]{0,400}-u)")),
    ("data:", re.compile(rb"data:(?=[\w.+/;=-]{6,160},)")),
)
# These begin where the rules are tried. One character is found many times quicker than a word.
_MARKS = (
    (
        "@",
        re.compile(
            rb"""://(?:[^\s/?#"'\\]{1,512}|[\w.%+-]*:[^\s"'\\@]{1,256})@|:(?=[^\s:"']{1,256}@(?:tcp|unix)\()"""
        ),
    ),
    ("=", re.compile(rb"=(?:(?<=sig=)|(?<=signature=)|(?<=appid=)|(?<=code=)(?=[\w-]{32}))")),
    ("\\", re.compile(rb"\\x0")),
)
_TOKEN_START = re.compile(_TOKEN.encode())
_CAPITALISED_START = re.compile(f"{_CAPITALISED_TOKEN}|eyJ".encode())
_IN_ADDRESS = re.compile(rb"(?<=\d{5}:)|(?<=[A-Z\d]{8}/)")
_SHAPES = bytes(ord("w") if re.match(rb"[\w-]", bytes([byte])) else ord(" ") for byte in range(256))
_LONG_WORD = b"w" * 20


def signs_in(data: bytes) -> Iterator[int]:
    """Yield, in no order, the positions at which a rule might match, or near which there may be media."""
    lowered = data.lower()
    # Latin-1 copies the bytes as they are. A str is searched quicker, and a long one quickest from its end.
    text, is_short = lowered.decode("latin-1"), len(data) < 100
    for word, sign in _SIGNS:
        if word in text if is_short else text.rfind(word) >= 0:
            for match in sign.finditer(lowered):
                yield match.end()
    for character, mark in _MARKS:
        if character in text:
            for match in mark.finditer(lowered):
                yield match.start()
    shapes = data.translate(_SHAPES) + b" "
    end, may_be_base64 = 0, False
    while (start := shapes.find(_LONG_WORD, end)) >= 0:
        end = shapes.find(b" ", start)
        for match in _TOKEN_START.finditer(data, start, end):
            yield match.start()
        if data[start:end].islower():
            continue  # most long words are the slugs of addresses
        for match in _CAPITALISED_START.finditer(data, start, end):
            yield match.start()
        if _IN_ADDRESS.match(data, start):
            yield start
        if end - start >= 40 or data[start - 1] in b"+/" or text.startswith(("+", "/", "%"), end):
            may_be_base64 = True
    if may_be_base64 and (blob := next(blobs_in(data), None)):
        yield blob.start()


@functools.cache
def _compiled_rules() -> tuple[tuple[re.Pattern[bytes], re.Pattern[bytes]], ...]:
    return tuple(
        (re.compile(rf"(?i){before}\Z".encode()), re.compile(f"(?i){kept}(?P<secret>{secret})".encode()))
        for before, kept, secret in _RULES
    )


def credentials_in(data: bytes) -> list[tuple[int, int]]:
    """Return the start and end of each credential that a name or a shape gives away."""
    found: list[tuple[int, int]] = []
    in_columns: list[tuple[int, int]] = []
    done = 0
    for sign in sorted(signs_in(data)):
        if sign < done and found[-1][0] < sign:
            continue  # inside the last one; trying each would take quadratic time
        for before, after in _compiled_rules():
            near = after.match(data, sign, sign + _AFTER_SIGN)
            if near and before.search(data, max(sign - _BEFORE_SIGN, 0), sign):
                found.append((after.match(data, sign) or near).span("secret"))
                done = found[-1][1]
        if _COLUMN.search(data, max(sign - _BEFORE_SIGN, 0), sign):
            # A repeated heading begins another table, which its own sign finds.
            cells = takewhile(lambda cell: not _COLUMN.match(data, *cell), values_below(data, sign))
            in_columns += (cell for cell in cells if not _NO_VALUE.fullmatch(data, *cell))
    return sorted(found + in_columns)
