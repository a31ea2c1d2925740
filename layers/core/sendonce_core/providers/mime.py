"""An email as 7-bit MIME, for SMTP and SES. Adapters import this on first use, to keep it out of a cold start.

The lines are joined here and not by `EmailMessage`, whose folding turns a long link into encoded words, splits a
long name at its comma, and differs between versions of Python.
"""

import base64
import binascii
import re
from collections.abc import Iterable, Sequence
from email.charset import BASE64, Charset
from email.header import Header
from email.utils import formataddr, formatdate, getaddresses, unquote
from urllib.parse import quote

from sendonce_core.providers.base import Submission
from sendonce_core.providers.mail_fields import (
    ANY_FILE,
    CONTENT_ID,
    LONGEST_WORD,
    content_id,
    content_type,
    passed_headers,
)
from sendonce_core.rules.message import Attachment, Mailbox, Message

_UTF8 = Charset("utf-8")
_UTF8.header_encoding = BASE64
_USUAL_LINE = 78
_PRINTABLE = re.compile(r"[ -~\t]*")


def build(submission: Submission) -> bytes:
    """The same submission always gives the same bytes. Raises ValueError for an attachment given by URL, which
    `mail_fields.unsupported` names first."""
    return "".join(_headers(submission)).encode("ascii") + _content(submission.message)


def message_id(submission: Submission) -> str:
    return f"{submission.tag}@{submission.message.sender_address.rpartition('@')[2]}"


def _headers(submission: Submission) -> Iterable[str]:
    message, left_out = submission.message, submission.left_out
    given = passed_headers(message)
    # A message may have only one of each of these, and the field `reply_to` outranks a header.
    single = {name.lower(): given.pop(name) for name in list(given) if name.lower() in ("date", "reply-to")}
    reply_to = [_mailbox(text) for text in message.reply_to] or [
        Mailbox(name=name, address=address)
        for name, address in getaddresses([single.get("reply-to", "")])
        if re.fullmatch(r"[!-~]{3,254}", address)
    ]
    for name, mailboxes in (
        ("From", [_mailbox(message.sender)]),
        ("To", [each for each in message.to if each.address not in left_out]),
        ("Cc", [each for each in message.cc if each.address not in left_out]),
        ("Reply-To", reply_to),
    ):
        if mailboxes:
            yield f"{name}: " + ",\r\n ".join(map(_address, mailboxes)) + "\r\n"
    # A reader would decode what only looks like an encoded word, and drop a space at the start.
    is_misread = "=?" in message.subject or message.subject[:1].isspace()
    yield _header("Subject", message.subject, encode=is_misread)
    yield _header("Date", single.get("date") or formatdate(submission.created_at // 1000, usegmt=True))
    yield f"Message-ID: <{message_id(submission)}>\r\n"
    for name, value in given.items():
        yield _header(name, value.strip())
    yield "MIME-Version: 1.0\r\n"


def _mailbox(text: str) -> Mailbox:
    name, _, address = text.removesuffix(">").rpartition("<")
    return Mailbox(name=unquote(name.strip()), address=address)


def _address(mailbox: Mailbox) -> str:
    name = mailbox.name
    if _PRINTABLE.fullmatch(name) and "=?" not in name:
        written = formataddr((name, mailbox.address))
    else:
        # As one word, since some readers put a space between two.
        written = f"{_UTF8.header_encode(name)} <{mailbox.address}>"
    return (
        written if len(written) <= LONGEST_WORD else f"{_encoded('Reply-To', name)}\r\n <{mailbox.address}>"
    )


def _header(name: str, value: str, *, encode: bool = False) -> str:
    words = re.findall(r"[ \t]*[^ \t]+", value.rstrip(" \t"))
    if encode or not _PRINTABLE.fullmatch(value) or any(len(word) > LONGEST_WORD for word in words):
        return f"{name}: {_encoded(name, value)}\r\n"
    lines = [f"{name}: {''.join(words[:1])}"]
    for word in words[1:]:
        if len(lines[-1]) + len(word) > _USUAL_LINE:
            lines.append("")
        lines[-1] += word
    return "\r\n".join(lines) + "\r\n"


def _encoded(name: str, text: str) -> str:
    # `Header` would begin a new line at each of these.
    return Header(" ".join(text.splitlines()), _UTF8, header_name=name).encode(linesep="\r\n")


def _content(message: Message) -> bytes:
    inline = [each for each in message.attachments if each.content_id and message.html]
    attached = [each for each in message.attachments if not (each.content_id and message.html)]
    bodies = [_text("plain", message.text or "")] if message.text or not message.html else []
    if message.html:
        images = [_file(each, "inline") for each in inline]
        bodies.append(_multipart("related", [_text("html", message.html), *images], '; type="text/html"'))
    files = [_file(each, "attachment") for each in attached]
    return _multipart("mixed", [_multipart("alternative", bodies), *files])


def _multipart(subtype: str, parts: Sequence[bytes], parameters: str = "") -> bytes:
    if len(parts) == 1:
        return parts[0]
    # Neither quoted-printable nor base64 can hold `=_`, so no content can pass for the boundary.
    boundary = f"=_{subtype}"
    head = f'Content-Type: multipart/{subtype}; boundary="{boundary}"{parameters}\r\n'.encode()
    return f"\r\n--{boundary}\r\n".encode().join([head, *parts]) + f"\r\n--{boundary}--\r\n".encode()


def _text(subtype: str, text: str) -> bytes:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    # SMTP ends a message with a line break. A soft one, in the place kept by the x, adds nothing to the text.
    encoded = binascii.b2a_qp(lines) if lines.endswith(b"\n") else binascii.b2a_qp(lines + b"x")[:-1] + b"=\n"
    head = (
        f"Content-Type: text/{subtype}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    )
    return head.encode() + encoded.replace(b"\n", b"\r\n")


def _file(attachment: Attachment, disposition: str) -> bytes:
    if attachment.content is None:
        raise ValueError("an attachment given by URL cannot be put into a message")
    named = content_type(attachment)
    # These two may not be in base64, and a reader would take the file's content for parts of the email.
    is_composite = named.lower().startswith(("multipart/", "message/"))
    head = [
        f"Content-Type: {ANY_FILE if is_composite else named}",
        "Content-Transfer-Encoding: base64",
        f"Content-Disposition: {disposition};\r\n {_filename(attachment.filename)}",
    ]
    if CONTENT_ID.fullmatch(identifier := content_id(attachment)):
        head.append(f"Content-ID: <{identifier}>")
    content = base64.encodebytes(base64.b64decode(attachment.content)).replace(b"\n", b"\r\n")
    return "\r\n".join([*head, "", ""]).encode("ascii") + content


def _filename(name: str) -> str:
    if re.fullmatch(r"[ !#-\[\]-~]*", name) and "=?" not in name:
        return f'filename="{name}"'
    # RFC 2231, in sections that each fit a line.
    first, *others = (quote(name[at : at + 64], safe="") for at in range(0, len(name), 64))
    if not others:
        return f"filename*=utf-8''{first}"
    return ";\r\n ".join(f"filename*{n}*={text}" for n, text in enumerate([f"utf-8''{first}", *others]))
