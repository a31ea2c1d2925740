"""Sealed content that is too large for a row."""

from sendonce_core.aws.clients import Clients


class Bucket:
    def __init__(self, clients: Clients, name: str) -> None:
        self._clients, self._name = clients, name

    def put(self, store_id: str, blob: str, sealed: bytes) -> None:
        self._clients["s3"].put_object(Bucket=self._name, Key=f"{store_id}/{blob}", Body=sealed)

    def get(self, store_id: str, blob: str) -> bytes:
        answer = self._clients["s3"].get_object(Bucket=self._name, Key=f"{store_id}/{blob}")
        return bytes(answer["Body"].read())

    def delete(self, store_id: str, blob: str) -> None:
        self._clients["s3"].delete_object(Bucket=self._name, Key=f"{store_id}/{blob}")
