"""Data for the page's script: deflated, then written as base64."""

import base64
import json
import zlib
from typing import Any


def pack_bytes(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()


def pack_json(value: Any) -> str:
    return pack_bytes(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())
