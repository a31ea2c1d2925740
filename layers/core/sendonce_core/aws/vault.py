"""Sealing: compress, then encrypt with AES-GCM under a key derived from the store's data key.

Format 1 is a byte with the value 1, a byte with the data key's position, a 12-byte nonce, and the ciphertext
of a raw DEFLATE stream with a preset dictionary. Each purpose (a record's key, say) derives its own key, so
sealed bytes that are moved to another record or store do not open.
"""

import hmac
import threading
import zlib
from functools import lru_cache
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sendonce_core.aws.clients import Clients
from sendonce_core.rules import ids
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.records.stores import Store

FORMAT = 1
_NONCE_END = 14
_RAW_DEFLATE = -15
# Beyond this it is mostly attachments.
_LARGE = 256 * 1024
_SAMPLE = 8 * 1024
# An email is too short to teach the compressor much, and each kilobyte of it is billed in three writes. So the
# compressor starts out knowing what most emails say, escaped as it is in the JSON that is sealed.
# This is part of format 1: with one byte changed, nothing that is stored would open.
_DICTIONARY = (
    msgspec.json.encode(Path(__file__).with_name("phrases.txt").read_text(encoding="ascii"))
    + b'{"id":"","type":"","timestamp":,"data":{"status":"","email":"","created_at":"'
    + b'{"sender":"","to":[{"address":"","name":""}],"subject":"","text":"","html":"'
)


class CannotOpen(SendonceError):
    """The bytes were not sealed for this store and purpose."""


class Vault:
    def __init__(self, clients: Clients, kms_key: str) -> None:
        self._clients, self._kms_key = clients, kms_key
        self._unwrap = lru_cache(maxsize=10_000)(self._decrypt)
        self._lock_of = lru_cache(maxsize=10_000)(lambda store_id: threading.RLock())

    def new_data_key(self, store_id: str) -> bytes:
        made = self._clients["kms"].generate_data_key(
            KeyId=self._kms_key, KeySpec="AES_256", EncryptionContext={"store": store_id}
        )
        return bytes(made["CiphertextBlob"])

    def seal(self, store: Store, purpose: str, plain: bytes) -> bytes:
        position = len(store.data_keys) - 1
        head = bytes([FORMAT, position]) + ids.random_bytes(12)
        cipher = AESGCM(self._key(store, position, f"seal {purpose}"))
        return head + cipher.encrypt(head[2:], _packed(plain), head[:2])

    def open(self, store: Store, purpose: str, sealed: bytes) -> bytes:
        if len(sealed) < _NONCE_END or sealed[0] != FORMAT or sealed[1] >= len(store.data_keys):
            raise CannotOpen(f"{purpose} is not in a sealed format that this release knows")
        cipher = AESGCM(self._key(store, sealed[1], f"seal {purpose}"))
        try:
            packed = cipher.decrypt(sealed[2:_NONCE_END], memoryview(sealed)[_NONCE_END:], sealed[:2])
        except InvalidTag:
            raise CannotOpen(f"{purpose} was not sealed for this store and purpose") from None
        return zlib.decompressobj(_RAW_DEFLATE, _DICTIONARY).decompress(packed)

    def fingerprint(self, store: Store, plain: bytes) -> str:
        """Keyed, because a plain hash of a six-digit code gives the code away."""
        return ids.url_safe(hmac.digest(self._key(store, 0, "fingerprint"), plain, "sha256")[:12])

    def _key(self, store: Store, position: int, purpose: str) -> bytes:
        # Or each thread of a cold batch would ask KMS. Re-entrant, for a `Clock` that runs all on one thread.
        with self._lock_of(store.store_id):
            data_key = self._unwrap(store.store_id, store.data_keys[position])
        return hmac.digest(data_key, purpose.encode(), "sha256")

    def _decrypt(self, store_id: str, wrapped: bytes) -> bytes:
        opened = self._clients["kms"].decrypt(CiphertextBlob=wrapped, EncryptionContext={"store": store_id})
        return bytes(opened["Plaintext"])


def _packed(plain: bytes) -> bytes:
    level, strategy = 6, zlib.Z_DEFAULT_STRATEGY
    if len(plain) > _LARGE:
        level, middle = 1, len(plain) // 2
        # Base64 of a file that is already compressed has no repeats, and looking for them takes most of the time.
        if len(zlib.compress(plain[middle : middle + _SAMPLE], level)) > 0.7 * _SAMPLE:
            strategy = zlib.Z_HUFFMAN_ONLY
    packer = zlib.compressobj(level, wbits=_RAW_DEFLATE, strategy=strategy, zdict=_DICTIONARY)
    return packer.compress(plain) + packer.flush()
