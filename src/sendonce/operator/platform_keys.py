"""Making a platform key, which is also how a lost one is recovered."""

from sendonce_core.rules.records.stores import PLATFORM, ApiKey
from sendonce_core.runtime import Runtime
from sendonce_core.stores.keys import issue_platform_key


def new_platform_key(rt: Runtime, revoke_others: bool) -> tuple[str, int]:
    """The key, and how many others were revoked."""
    others = [
        key for key in rt.table.group(ApiKey.key_for(PLATFORM, "/")) if key.is_platform and revoke_others
    ]
    key = issue_platform_key(rt)
    rt.table.overwrite(delete=[other.key for other in others])
    return key, len(others)
