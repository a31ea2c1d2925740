"""Deployment settings, which `template.yaml` passes as `SENDONCE_*` environment variables."""

from collections.abc import Mapping
from typing import Self

import msgspec

PREFIX = "SENDONCE_"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    deployment_id: str
    table: str
    due_shards: int
    bucket: str
    kms_key: str
    email_queue: str
    webhook_queue: str
    slow_webhook_queue: str
    job_queue: str
    wakeup_dead_letters: str
    event_dead_letters: str
    long_wait: str
    resend_url: str
    arawa_url: str
    postmark_url: str
    ses_url: str = ""
    # These two are empty unless the deployment has SES switched on.
    ses_configuration_set: str = ""
    ses_dead_letters: str = ""
    public_url: str = ""
    # The template has no parameter for this, so that no deployment can turn it on by mistake.
    loopback_webhooks: bool = False

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        ours = {
            name.removeprefix(PREFIX).lower(): value
            for name, value in environment.items()
            if name.startswith(PREFIX)
        }
        return msgspec.convert(ours, cls, strict=False)
