"""How numbers are spelled: with a decimal point or comma, grouped digits, an exponent, or not at all."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None")
"""How programs spell a number that they do not have."""
_SPACES = " \xa0\u2009\u202f'\u2019"
_NUMBER = r"[+\u2212-]?((([1-9]\d{{0,2}}([{1}]\d{{3}})+|\d+)([{0}]\d*)?|[{0}]\d+)(e[+-]?\d+)?|inf(inity)?|nan)"
_CONVENTIONS = {
    decimal: (
        re.compile(_NUMBER.format(decimal, grouping), re.ASCII | re.IGNORECASE),
        str.maketrans(decimal + "\u2212", ".-", grouping),
    )
    for decimal, grouping in ((".", "," + _SPACES), (",", "." + _SPACES))
}


def is_number(text: str) -> bool:
    return bool(_readings(text))


def plain_number(text: str) -> float | None:
    """One number without others to go by, in which a point is the decimal mark."""
    return _readings(text).get(".")


def chrom_name(text: str) -> str:
    """A chromosome that has a number for its name is `7.0` or `7.0e+00` after it was kept in a column of floats."""
    is_float = re.fullmatch(r"[0-9]{1,9}\.0+|[0-9](\.0+)?[eE]\+00|[0-9](\.[0-9]0*)?[eE]\+01", text)
    return str(int(float(text))) if is_float else text


def is_value(text: str) -> bool:
    """Whether a text is a number, or stands for a missing one."""
    return text in MISSING or is_number(text)


def to_numbers(texts: pa.Array, *, whole: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, with NaN for missing ones, and which texts could not be read. `whole` says that none has a fraction.

    `1,234` and `25.000` can be read in two ways. The other texts settle which, or else they count as unreadable.
    """
    if (missing := pc.is_in(texts, pa.array(MISSING))).true_count:
        texts = pc.if_else(missing, None, texts)
    with suppress(pa.ArrowInvalid):
        texts[:20].cast(pa.float64())  # Arrow is slow to fail on a long column.
        values = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if not (whole and pc.match_substring_regex(texts.filter(values < 1000), r"^[1-9]\d*\.\d{3}$").true_count):
            return values, np.zeros(len(values), dtype=bool)
    encoded = texts.fill_null("nan").dictionary_encode()
    distinct = [text.strip() for text in encoded.dictionary.to_pylist()]
    readings = {text: _readings("nan" if text in MISSING else text) for text in distinct}
    # Only a text with a comma shows what a comma means, but any text with one reading shows what a point means.
    shown = {("," in text, next(iter(each))) for text, each in readings.items() if len(each) == 1}
    marks = {False: {mark for _, mark in shown}, True: {mark for comma, mark in shown if comma}}
    chosen = [_settle(readings[text], marks["," in text], ("," in text) == whole) for text in distinct]
    codes = encoded.indices.to_numpy()
    return np.array(chosen, dtype=np.float64)[codes], np.array([each is None for each in chosen])[codes]


def why_unreadable(text: str) -> str:
    if is_number(text):
        return f"{text!r} could be thousands or a decimal; save numbers with a decimal point and no grouping of digits."
    return f"{text[:40]!r} is not a number; correct it, or write NA for a missing value."


def _readings(text: str) -> dict[str, float]:
    """What a text means for each decimal mark under which it is a number."""
    return {
        decimal: float(text.translate(to_plain))
        for decimal, (pattern, to_plain) in _CONVENTIONS.items()
        if pattern.fullmatch(text)
    }


def _settle(readings: dict[str, float], marks: set[str], point_by_default: bool) -> float | None:
    """The reading under the one decimal mark that the column shows, unless all readings are the same."""
    if len(set(map(str, readings.values()))) == 1:
        return next(iter(readings.values()))
    marks = marks or ({"."} if point_by_default else marks)
    return readings.get(min(marks)) if len(marks) == 1 else None
