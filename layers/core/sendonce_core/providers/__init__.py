"""Email providers. Each has an adapter here, and the rest of Sendonce knows it only through `PROVIDERS`."""

from sendonce_core.providers.arawa import Arawa
from sendonce_core.providers.base import Provider
from sendonce_core.providers.postmark import Postmark
from sendonce_core.providers.resend import Resend
from sendonce_core.providers.ses import Ses
from sendonce_core.providers.smtp import Smtp

# By the `type` that an account is connected and stored with.
PROVIDERS: dict[str, Provider] = {
    "resend": Resend(),
    "arawa": Arawa(),
    "postmark": Postmark(),
    "ses": Ses(),
    "smtp": Smtp(),
}
