import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.core.redaction import REDACTED, redact_text, redact_value

SECRET = "hunter2Zq81xLm40Pa7"
TEXTS = [
    f"https://ann:{SECRET}@shop.example/",
    f"https://shop.example/?q=lamp&access_token={SECRET}&page=2",
    f"https://shop.example/#id_token={SECRET}",
    f"https://shop.example/?key={SECRET}",
    f"https://shop.example/?X-Amz-Signature={SECRET}",
    f"https://shop.example/;jsessionid={SECRET}",
    f"https://shop.example/?next=%2Fa%3Ftoken%3D{SECRET}",
    f"Authorization: Basic {SECRET}",
    f"curl -H 'X-Api-Key: {SECRET}' shop.example",
    f"Cookie: theme=dark; visitor={SECRET}",
    f"Set-Cookie: id={SECRET}; HttpOnly",
    f"user=ann&password={SECRET}",
    f"user%5Bpassword%5D={SECRET}",
    f"OPENAI_API_KEY={SECRET}",
    f"password: {SECRET}",
    f"password = {SECRET}",
    f"token: {SECRET}",
    f"sent Bearer {SECRET}",
    f"my key is sk-{SECRET}ab",
    f'body was {{"user": "ann", "password": "a b\\" {SECRET}"}}',
    f"headers={{'Authorization': 'Basic {SECRET}'}}",
    f"cookies=[{{'name': 'visitor', 'value': '{SECRET}', 'domain': 'shop.example'}}]",
    f'sent {{"cookies": {{"visitor": "{SECRET}"}}}} to the shop',
    f'sent [{{"name": "Authorization", "value": "{SECRET}"}}]',
    f'call("{{\\"apiKey\\": \\"{SECRET}\\"}}")',
    f'Content-Disposition: form-data; name="password"\r\n\r\n{SECRET}\r\n',
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    f'[("Authorization", "Basic {SECRET}"), ("Cookie", "id={SECRET}")]',
    f"{{b'authorization': b'Basic {SECRET}'}}",
    f'got [{{"name":"SID","value":"{SECRET}","domain":"shop.example"}}]',
    f"https://shop.example/?signingKey={SECRET}",
    f"<password>{SECRET}</password>",
    f'<input type="password" name="p" value="{SECRET}">',
    f'password: "my {SECRET}"',
    f"secret: {SECRET}",
]
DOCUMENTS = [
    {"headers": [["Cookie", SECRET]]},
    [{"domain": "shop.example", "name": "SID", "value": SECRET}],
    {"headers": {"authorization": SECRET, "accept": "*/*"}},
    {"headers": [{"name": "Cookie", "value": SECRET}]},
    {"cookies": [{"name": "visitor", "value": SECRET}]},
    {"body": json.dumps({"client_secret": SECRET})},
    {"password": [SECRET]},
    {f"https://shop.example/?token={SECRET}": 1},
    *({"log": text} for text in TEXTS),
]


@pytest.mark.parametrize("text", TEXTS)
def test_credential_in_text_is_removed(text):
    clean = redact_text(text)
    assert SECRET not in clean
    assert REDACTED in clean
    assert redact_text(clean) == clean


@pytest.mark.parametrize("document", DOCUMENTS)
def test_json_loses_its_credential_and_stays_json(document):
    clean = redact_text(json.dumps(document))
    assert SECRET not in clean
    assert json.loads(clean) == redact_value(document)


def test_the_rest_of_an_address_is_kept():
    assert redact_text(TEXTS[1]) == f"https://shop.example/?q=lamp&access_token={REDACTED}&page=2"


@pytest.mark.parametrize(
    "text",
    [
        "Chocolate Chip Cookie: 4.8 stars",
        'Top cookie: "Best Chocolate Chip Cookies". The secret: use cold butter.',
        "Best Cookies: 4.8-stars, credentials: PhD in physics",
        "https://shop.example/?q=password+manager&key=lamp&code=US",
        "The author: Smith. Next session: Monday",
        "mailto:ann@shop.example and https://shop.example:8443/@ann",
        '{"input_tokens": 5,   "press_key": {"key": "Enter"}}',
        "task-decomposition-for-language-agents",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact_text(text) == text


words = st.sampled_from(["password", "token", "Cookie: a=", '"', "\\", "=", ": ", "'", "x1y2z3w4", "{", "\n", "://"])
phrases = st.lists(words, max_size=8).map("".join)
documents = st.recursive(
    phrases | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(phrases, inner), max_leaves=8
)


@given(st.lists(documents, max_size=3))
def test_any_json_stays_json(document):
    assert len(json.loads(redact_text(json.dumps(document)))) == len(document)
