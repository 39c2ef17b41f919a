"""The chromosomes to simulate."""

from collections.abc import Sequence

from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size

HUMAN_MEGABASES = (
    249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135, 134, 115, 107, 103, 90, 81, 78, 59, 63, 48, 51, 155,
)  # fmt: skip
MIN_BINS, MAX_BINS = 30, 2_000_000


def chromosome_bins(lengths: str | int | Sequence[str | int], resolution: int) -> dict[str, int]:
    """Names and numbers of bins for a list of lengths, or for `human`: chr1 to chr22 and chrX."""
    listed = [lengths] if isinstance(lengths, str | int) else list(lengths)
    if listed == ["human"]:
        sizes = {f"chr{name}": size * 10**6 for name, size in zip([*range(1, 23), "X"], HUMAN_MEGABASES, strict=True)}
    else:
        sizes = {f"chr{number}": parse_size(length) for number, length in enumerate(listed, 1)}
    if not sizes:
        raise InputError("there is nothing to simulate; give at least one --length.")
    for size in sizes.values():
        if not MIN_BINS * resolution <= size <= min(MAX_BINS * resolution, 2**31 - 1):
            raise InputError(
                f"a chromosome of {format_size(size)} cannot be simulated at {format_size(resolution)}: it needs "
                f"{MIN_BINS} to {MAX_BINS:,} bins and at most 2,147 Mb. Change --length or -r."
            )
    return {name: size // resolution for name, size in sizes.items()}
