"""A store's email provider."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from sendonce_core.presentation import wire
from sendonce_core.providers import PROVIDERS
from sendonce_core.stores import accounts
from sendonce_functions.api.calls import Call, deleted, needs
from sendonce_functions.api.resolver import Resource
from sendonce_functions.inputs.fields import Id, SigningSecret
from sendonce_functions.inputs.parsing import Input, shaped

router = Resource()
if TYPE_CHECKING:
    ProviderType = str
    ProviderKey = str
else:
    ProviderType = Literal[*PROVIDERS]
    # Every provider takes this one credential.
    [_key] = {credential for provider in PROVIDERS.values() for credential in provider.credentials}
    ProviderKey = Annotated[str, shaped(_key.pattern, _key.in_words, strip_whitespace=True)]
Rate = Annotated[float, Field(ge=0.01, le=1000, description="The account's limit, in requests a second")]


class NewProvider(Input):
    id: Id | None = None
    type: ProviderType
    api_key: ProviderKey
    report_secret: SigningSecret | None = None
    rate_per_second: Rate | None = None

    examples = {
        "Resend": {
            "type": "resend",
            "api_key": "re_example",
            "report_secret": "whsec_YW4gZXhhbXBsZSwgYW5kIG5vIHNlY3JldA==",
            "rate_per_second": 10,
        },
        "Arawa Mail": {"type": "arawa", "api_key": "example"},
    }


class ProviderChanges(Input):
    type: ProviderType = ""
    api_key: ProviderKey = ""
    report_secret: SigningSecret | None = None
    rate_per_second: Rate = 0

    examples = {"A new key and rate": {"api_key": "re_another", "rate_per_second": 50}}


@router.post("email-provider", security=needs("admin"), status_code=201)
def connect_provider(call: Call, body: NewProvider) -> wire.EmailProvider:
    """Connect a provider account, in place of any other. One of the same type keeps its rate and report secret."""
    store = accounts.connect(
        call.rt, call.store, body.id, body.type, body.api_key, body.report_secret, body.rate_per_second
    )
    return accounts.shown(call.rt, store, call.base_url)


@router.get("email-provider", security=needs("admin"))
def get_provider(call: Call) -> wire.EmailProvider:
    """Get the provider and its problems. Its key and secret are never read back."""
    return accounts.shown(call.rt, call.store, call.base_url)


@router.patch("email-provider", security=needs("admin"))
def update_provider(call: Call, body: ProviderChanges) -> wire.EmailProvider:
    """Change the provider. A new `api_key` is tried at once on held mail."""
    return accounts.shown(call.rt, accounts.update(call.rt, call.store, body.given()), call.base_url)


@router.post("email-provider/check", security=needs("admin"))
def check_provider(call: Call) -> wire.ProviderCheck:
    """Ask the provider without sending an email, and have held mail tried now."""
    return accounts.check(call.rt, call.store)


@router.delete("email-provider", security=needs("admin"))
def disconnect_provider(call: Call) -> wire.Deleted:
    """Disconnect the provider. New mail then ends unsent, and single mail that is parked waits an hour."""
    account = accounts.connected(call.store)
    accounts.disconnect(call.rt, call.store)
    return deleted(account.id)
