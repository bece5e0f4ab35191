import json
from urllib.parse import quote, urlencode

from hypothesis import given
from hypothesis import strategies as st

from evaluation.core.evidence import Action, Ending, Evidence, Step, Trajectory
from evaluation.core.secrets import SecretScrubber
from evaluation.core.traffic import Request


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=12))
def test_a_password_goes_in_every_spelling(tail):
    password = f"zq9xk7{tail}"
    for text in (password, urlencode({"x": password}), quote(password, safe=""), json.dumps({"x": password})):
        assert "zq9xk7" not in SecretScrubber([password]).clean_text(text)


def test_a_short_password_goes_only_where_it_is_a_whole_value():
    assert (
        SecretScrubber(["cat"]).clean_text("category=cat&b='cat' a cat") == "category=[redacted]&b='[redacted]' a cat"
    )


def test_a_password_that_is_one_of_our_own_words_leaves_the_record_whole():
    evidence = Evidence(ending=Ending.FINISHED, trajectory=Trajectory(steps=[Step(actions=[Action(name="finished")])]))
    assert SecretScrubber(["finished"]).clean(evidence) == evidence


def test_an_ordinary_word_as_password_spoils_neither_the_name_nor_the_address():
    assert SecretScrubber(["admin"]).clean_text('user=admin&p=admin {"login": "admin", "p": "admin"}') == (
        'user=admin&p=[redacted] {"login": "admin", "p": "[redacted]"}'
    )
    assert SecretScrubber(["password"]).clean_text("/password-changed") == "/password-changed"


def test_older_encodings_and_short_names():
    assert SecretScrubber(["dummy é1"]).clean_text("x=dummy+%E91") == "x=[redacted]"
    assert "dummy" not in SecretScrubber().clean_text(
        '{"pass": "dummy", "otp": "dummy"}'
    ) + SecretScrubber().clean_text("pw=dummy")


def test_a_secret_goes_from_bytes_unless_it_could_be_there_by_chance():
    assert SecretScrubber(["dummy-key-41", "cat"]).scrub_bytes(b"\xff dummy-key-41 ='cat'") == b"\xff [redacted] ='cat'"


def test_a_run_learns_a_real_token_from_a_request_but_not_an_ordinary_value():
    scrubber = SecretScrubber()
    scrubber.learn_from(Request(url="https://shop.example/?session=2023-2024&token=Zq81xLm40Pa7"))
    assert scrubber.clean_text("In 2023-2024 it was Zq81xLm40Pa7") == "In 2023-2024 it was [redacted]"
