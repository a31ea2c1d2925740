"""What is wrong with a store's provider account, in words that say what to do."""

from sendonce_core.emails.account import sender_name
from sendonce_core.pacing import holds
from sendonce_core.presentation import wire
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules.records.pacing import Hold, HoldReason, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.transitions import About, Answer

_GOES_LATER = "Mail waits, and goes once one email gets through."
_HOLDS: dict[HoldReason, wire.Problem] = {
    "rate_limit": {
        "type": "held",
        "message": "The provider answered 429, so mail waits as long as it asked.",
    },
    "daily_quota_exceeded": {
        "type": "held",
        "message": f"The provider's daily quota is used up. {_GOES_LATER}",
    },
    "monthly_quota_exceeded": {
        "type": "held",
        "message": f"The provider's monthly quota is used up. {_GOES_LATER}",
    },
    "provider_key_refused": {
        "type": "key_refused",
        "message": "The provider refuses the API key. Connect a working one: mail waits for up to 7 days.",
    },
    "sender_refused": {
        "type": "sender_refused",
        "message": "The provider refuses mail from {sender}. Verify its domain there: mail waits for up to 7 days.",
    },
    "provider_down": {
        "type": "provider_down",
        "message": f"The provider is not answering properly. {_GOES_LATER}",
    },
}


def of_account(store: Store, account: ProviderAccount, pace: Pace, now: int) -> list[wire.Problem]:
    problems: list[wire.Problem] = []
    if PROVIDERS[account.type].sends_reports and account.sealed_report_secret is None:
        message = (
            "Bounces are not recorded. Add report_url as a webhook at the provider, and set report_secret."
        )
        problems.append({"type": "no_report_secret", "message": message})
    if not any(address.can_send for address in store.addresses):
        message = "No address of this store can send. Add one, or activate one that is archived."
        problems.append({"type": "no_sending_address", "message": message})
    return problems + [
        _of_hold(hold, sender_name(store, sender)) for sender, hold in holds.shown(pace, account, now).items()
    ]


def of_check(answer: Answer) -> wire.Problem:
    reason: HoldReason = "provider_key_refused" if answer.about is About.KEY else "provider_down"
    return {**_HOLDS[reason], "reason": reason}


def _of_hold(hold: Hold, sender: str | None) -> wire.Problem:
    problem = _HOLDS[hold.reason]
    return {
        "type": problem["type"],
        "message": problem["message"].format(sender=sender),
        "reason": hold.reason,
        "until": hold.until,
    }
