"""AWS clients. Each is made on first use, because making one costs a cold start tens of milliseconds."""

import threading
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.httpsession import get_cert_path
from pynamodb.connection import Connection

from sendonce_core.net.tls import trusting

# The defaults wait longer than a function lives.
CONNECT_TIMEOUT_SECONDS = 2
READ_TIMEOUT_SECONDS = 4
ATTEMPTS = 4
POOL_SIZE = 50


class Session(botocore.session.Session):
    """botocore loads the authorities again for each new connection, and has no setting that stops it."""

    def create_client(self, *arguments: Any, **options: Any) -> Any:
        client: Any = super().create_client(*arguments, **options)
        client._endpoint.http_session._setup_ssl_cert = _share_authorities
        return client


def _share_authorities(pool: Any, url: str, verify: Any) -> None:
    if url.lower().startswith("https"):
        pool.cert_reqs = "CERT_REQUIRED"
        pool.conn_kw["ssl_context"] = trusting(str(get_cert_path(verify)))


class _SharedSessionConnection(Connection):
    """pynamodb would load botocore's data and credentials again, in a session for each thread."""

    def __init__(self, session: botocore.session.Session) -> None:
        super().__init__(
            connect_timeout_seconds=CONNECT_TIMEOUT_SECONDS,
            read_timeout_seconds=READ_TIMEOUT_SECONDS,
            max_retry_attempts=ATTEMPTS - 1,
            max_pool_connections=POOL_SIZE,
        )
        self._shared = session

    @property
    def session(self) -> botocore.session.Session:
        return self._shared

    def get_consumed_capacity_map(self, return_consumed_capacity: str) -> dict[str, str]:
        """pynamodb asks for it in every call, only to write it to its debug log."""
        return {}


class Clients:
    def __init__(self, session: botocore.session.Session) -> None:
        self._session = session
        self._made: dict[str, Any] = {}
        # A session cannot make two clients at once.
        self._lock = threading.Lock()

    def dynamodb(self) -> Connection:
        connection: Connection = self._client("dynamodb")
        return connection

    def __getitem__(self, service: str) -> Any:
        return self._client(service)

    def _client(self, service: str) -> Any:
        if service not in self._made:
            with self._lock:
                if service not in self._made:
                    self._made[service] = self._make(service)
        return self._made[service]

    def _make(self, service: str) -> Any:
        if service == "dynamodb":
            connection = _SharedSessionConnection(self._session)
            _ = connection.client
            return connection
        config = Config(
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            read_timeout=READ_TIMEOUT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
            max_pool_connections=POOL_SIZE,
            parameter_validation=False,
        )
        return self._session.create_client(service, config=config)
