"""Rows that list an email in further places. Readers skip any that lead nowhere.

A support entry is written before its email. Pointers hold addresses, so they are written after it, by the one
request that stored it: any other's would never be cleaned up. The finish writes them again, which covers a crash.
"""

from sendonce_core.rules.ids import digest
from sendonce_core.rules.records.outgoing import Email, RecipientPointer, SupportSend
from sendonce_core.rules.rows import Key


def pointers(email: Email) -> list[RecipientPointer]:
    return [
        RecipientPointer(
            store_id=email.store_id, id=f"{email.id}.{number}", address=address, created_at=email.created_at
        )
        for number, address in enumerate(email.recipients[1:], start=1)
    ]


def support_key(store_id: str, support_message_id: str, email_id: str = "") -> Key[SupportSend]:
    return SupportSend.key_for(store_id, f"{digest(support_message_id)}/{email_id}")
