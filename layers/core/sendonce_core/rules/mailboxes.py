"""Reading an address as people type it."""

import re
from functools import lru_cache

from email_validator import EmailNotValidError, validate_email

from sendonce_core.rules.message import Mailbox

MAX_LENGTH = 600
# RFC 5321.
MAX_LOCAL_PART = 64
_NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\]|\\.)*)"\s*|(?P<plain>[^<>]*))<(?P<address>[^<>]*)>')
_PLAIN_LOCAL_PART = re.compile(r"[A-Za-z0-9_+-]+(\.[A-Za-z0-9_+-]+)*")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def parse_mailbox(text: str) -> Mailbox:
    """Read `address` or `Name <address>`. Raises ValueError with the cause."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an address with its name may have at most {MAX_LENGTH} characters")
    text, name = text.strip(), ""
    if CONTROL_CHARACTER.search(text):
        raise ValueError("an address cannot hold a line break or another control character")
    if named := _NAMED.fullmatch(text):
        text = named["address"].strip()
        name = re.sub(r"\\(.)", r"\1", named["quoted"]) if named["quoted"] else (named["plain"] or "").strip()
    if text.count("@") > 1 or (named and re.search(r"@.*[,;]", named["plain"] or "")):
        raise ValueError("this holds more than one address; give each on its own")
    local, _, domain = text.rpartition("@")
    if len(local) > MAX_LOCAL_PART:
        raise ValueError(f"the part before the @ may have at most {MAX_LOCAL_PART} characters")
    # Checking the domain is most of the work, and most addresses are plain ones at a few domains.
    is_plain = _PLAIN_LOCAL_PART.fullmatch(local) and len(domain) <= 63 and domain.isascii()
    return Mailbox(address=f"{local}@{_ascii_domain(f'a@{domain}' if is_plain else text)}", name=name)


@lru_cache(maxsize=1024)
def _ascii_domain(address: str) -> str:
    try:
        # No provider takes a local part that is not ASCII.
        valid = validate_email(
            address, allow_smtputf8=False, check_deliverability=False, test_environment=True
        )
    except EmailNotValidError as error:
        raise ValueError(f"not an address that can be sent to: {error}") from None
    return str(valid.ascii_domain)
