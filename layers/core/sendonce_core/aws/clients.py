"""AWS clients. Each is made on first use, because making one costs a cold start tens of milliseconds."""

import threading
from functools import cached_property
from typing import Any

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import NoCredentialsError
from botocore.httpsession import get_cert_path

from sendonce_core.net.tls import trusting

# A sender needs these before its first send, and importing boto3 would add 7% to that cold start.
_WITHOUT_BOTO3 = ("dynamodb", "kms")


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


class Clients:
    """The clients, by service. If a `session` is given, it makes every client, and boto3 makes none."""

    def __init__(self, session: botocore.session.Session | None = None) -> None:
        self._is_given, self._session = session is not None, session or Session()
        self._made: dict[str, Any] = {}
        # A session cannot make two clients at once.
        self._lock = threading.Lock()

    def __getitem__(self, service: str) -> Any:
        if service not in self._made:
            with self._lock:
                if service not in self._made:
                    self._made[service] = self._make(service)
        return self._made[service]

    def signed_headers(self, service: str, method: str, url: str, body: bytes) -> dict[str, str]:
        """For a JSON request that is made with the deployment's role, and without a client."""
        with self._lock:
            credentials, region = self._session.get_credentials(), self._session.get_config_variable("region")
        if credentials is None:
            raise NoCredentialsError
        request = AWSRequest(method, url, {"Content-Type": "application/json"}, body)
        SigV4Auth(credentials.get_frozen_credentials(), service, region).add_auth(request)
        return dict(request.headers.items())

    def _make(self, service: str) -> Any:
        config = Config(
            # The defaults wait longer than a function lives.
            connect_timeout=2,
            read_timeout=4,
            retries={"mode": "standard", "total_max_attempts": 4},
            max_pool_connections=50,
            parameter_validation=False,
        )
        if self._is_given or service in _WITHOUT_BOTO3:
            return self._session.create_client(service, config=config)
        return self._boto3.client(service, config=config)

    @cached_property
    def _boto3(self) -> Any:
        import boto3

        return boto3.Session(botocore_session=self._session)
