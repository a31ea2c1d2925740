"""Resend: https://resend.com/docs/api-reference/emails/send-email"""

from collections.abc import Mapping, Sequence

from sendonce_core.providers import resend_reports, resend_style
from sendonce_core.providers.base import API_KEY, Connection, Submission, Traits
from sendonce_core.rules.durations import HOUR
from sendonce_core.rules.message import Message, Tag
from sendonce_core.rules.reports import TAG_NAME, Report
from sendonce_core.rules.transitions import Answer


class Resend:
    traits = Traits(
        credentials=(API_KEY,),
        report_secret=resend_reports.SIGNING_SECRET,
        # https://resend.com/docs/dashboard/emails/idempotency-keys
        key_lifetime=24 * HOUR,
    )

    def admit(self, connection: Connection) -> float:
        # The documented limit for a new team.
        return 10.0

    def unsupported(self, message: Message) -> None:
        return None

    def send(self, connection: Connection, submission: Submission) -> Answer:
        tags = (*submission.message.tags, Tag(name=TAG_NAME, value=submission.tag))
        fields = {**resend_style.fields(submission), "tags": tags}
        headers = {"Idempotency-Key": submission.send_key}
        return resend_style.send(connection, connection.settings.resend_url, fields, headers)

    def check(self, connection: Connection) -> Answer:
        return resend_style.check(connection, connection.settings.resend_url, "/domains")

    def read_reports(
        self, secret: str, headers: Mapping[str, str], body: bytes, now: int
    ) -> Sequence[Report] | None:
        if not resend_reports.is_signed(secret, headers, body, now):
            return None
        report = resend_reports.read_report(body, now)
        return [report] if report else []
