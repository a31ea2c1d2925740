"""Other products' exports, as recipients and as suppressions."""

import pytest

from tests.broadcasts.steps import draft, upload
from tests.support.harness import MINUTE

MAILCHIMP = "Email Address,First Name,MEMBER_RATING,OPTIN_TIME,CONFIRM_TIME"
JOINED = "2,2025-01-02 10:00:00,2025-01-02 10:01:00"

# The headings, then for each row: its cells with @ for an address, its fate as a recipient, and as a suppression.
EXPORTS = {
    "Mailchimp, subscribed": (MAILCHIMP, (f"@,Al,{JOINED}", "added", "skipped")),
    "Mailchimp, unsubscribed": (
        f"{MAILCHIMP},UNSUB_TIME,UNSUB_CAMPAIGN_TITLE,UNSUB_REASON",
        (f"@,Al,{JOINED},2026-03-04 09:00:00,Spring,NORMAL", "skipped", "unsubscribe"),
    ),
    "Mailchimp, cleaned": (
        f"{MAILCHIMP},CLEAN_TIME,CLEAN_CAMPAIGN_TITLE",
        (f"@,Al,{JOINED},2026-03-04 09:00:00,Spring", "skipped", "hard_bounce"),
    ),
    "Klaviyo": (
        "Email,Email Marketing Consent,Email Marketing Consent Timestamp,SMS Marketing Consent,Email Suppressions",
        ("@,SUBSCRIBED,,UNSUBSCRIBED,[]", "added", "skipped"),
        ("@,UNSUBSCRIBED,2026-01-01,SUBSCRIBED,", "skipped", "unsubscribe"),
        ("@,NEVER_SUBSCRIBED,,SUBSCRIBED,", "skipped", "skipped"),
        ('@,SUBSCRIBED,,,"[{""reason"": ""HARD_BOUNCE""}]"', "skipped", "hard_bounce"),
        ("@,SUBSCRIBED,,,USER_SUPPRESSED", "skipped", "unsubscribe"),
    ),
    "Shopify": (
        "Customer ID,Email,Accepts Email Marketing,Accepts SMS Marketing,Tax Exempt",
        ("'1001,@,yes,no,no", "added", "skipped"),
        ("'1002,@,no,yes,no", "skipped", "unsubscribe"),
        ("'1003,@,,yes,no", "skipped", "skipped"),
        ("'1004,@,ask first,yes,no", "rejected", "rejected"),
    ),
    "SendGrid, bounces and blocks": (
        "status,reason,email,created",
        ("5.1.1,550 5.1.1 No such user,@,1767225600", "skipped", "hard_bounce"),
        ("4.0.0,Try again later,@,1767225600", "skipped", "skipped"),
        ("5.7.1,Sender is on a spam list,@,1767225600", "skipped", "skipped"),
        (",error dialing remote address,@,1767225600", "skipped", "skipped"),
    ),
    "SendGrid, invalid": ("reason,email,created", ("Bad Syntax,@,1767225600", "skipped", "hard_bounce")),
    "SendGrid, unsubscribes": ("email,created", ("@,1767225600", "added", "unsubscribe")),
    "SendGrid, spam reports": ("ip,email,created", ("192.0.2.1,@,1767225600", "added", "complaint")),
    "SendGrid, contacts": ("EMAIL,FIRST_NAME,ALTERNATE_EMAILS,CREATED_AT", ("@,Al,,2026", "added", "block")),
    "Mailgun, bounces": (
        "address,code,error,created_at",
        ("@,550,No such user,2027-01-01", "skipped", "hard_bounce"),
        ("@,552,Mailbox full,2027-01-01", "skipped", "skipped"),
        ("@,,,", "skipped", "hard_bounce"),
    ),
    "Mailgun, complaints": ("address,created_at", ("@,2027-01-01", "skipped", "complaint")),
    "Mailgun, unsubscribes": ("address,tags,created_at", ("@,*,2027-01-01", "skipped", "unsubscribe")),
    "Postmark, bounces": (
        "Email,Type",
        ("@,SpamComplaint", "skipped", "complaint"),
        ("@,HardBounce", "skipped", "hard_bounce"),
        ("@,Transient", "skipped", "skipped"),
        ("@,SoftBounce", "skipped", "skipped"),
    ),
    "Postmark, suppressions": (
        "EmailAddress,SuppressionReason,Origin",
        ("@,ManualSuppression,Recipient", "skipped", "unsubscribe"),
        ("@,ManualSuppression,Customer", "skipped", "block"),
    ),
    "Ghost": (
        "id,email,subscribed_to_emails,complimentary_plan,deleted_at",
        ("1,@,true,false,", "added", "skipped"),
        ("2,@,false,true,", "skipped", "unsubscribe"),
    ),
    "listmonk": (
        "uuid,email,name,attributes,status",
        ("1,@,Al,{},enabled", "added", "skipped"),
        ("2,@,Bo,{},blocklisted", "skipped", "block"),
        ("3,@,Cy,{},disabled", "skipped", "skipped"),
    ),
    "Google Contacts": (
        "First Name,E-mail 1 - Label,E-mail 1 - Value,E-mail 2 - Value",
        ("Al,* Home,@ ::: old@buyer.example,", "added", "block"),
    ),
    "Outlook": (
        "First Name,E-mail Address,E-mail Type,E-mail Display Name,E-mail 2 Address",
        ("Al,@,SMTP,Al (@),", "added", "block"),
    ),
    "a status about mail": (
        "Email,Status",
        ("@,active", "added", "skipped"),
        ("@,Unsubscribed", "skipped", "unsubscribe"),
        ("@,pending", "skipped", "skipped"),
        ("@,snoozed", "rejected", "rejected"),
    ),
    "a status about orders": ("Email,Status", ("@,shipped", "added", "block"), ("@,pending", "added", "block")),
    "a status about either": ("Email,Status", ("@,pending", "rejected", "rejected")),
    "a flag": (
        "Email,Opted out?",
        ("@,", "added", "skipped"),
        ("@,TRUE", "skipped", "unsubscribe"),
        ("@,3 May 2026", "skipped", "unsubscribe"),
    ),
    "a flag that is ticked or crossed": (
        "Email,Date unsubscribed",
        ("@,-", "added", "skipped"),
        ("@,✅", "skipped", "unsubscribe"),
        ("@,❌", "rejected", "rejected"),
    ),
    "an opt-out in other words or places": (
        "Email,Status,Notes,SMS",
        ("@,Unsubscribed (by admin),,", "skipped", "unsubscribe"),
        ("@,customer,Do not email!,", "skipped", "unsubscribe"),
        ("@,customer,Opted out of SMS,unsubscribed", "added", "block"),
    ),
    "a status that says more": (
        "Email,Status",
        ("@,Spam complaint (FBL)", "skipped", "complaint"),
        ("@,Hard bounce - 550", "skipped", "hard_bounce"),
    ),
    "reasons": (
        "Email,Reason,Date",
        ("@,Unsubscribed,2026-11-02", "skipped", "unsubscribe"),
        ("@,Spam complaint,2026-11-03", "skipped", "complaint"),
    ),
}  # fmt: skip


def outcomes(answer, count):
    left_out = {row["row"]: kind for kind in ("skipped", "rejected") for row in answer[kind]}
    assert answer["added"] + answer["duplicates"] + len(left_out) == count
    return [left_out.get(number, "added") for number in range(2, count + 2)]


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_as_its_product_means_it(store, export):
    headings, *rows = EXPORTS[export]
    addresses = [f"p{number}@buyer.example" for number in range(len(rows))]
    file = "\n".join(
        [headings, *(row[0].replace("@", to, 1) for row, to in zip(rows, addresses, strict=True))]
    )
    assert outcomes(upload(store, f"{draft(store)}/recipients", file), len(rows)) == [row[1] for row in rows]

    results = outcomes(upload(store, "email-suppressions", file), len(rows))
    types = {row["email"]: row["type"] for row in store.all("email-suppressions")}
    assert [types.get(to, result) for to, result in zip(addresses, results, strict=True)] == [
        row[2] for row in rows
    ]


def test_a_type_column_about_something_else_needs_the_querys_type(store):
    file = "email,type\nal@buyer.example,paid\nbo@buyer.example,gift"
    assert "give the upload a type" in upload(store, "email-suppressions", file)["rejected"][0]["error"]
    assert upload(store, "email-suppressions?type=unsubscribe", file)["by_type"] == {"unsubscribe": 2}
    assert upload(store, f"{draft(store)}/recipients", file)["added"] == 2


def test_an_address_that_was_released_is_counted_as_reactivated(store):
    released = store.post("email-suppressions", {"email": "al@buyer.example"})
    store.post(f"email-suppressions/{released['id']}/release")
    answer = upload(store, "email-suppressions", "al@buyer.example\nbo@buyer.example\nbo@buyer.example")
    assert [answer[name] for name in ("added", "duplicates", "reactivated")] == [2, 1, 1]


def test_one_row_that_opts_out_outweighs_the_others_and_an_earlier_upload(stack, store):
    path = draft(store, [{"to": "al@buyer.example"}, {"to": "cy@buyer.example"}])
    file = "email,subscribed\nAL@buyer.example,no\nbo@buyer.example,yes\nbo@buyer.example,no"
    for _ in range(2):
        assert upload(store, f"{path}/recipients", file)["skipped"] == [
            {"row": 2, "reason": 'subscribed is "no"'},
            {"row": 3, "reason": "another row says not to mail this address"},
            {"row": 4, "reason": 'subscribed is "no"'},
        ]
    assert store.post(f"{path}/send")["recipients"] == 1
    stack.advance(MINUTE)
    assert [email["to"] for email in store.inbox] == [["cy@buyer.example"]]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Agreed to marketing", "no"),
        ("Marketing emails allowed", "no"),
        ("Buyer Accepts Marketing", "no"),
        ("Is Subscriber", "no"),
        ("email_disabled", "true"),
        ("Status", "Removed"),
    ],
)
def test_consent_is_found_under_other_headings(store, heading, value):
    assert (
        upload(store, f"{draft(store)}/recipients", f"Email,{heading}\nal@buyer.example,{value}")["added"]
        == 0
    )
