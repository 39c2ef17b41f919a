"""Data for the page's script: deflated, then written as base64."""

import base64
import json
import zlib
from typing import Any

import pandas as pd


def pack_bytes(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()


def pack_json(value: Any) -> str:
    return pack_bytes(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def rows_by_chrom(table: pd.DataFrame, *columns: str) -> dict[str, list[list[Any]]]:
    """For each chromosome, the rows as lists of JSON values."""
    values = table[list(columns)].to_numpy(object)
    return {chrom: values[rows].tolist() for chrom, rows in table.groupby("chrom", observed=True).indices.items()}
