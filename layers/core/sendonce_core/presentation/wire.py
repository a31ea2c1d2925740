"""The JSON that the API answers with. The OpenAPI document and the client's types come from these."""

from typing import Generic, Literal, NotRequired, TypeVar

# Before Python 3.12, pydantic reads only this TypedDict.
from typing_extensions import TypedDict

from sendonce_core.presentation import choices
from sendonce_core.presentation.explanations import Tone

T = TypeVar("T")


class Page(TypedDict, Generic[T]):
    items: list[T]
    cursor: str | None


class FieldError(TypedDict):
    field: str
    error: str


class Error(TypedDict):
    statusCode: int
    error: str
    message: str
    validationErrors: list[FieldError]
    # The same two, under the names that `arky-sdk` reads.
    status_code: int
    validation_errors: list[FieldError]


class Recovery(TypedDict):
    retry_until: int | None
    acceptance_uncertain: bool


class Status(TypedDict):
    type: choices.Status
    attempt: NotRequired[int]
    until: NotRequired[int | None]
    next_at: NotRequired[int]
    recovery: NotRequired[Recovery]
    provider_email_id: NotRequired[str | None]
    sent_at: NotRequired[int | None]
    reason: NotRequired[str]
    at: NotRequired[int | None]


class Attempt(TypedDict):
    number: int
    at: int
    outcome: choices.Outcome | None
    http_status: int | None


class EmailType(TypedDict):
    type: choices.EmailType
    sending_address_id: NotRequired[str | None]
    event_id: NotRequired[str | None]
    email_template_id: NotRequired[str | None]
    order_id: NotRequired[str | None]
    broadcast_id: NotRequired[str | None]
    support_message_id: NotRequired[str | None]


class DeliveryReport(TypedDict):
    type: Literal["delivered", "delayed", "bounced", "failed"]
    at: int
    reason: str | None


class Recipient(TypedDict):
    email: str
    field: choices.RecipientField
    left_out: bool
    delivery_report: DeliveryReport | None


class IntentName(TypedDict):
    event_type: str
    entity_id: str


class Explanation(TypedDict):
    tone: Tone
    label: str
    answer: str
    why: str
    detail: str
    advice: str


class EmailFacts(TypedDict):
    id: str
    type: EmailType
    to: str
    send_at: int | None
    send_before: int | None
    status: Status
    created_at: int
    updated_at: int
    attempts: list[Attempt]
    delivery_report: DeliveryReport | None
    complained_at: int | None
    waiting_for: choices.WaitingFor | None
    order_id: str | None
    intent: IntentName | None
    template_key: str | None
    replay_of: str | None
    provider: choices.ProviderType | None
    if_unsure: choices.IfUnsure
    recipients: list[Recipient]


class OutgoingEmail(EmailFacts):
    explanation: Explanation


class QueuedEmail(OutgoingEmail):
    content_differs: bool


class CleanedUpEmail(TypedDict):
    id: str
    status: Status
    content_differs: bool


class OutgoingWebhook(TypedDict):
    id: str
    store_id: str
    webhook_id: str
    event_id: str | None
    event_type: str
    status: Status
    created_at: int
    updated_at: int
    attempts: list[Attempt]
    replay_of: str | None
    explanation: Explanation


class Intent(IntentName):
    outgoing_email_id: str
    provider_message_id: str | None
    status: Literal["pending", "sent", "failed", "maybe_sent"]


class Event(TypedDict):
    id: str
    outgoing_emails: list[OutgoingEmail]
    outgoing_webhooks: list[OutgoingWebhook]


class SupportSend(TypedDict):
    outgoing_email_id: str
    status: Status
    delivery_report: DeliveryReport | None
    created_at: int


class SetUpRecord(TypedDict):
    id: str
    created_at: int
    updated_at: int


class Deleted(TypedDict):
    id: str
    deleted: bool


class Pause(TypedDict):
    reason: str
    at: int
    by_platform: bool


class Store(SetUpRecord):
    name: str
    default_language: str
    status: choices.StoreStatus
    plan_access: bool
    pause: Pause | None


class ApiKey(SetUpRecord):
    name: str
    permissions: list[choices.Permission]
    key: NotRequired[str]


class Caller(TypedDict):
    store_id: str
    store_name: str
    key_name: str
    permissions: list[choices.Permission]


class Problem(TypedDict):
    type: Literal[
        "no_report_secret",
        "no_sending_address",
        "no_platform_account",
        "sender_not_granted",
        "held",
        "key_refused",
        "sender_refused",
        "provider_down",
        "restricted",
    ]
    message: str
    reason: NotRequired[str]
    until: NotRequired[int]


class ProviderCheck(TypedDict):
    ok: bool
    problem: Problem | None
    # What the provider will not do for an account that otherwise works, as in a sandbox.
    restriction: NotRequired[Problem]


class EmailProvider(SetUpRecord):
    type: choices.AccountType
    # Those of its credentials that are not secret.
    settings: dict[str, str]
    rate_per_second: float
    # How reports come: not at all, once the provider is given `report_url`, or with nothing to set up.
    reports: Literal["none", "report_url", "automatic"]
    report_url: str
    last_report_at: int | None
    problems: list[Problem]


DomainStatus = Literal["verified", "pending", "failed", "not_started", "unknown"]


class DnsRecord(TypedDict):
    type: str
    name: str
    value: str


class SendingDomain(SetUpRecord):
    name: str
    # Only where Sendonce has the platform's provider verify senders. A list has neither of the last two.
    status: NotRequired[DomainStatus]
    next_step: NotRequired[str | None]
    dns_records: NotRequired[list[DnsRecord]]


class EmailAddress(SetUpRecord):
    email: str
    type: choices.AddressType
    from_name: str | None
    reply_to: str | list[str] | None
    status: Literal["active", "archived"]


class TemplateText(TypedDict):
    subject: str
    html: NotRequired[str | None]
    text: NotRequired[str | None]


class EmailTemplate(SetUpRecord):
    key: str
    content: dict[str, TemplateText]
    fallback_language: str | None


class Preview(TypedDict):
    language: str
    subject: str
    html: str | None
    text: str


class Suppression(SetUpRecord):
    email: str
    type: choices.SuppressionType
    status: choices.SuppressionStatus
    released_at: int | None


class RejectedRow(TypedDict):
    row: int
    error: str


class SkippedRow(TypedDict):
    row: int
    reason: str


class NextPart(TypedDict):
    # What goes in front of the next part: the headings, and the start of a row that the cut divided.
    prefix: str
    first_row: int
    # What the parts so far have shown of the file.
    notes: str


class Import(TypedDict):
    added: int
    duplicates: int
    skipped: list[SkippedRow]
    rejected: list[RejectedRow]
    # For suppressions: how many of the added had been released, and how many are of each type.
    reactivated: NotRequired[int]
    by_type: NotRequired[dict[str, int]]
    next_part: NotRequired[NextPart]


class Webhook(SetUpRecord):
    url: str
    events: list[str]
    header_names: list[str]
    status: choices.WebhookStatus
    slow: bool
    failing_since: int | None
    secret: NotRequired[str]


class Replay(TypedDict):
    webhook_id: str
    since: int


class Broadcast(SetUpRecord):
    email_template_id: str
    template_key: str
    sending_address_id: str
    status: Literal["draft", "scheduled", "sending", "held", "halted", "finished"]
    waiting_for: choices.WaitingFor | None
    template_changed: bool
    send_at: int | None
    recipients: int
    counts: dict[str, int]
    reasons: dict[str, int]


class RenderFailure(TypedDict):
    to: str
    reason: str


class SampleEmail(TypedDict):
    to: str
    sender: str
    subject: str
    html: str | None
    text: str | None


class DryRun(TypedDict):
    dry_run: bool
    recipients: int
    estimated_seconds: int | None
    sampled: int
    sample: SampleEmail | None
    render_failures: list[RenderFailure]
    problems: list[str]


class OverdueWork(TypedDict):
    kind: str
    store_id: str
    id: str


class StoppedStore(TypedDict):
    store_id: str
    name: str
    reason: str


class SystemStatus(TypedDict):
    now: int
    last_sweep_at: int | None
    overdue: list[OverdueWork]
    held_stores: list[StoppedStore]
    paused_stores: list[StoppedStore]
    dead_letters: dict[str, int]
