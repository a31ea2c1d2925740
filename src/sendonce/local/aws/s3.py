"""S3's objects, kept in the state directory."""

from io import BytesIO
from typing import Any

from botocore.response import StreamingBody

from sendonce.local.aws.calls import AwsError, unsupported
from sendonce.local.state import Shelf, StateFile
from sendonce.local.template import Document


class S3:
    def __init__(self, state: StateFile) -> None:
        self._state = state
        self._shelves: dict[str, Shelf[bytes]] = {}

    def create_bucket(self, name: str) -> None:
        self._shelves[name] = self._state.shelf(f"bucket {name}", bytes)

    def objects(self, bucket: str) -> dict[str, bytes]:
        return self._shelves[bucket].all()

    def __call__(self, operation: str, params: Document) -> Document:
        if operation not in ("PutObject", "GetObject", "DeleteObject"):
            raise unsupported("s3", operation)
        bucket, key = params["Bucket"], params["Key"]
        if bucket not in self._shelves:
            raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
        shelf = self._shelves[bucket]
        if operation == "PutObject":
            body = params.get("Body", b"")
            body = body.read() if hasattr(body, "read") else body
            shelf.put(key, body.encode() if isinstance(body, str) else bytes(body))
            return {}
        if operation == "DeleteObject":
            shelf.remove(key)
            return {}
        if (content := shelf.get(key)) is None:
            raise AwsError("NoSuchKey", "The specified key does not exist.", 404)
        stream: Any = BytesIO(content)
        return {"Body": StreamingBody(stream, len(content)), "ContentLength": len(content)}
