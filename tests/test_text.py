import json

import pytest

from askhuman.text import MASK, is_blank, is_secret_name, mask_secrets, visible


@pytest.mark.parametrize("character", "\x1b\x00\x9b\r\u202e\u2066\u200b\u200d\ufeff\U000e0041")
def test_hidden_characters_are_spelled_out(character):
    assert visible(f"rm{character}-rf") == f"rm⟨U+{ord(character):04X}⟩-rf"


@pytest.mark.parametrize("text", ["a\tb\r\nc", "👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3", "می\u200cشود"])
def test_ordinary_text_is_left_alone(text):
    assert visible(text) == text


def test_secrets_are_masked_at_any_depth():
    arguments = {"max_tokens": 5, "hosts": [{"apiKey": "k", "name": "db"}], "Password": {"a": 1}}

    masked = mask_secrets(arguments)

    assert masked == {"max_tokens": 5, "hosts": [{"apiKey": MASK, "name": "db"}], "Password": MASK}


@pytest.mark.parametrize("text", ["", " \n", "\u200b", "\u200d \ufeff", "\u3164\u2800", "\ufe0f\0"])
def test_text_that_draws_nothing_is_blank(text):
    assert is_blank(text)
    assert not any(is_blank(text + seen) for seen in ("0", ".", "👍", "好"))


SECRETS = """accessToken DB_PASSWORD client_secret x-api-key APIKey apikey Authorization Set-Cookie
    token GITHUB_TOKEN authtoken secretKey SECRETKEY aws_secret_access_key passwd PaSSword secrets
    access_tokens token_value secret_id password_confirmation tokenString credentials private_key
    token_type_and_secret secret_name_value rate_limit_token max_api_key passWord"""
ORDINARY = """token_budget tokenBudget TOKEN_LIMIT secretary secretariat_email max_tokens tokenizer
    token_count token_type secret_name passwordless password_policy cookie_consent is_secret
    cost_per_token tokenExpiresAt api_key_name authorization_required credentialing_status"""


@pytest.mark.parametrize("name", SECRETS.split())
def test_a_secret_is_known_by_its_name(name):
    assert is_secret_name(name)
    assert is_secret_name(json.dumps({"token_budget": "max", name: "limit"}))


@pytest.mark.parametrize("name", ORDINARY.split())
def test_a_name_that_only_resembles_a_secrets_is_not_one(name):
    assert not is_secret_name(name)
