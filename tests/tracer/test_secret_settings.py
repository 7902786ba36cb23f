import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck._contract.secrets import is_secret_parameter, without_secrets
from swaycheck._contract.urls import canonical_url, is_frozen_credential

HIDDEN = "[redacted]"
FROZEN_NAMES = (
    "key auth Authorization sig jwt pwd pass appid app_id sid session_id JSESSIONID Key-Pair-Id X-Amz-Date "
    "AWSAccessKeyId serp_api_key subscription-key access_token client_secret db.password passwd "
    "oauth_signature credentials token private_token"
)
OTHER_NAMES = "hf_token GITHUB_TOKEN x-subscription-token bot_token passphrase cookie master_key clientSecret"
KEYS = [
    "hf_FAKE0123456789abcdefghijklmn",
    "sk-proj-FAKE0123456789abcdefgh",
    "AKIAFAKE0123456789AB",
    "eyJhbGciOiJIUzI1NiJ9.eyJGFAKE.c2ln",
    "Bearer FAKE12345",
    "Authorization: Basic FAKEdXNlcg==",
    "redis://:p@ssFAKE@db/0",
    "https://a.test/?hf_token=FAKE&q=1",
    "https://a.test/services/T01234567/B0123456789/FAKE0123456789abcdefghij",
    "Server=db;Pwd=FAKE;",
    "host=db password=FAKE",
    "--api-key=FAKE",
    "-----BEGIN RSA PRIVATE KEY-----\nFAKE\n-----END RSA PRIVATE KEY-----",
]
ORDINARY = {
    "max_tokens": 5,
    "max_token": 5,
    "api_key_env": "OPENAI_API_KEY",
    "tokenizer": "gpt2",
    "pad_token": "<pad>",
    "sort_key": "published_date",
    "auth": False,
    "model": "xai-grok-4-fast-reasoning",
    "id": "sk-hynix-q3-2024-earnings-report",
    "url": "https://a.test/people/@ann?keyword=churn&page_token=2",
    "prompts": [
        "Bearer bonds",
        "It holds bearer 10-year-notes. The secret: 2024plan. Password: forgotten by 23% of users.",
        'Reply with token=ETH or {"secret": "yes"}.',
    ],
}


@pytest.mark.parametrize("name", [*FROZEN_NAMES.split(), *OTHER_NAMES.split()])
def test_every_text_under_a_secret_name_is_hidden(name):
    assert is_secret_parameter(name)
    assert without_secrets({"arguments": [{name: "FAKE"}]}) == {"arguments": [{name: HIDDEN}]}
    assert without_secrets({name: ["a", {"b": "c", "port": 1}]}) == {name: [HIDDEN, {"b": HIDDEN, "port": 1}]}


@pytest.mark.parametrize("text", KEYS)
def test_a_credential_is_hidden_under_any_name(text):
    stored = json.dumps(without_secrets({"note": [text]}))
    assert "FAKE" not in stored
    assert HIDDEN in stored


def test_the_value_decides_where_the_name_does_not():
    settings = {"tavily_key": "a1b2c3d4e5f6a7b8", "hfToken": "a1b2c3d4e5f6a7b8", "password": 123456}
    assert without_secrets(settings) == dict.fromkeys(settings, HIDDEN)


def test_the_rest_of_an_address_is_kept():
    assert without_secrets("postgres://u:FAKE@db/x?token=FAKE&a=1") == (
        "postgres://[redacted]@db/x?token=[redacted]&a=1"
    )


def test_ordinary_settings_and_prose_stay_as_written():
    assert without_secrets(ORDINARY) == ORDINARY


@given(st.lists(st.sampled_from([*KEYS, *ORDINARY["prompts"], " ", "&", ";", "/"]), max_size=4).map(" ".join))
def test_a_stored_plan_is_unchanged_by_a_second_pass(text):
    stored = without_secrets({"note": text})
    assert without_secrets(stored) == stored


def test_stored_ids_leave_out_only_the_frozen_names():
    assert all(map(is_frozen_credential, FROZEN_NAMES.split()))
    assert not any(map(is_frozen_credential, OTHER_NAMES.split()))
    assert canonical_url("https://a.test/?from_token=ETH&token=FAKE") == "https://a.test/?from_token=ETH"
