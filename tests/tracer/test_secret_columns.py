import json

import pytest

from swaycheck._contract.secrets import MARKER, redact

SECRET = "hunter two"
TABLES = [
    "user,password,role\nann,{0},admin\nbob,{0},guest",
    "password,user\r\n{0},ann\r\n{0},bob\r\n",
    'Found:\n"user","db_password"\n"Lee, Ann","{0}"\n"bob","{0}"',
    "id;API key\n1;{0}\n2;{0}",
    "id\taccess_token\tplan\n1\t{0}\tfree\n2\t{0}\tpaid",
    "| User | Password |\n|---|---|\n| ann | {0}|\n| bob | {0}|\n\nThat is all, folks",
    "a,password\n1,{0}\na,password\n2,{0}",
]
HARMLESS = [
    "Enter your name, password, and code\nThen, click, submit",
    "user,password\nann,\nbob,null",
    "model,token,key\ngpt,BTC,7",
    '{\n "columns": [\n  "user",\n  "password",\n  "role",\n  "plan"\n ]\n}',
    "\x1b[32mpassed\x1b[0m 3 tests",
]


def nested(text, depth):
    for _ in range(depth):
        text = json.dumps({"before": "x", "result": text, "after": "y,z"})
    return text


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("table", TABLES)
def test_a_column_of_credentials_is_redacted_and_the_rest_stays(table, depth):
    assert redact(nested(table.format(SECRET), depth)) == nested(table.format(MARKER), depth)


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("text", HARMLESS)
def test_prose_and_harmless_tables_stay(text, depth):
    assert redact(nested(text, depth)) == nested(text, depth)


@pytest.mark.parametrize("depth", [0, 1])
def test_colours_hide_no_credential(depth):
    coloured = "\x1b[1mapi_key\x1b[0m=\x1b[32mabc123def\x1b[0m ok"
    assert redact(nested(coloured, depth)) == nested(f"api_key={MARKER} ok", depth)
