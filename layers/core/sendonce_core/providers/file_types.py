"""What a file's name says about its type."""

import mimetypes
from functools import cache
from pathlib import PurePosixPath


@cache
def types_by_extension() -> dict[str, str]:
    """Python's own table. The module's `types_map` takes in the host's, once any library has guessed a type."""
    return mimetypes.MimeTypes().types_map[True]


def extension_of(filename: str) -> str:
    return PurePosixPath(filename).suffix.lower()
