import json
import random
import string
import uuid
from itertools import product
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.core import redaction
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
    f"session: password: {SECRET}",
    f"https://shop.example/?session=118?password={SECRET}",
    f"https://shop.example/?session=118#/reset?token={SECRET}",
    f"API key: {SECRET}",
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


@given(st.lists(documents, max_size=3) | phrases)
def test_redacting_twice_changes_nothing_more(document):
    once = redact_value(document)
    assert redact_value(once) == once


AMBIGUOUS = ["token", "session", "key", "code", "auth", "sid", "sig", "ticket", "session_id", "sellToken", "bid_token"]
ORDINARY = [
    *("USDC", "wstETH", "USDC.e", "1INCH", "basic-attention-token", "118", "118th", "2023-2024"),
    *("morning", "Fall2025", "SAVE20", "CS101", "Q3FY24", "oauth2", "true", "2025-03-14", "en_US", "PyCon2025"),
    *("how-to-bake-sourdough-bread", "OpeningKeynoteAddress", quote("北京大学图书馆"), "Opening+keynote+2025"),
]
PLACES = [
    "https://shop.example/?{name}={value}",
    "https://shop.example/a?q=1&{name}={value}&page=2#top",
    "https://shop.example/#/swap?{name}={value}",
    "{name}={value}&amount=2",
    '{{"{name}": "{value}"}}',
    '{{"filter": {{"{name}": "{value}"}}}}',
    '[{{"name": "{name}", "value": "{value}"}}]',
    "sent {{'{name}': '{value}'}} to the shop",
    'Content-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n',
    "It is listed under {name}: {value}",
    "type(content='{name}={value}')",
]


def make_token(seed):
    """Return a token of one of the shapes that real services issue."""
    chance = random.Random(seed)
    alphabets = [string.hexdigits[:16], string.ascii_letters + string.digits, string.ascii_letters + "0123456789-_"]
    if chance.random() < 0.2:
        return str(uuid.UUID(int=chance.getrandbits(128)))
    return "".join(chance.choices(chance.choice(alphabets), k=chance.randrange(20, 65)))


@pytest.mark.parametrize("place", PLACES)
def test_an_ordinary_value_under_an_ambiguous_name_is_kept(place):
    texts = [place.format(name=name, value=value) for name in AMBIGUOUS for value in ORDINARY]
    assert [text for text in texts if redact_text(text) != text] == []


@pytest.mark.parametrize("place", PLACES)
def test_a_real_token_under_an_ambiguous_name_is_removed(place):
    pairs = [(name, make_token(f"{name}{seed}")) for name in AMBIGUOUS for seed in range(20)]
    assert [pair for pair in pairs if pair[1] in redact_text(place.format(name=pair[0], value=pair[1]))] == []


@pytest.mark.parametrize("place", PLACES)
def test_a_password_or_a_one_time_code_is_removed_however_ordinary(place):
    names = ["password", "new_password", "passwd", "otp", "totp", "verification_code", "smsCode", "api_key"]
    texts = [place.format(name=name, value=value) for name in names for value in ("sunshine", "482913")]
    assert [text for text in map(redact_text, texts) if "sunshine" in text or "482913" in text] == []


@pytest.mark.parametrize(
    "value",
    [
        {"headers": {"X-Session": "482913", "token": "sunshine", "Cookie": "sunshine"}},
        {"response_headers": [["auth", "sunshine"], {"name": "session", "value": "sunshine"}]},
        {"auth": ["ann", "sunshine"]},
        {"session": {"id": 7, "password": "sunshine"}},
        {"url": "https://shop.example/2fa/check", "body": '{"code": 482913}'},
        {"url": "https://shop.example/verify", "body": "next=%2F&code=482913"},
        "https://shop.example/verify-email?user=7&code=482913",
        "https://shop.example/?token=482913&auth=ann:sunshine&pass=sunshine",
        "Your verification code is 482913.",
        "X-Session: sunshine",
        "GITHUB_TOKEN=sunshine",
    ],
)
def test_an_ordinary_value_is_removed_where_its_place_makes_it_a_credential(value):
    clean = json.dumps(redact_value(value))
    assert "sunshine" not in clean
    assert "482913" not in clean


@pytest.mark.parametrize(
    "value",
    [
        {"session": {"id": 118, "title": "Opening keynote: day 2"}, "token": ["USDC", "DAI"]},
        {"url": "https://shop.example/quote", "body": '{"code": 600519}'},
        {"key": "Control+Shift+ArrowLeft", "code": "document.querySelector('#a1b2c3d4e5').click()"},
        "Tracking code: 1Z999AA10123456784",
        "https://shop.example/?cookie=oatmeal&signature=margarita&credential=RN",
    ],
)
def test_ordinary_data_is_untouched(value):
    assert redact_value(value) == value


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        (f"/list;jsessionid={SECRET}?q=lamp", f"/list;jsessionid={REDACTED}?q=lamp"),
        (f"/?token={SECRET}#/cart", f"/?token={REDACTED}#/cart"),
    ],
)
def test_the_query_and_fragment_after_a_credential_are_kept(url, clean):
    assert redact_text(url) == clean


def test_a_url_still_has_its_host_without_its_password():
    once = redact_value({"final_url": "http://staff:sunshine@shop.example/rota"})
    assert "sunshine" not in once["final_url"]
    assert urlsplit(once["final_url"]).hostname == "shop.example"
    assert redact_value(once) == once


@pytest.mark.parametrize("unit", ["token=é/", ";token=a?", "?sid=a#/", "token=\"token='", "session: "])
def test_deeply_repeated_names_do_not_exhaust_the_stack(unit):
    assert SECRET not in redact_text(f"{unit * 3000} password={SECRET}")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("user=a&pwd=Summer#2024x", "2024x"),
        ("user=a&client_secret=Summer?at=2024x", "2024x"),
        ("X-Session-Id: 12345678", "12345678"),
        ('{"auth": "Summer2024!"}', "Summer"),
        ("https://shop.example/reset?token=48213", "48213"),
        ('{"token": "staging-access-42"}', "staging"),
    ],
)
def test_no_part_of_a_password_or_code_is_left(text, secret):
    assert secret not in redact_text(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"code": "1Z999AA10123456784"}',
        '{"key": "user_profile_v2beta1"}',
        '{"token": {"symbol": "USDC", "amount": 1500000}}',
        "https://gym.example/book?session=Basic%20Yoga&auth=oauth2",
        "https://swap.example/?token=usd-coin-2&session=opening-keynote-2025",
    ],
)
def test_what_a_rule_may_ask_for_is_kept(text):
    assert redact_text(text) == text


def test_the_quick_pass_rules_out_no_text_that_a_rule_matches():
    """Every rule has an example here, so a new rule needs one too, which shows whether the hints cover it."""
    starts = ["", "?", "%3F", "<", '"', '("', 'name="', "x-"]
    names = ["password", "my_token", "credentials", "cookie", "sid", "key"]
    joints = [
        *"=:>",
        " =",
        "\n=",
        "]=",
        "%5D=",
        "%3D",
        ": '",
        '":',
        '": "',
        "': '",
        '\\": \\"',
        '", "',
        '"\n\n',
        "\\ = [",
    ]
    joints += ['", "value": "', "=["]
    texts = [
        "".join(parts) for parts in product(starts, names, joints, [f"{SECRET}{end}" for end in ("", "'", '"', "</a>")])
    ]
    texts += [*TEXTS, 'sent "otp": 482913', "/verify?code=482913", "Your login code is 482913"]
    found = [redaction._TRIGGERS.Match(text) or [] for text in texts]
    assert [redaction._find_triggers(text) for text in texts] == found
    assert set().union(*found) == set(range(len(redaction._TRIGGER_PATTERNS)))
