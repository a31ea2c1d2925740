"""How a provider's answers start, prolong and lift holds."""

from sendonce_core.rules.durations import DAY, HOUR, MINUTE, SECOND, doubling
from sendonce_core.rules.records.outgoing import Email, Outcome, probe_wait
from sendonce_core.rules.records.pacing import Hold, HoldReason, Pace
from sendonce_core.rules.records.stores import ProviderAccount
from sendonce_core.rules.transitions import About, Answer

# So many in a row, with no clear answer between them, mean that the provider is down.
UNREACHED_CALLS = 2
UNCLEAR_FIRST_TRIES = 5
FIRST_CHECK_AFTER = 10 * SECOND
LONGEST_BETWEEN_CHECKS = 5 * MINUTE

_HOLD_FOR: dict[About | None, HoldReason] = {
    About.DAILY_QUOTA: "daily_quota_exceeded",
    About.MONTHLY_QUOTA: "monthly_quota_exceeded",
    About.KEY: "provider_key_refused",
    About.SENDER: "sender_refused",
}


def is_held_for(answer: Answer, email: Email, pace: Pace, account: ProviderAccount, now: int) -> bool:
    """Whether the hold that this answer would start is standing already."""
    hold = pace.holds(account, now).get(_whose(answer, email))
    return hold is not None and hold.reason == _HOLD_FOR.get(answer.about)


def after_answer(pace: Pace, account: ProviderAccount, email: Email, answer: Answer, now: int) -> Pace:
    """`email` is as its claim left it."""
    holds = pace.holds(account, now)
    if answer.outcome is Outcome.NOT_REACHED:
        pace = pace.but(unreached=pace.unreached + 1)
    elif answer.outcome is Outcome.UNCLEAR:
        # A repeat may only be given the error that the provider stored under its key.
        pace = pace.but(unclear=pace.unclear + (not email.in_doubt))
    else:
        pace = pace.but(unreached=0, unclear=0)

    after = {
        sender: kept
        for sender, hold in holds.items()
        if not hold.is_out_of_use(now)
        and (kept := _tested(hold, email, answer, now) if sender in (None, email.sender) else hold)
    }
    is_down = pace.unreached >= UNREACHED_CALLS or pace.unclear >= UNCLEAR_FIRST_TRIES
    if new := _new_hold(account, email, answer, is_down, now):
        whose = _whose(answer, email)
        after[whose] = _in_place_of(after.get(whose), new)
    pace = pace.but(unreached=0, unclear=0) if is_down else pace
    return pace if after == holds else pace.with_holds(after)


def after_check(hold: Hold, answer: Answer, now: int) -> Hold:
    """Any clear answer passes, a refusal too: the key may be allowed only to send."""
    if _is_clear(answer):
        return hold.but(check_passed=True, failed_checks=0)
    failed = hold.failed_checks + 1
    return hold.but(
        failed_checks=failed, until=now + doubling(FIRST_CHECK_AFTER, failed, LONGEST_BETWEEN_CHECKS)
    )


def _tested(hold: Hold, email: Email, answer: Answer, now: int) -> Hold | None:
    """What is left of a hold after an answer to an email that it covers."""
    is_probe = hold.is_probed_by(email)
    if not hold.needs_probe or not (is_probe or email.attempts[-1].at > hold.since):
        # A call that was already on its way when the hold began says nothing new.
        return hold
    if _disproves(answer, hold):
        return None
    if _HOLD_FOR.get(answer.about) == hold.reason:
        hold = hold.but(since=hold.since or now, confirmed_at=now, refusal=answer.reason, looks_mended=False)
    if not is_probe:
        return hold
    hold = hold.but(probing=False)
    if answer.about is About.EMAIL:
        # This says nothing of the quota, the key or the sender, so the next email may ask at once.
        return hold.but(until=now)
    if answer.about is About.RATE:
        return hold.but(until=now + _retry_after(answer))
    failed = hold.failed_probes + 1
    if hold.reason == "provider_down":
        # Each such probe can leave an email in doubt, so they become rare.
        wait = doubling(MINUTE, failed - 1, HOUR)
        return hold.but(until=now + wait, failed_probes=failed, check_passed=False, looks_mended=False)
    return hold.but(until=now + probe_wait(failed), failed_probes=failed)


def _disproves(answer: Answer, hold: Hold) -> bool:
    if hold.reason == "provider_down":
        return _is_clear(answer)
    # A provider that judges the sender has let the key and the quota pass.
    return answer.outcome is Outcome.ACCEPTED or (
        answer.about is About.SENDER and hold.reason != "sender_refused"
    )


def _new_hold(account: ProviderAccount, email: Email, answer: Answer, is_down: bool, now: int) -> Hold | None:
    def hold(reason: HoldReason, wait: int) -> Hold:
        return Hold(
            reason=reason,
            until=now + wait,
            connection=account.connection,
            since=now,
            confirmed_at=now,
            refusal=answer.reason,
        )

    if is_down:
        return hold("provider_down", FIRST_CHECK_AFTER)
    if answer.about is About.RATE:
        return hold("rate_limit", _retry_after(answer))
    # After doubt the send key is fixed, and a refusal may be an old one that the provider stored under it.
    if email.in_doubt or answer.about not in _HOLD_FOR or (answer.about is About.SENDER and not email.sender):
        return None
    return hold(_HOLD_FOR[answer.about], probe_wait(0))


def _in_place_of(standing: Hold | None, new: Hold) -> Hold:
    if standing is None:
        return new
    if not standing.needs_probe:
        return new if new.needs_probe or new.until > standing.until else standing
    # An outage tells nothing of a refused key or a used-up quota, whose probes go on.
    return standing if new.reason in (standing.reason, "rate_limit", "provider_down") else new


def _whose(answer: Answer, email: Email) -> str | None:
    return email.sender if answer.about is About.SENDER else None


def _is_clear(answer: Answer) -> bool:
    return answer.outcome not in (Outcome.UNCLEAR, Outcome.NOT_REACHED)


def _retry_after(answer: Answer) -> int:
    return min(answer.retry_after or SECOND, DAY)
