import pytest

from sendonce_core.providers.redaction import only_known_words, without_quotes

PRIVATE = ["Code 482913 for Quillwort", "Please verify your email address", "re_a1B2c3D4e5F6"]


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Invalid `to` field. The email address is not verified.", None),
        ("Bad subject: Code 482913 for Quillwort", "Bad subject: [hidden] for [hidden]"),
        ("bad_QUILLWORT code_4829… Code%20482913", "bad_[hidden]"),
        ("API key re_a1B2c3D4e5F6 is invalid", "API key [hidden] is invalid"),
    ],
)
def test_a_refusal_keeps_only_what_the_email_and_key_do_not_have(message, kept):
    assert without_quotes(message, PRIVATE) == (kept or message)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("550 5.1.1 The email account that you tried to reach does not exist.", None),
        ("Bad code KX-PQ-MT", "Bad [hidden]"),
        ("reached_daily_quota", None),
        ("550 Content refused near 'It is Quillwort.'", "550 Content refused near 'It is [hidden].'"),
        ("554 Spam: 482913, 482 913, ab12 at https://x.example/t", "554 Spam: [hidden] at [hidden]"),
        ("Virus in Security Policy", "Virus in [hidden]"),
    ],
)
def test_a_bounce_keeps_only_the_words_of_mail_servers(message, kept):
    assert only_known_words(message, "Security policy") == (kept or message)
