"""Maps in text: tell the format from the first lines, whatever the file is called."""

import re
from dataclasses import replace
from pathlib import Path

from tadloom.errors import InputError
from tadloom.io.maps.blocks import text_blocks
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.dense import read_dense
from tadloom.io.maps.layouts import dipc_layout, layout_of, named_layout, pairs_layout
from tadloom.io.maps.options import ReadOptions
from tadloom.io.maps.records import read_records
from tadloom.io.text import HEAD_LINES, is_comment, numbered_lines, separator_of, split_fields


def open_text_map(path: Path, options: ReadOptions) -> ContactMap:
    head, header = _head(path)
    lines = [line for _, line in head]
    separator = separator_of(lines)
    rows = [split_fields(line, separator) for line in lines]
    layout = (
        pairs_layout(header.get("columns", [[]])[0], rows)
        or dipc_layout(lines)
        or named_layout(rows)
        or layout_of(rows, more_follow=len(head) == HEAD_LINES)
    )
    if layout is None or layout.skip == len(head):
        return read_dense(path, head, separator, options)
    stated = (re.fullmatch(r"(\S+) ([1-9]\d{0,9})", " ".join(words)) for words in header.get("chromsize", []))
    sizes = {match[1]: int(match[2]) for match in stated if match}
    blocks = text_blocks(path, layout, separator, head[layout.skip][0])
    assembly = " ".join(header.get("genome_assembly", [[]])[0])
    return replace(read_records(layout, blocks, options, path, sizes), assembly=assembly)


def _head(path: Path) -> tuple[list[tuple[int, str]], dict[str, list[list[str]]]]:
    """The first lines that are not comments, and the words of each `#key: ...` line among them."""
    head: list[tuple[int, str]] = []
    header: dict[str, list[list[str]]] = {}
    for number, line in numbered_lines(path):
        if not is_comment(line):
            head.append((number, line))
        elif line.startswith("#"):
            key, _, words = line[1:].partition(":")
            header.setdefault(key.strip().lower(), []).append(words.replace(",", " ").replace(";", " ").split())
        if len(head) == HEAD_LINES:
            break
    if not head:
        raise InputError(f"{path} is empty: it holds no contacts. Check the step that wrote it.")
    return head, header
