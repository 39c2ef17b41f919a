"""Motif matches in DNA, on both strands, for many motifs at once.

memelite misses most matches of short motifs, and is slower; see benchmarks/sequences.py.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tadloom.compiled import kernel
from tadloom.io.sequences import Motif

WORD = 8
"""A motif is tried only where its 8 most informative positions still let it reach its threshold."""
SCALE = 100
"""Scores are whole hundredths of a bit, so that their distribution can be computed exactly."""
PSEUDOCOUNT = 0.25
UNKNOWN = 4

_CODES = bytes({65: 0, 67: 1, 71: 2, 84: 3}.get(letter & ~32, UNKNOWN) for letter in range(256))


def encode(bases: bytes) -> np.ndarray:
    """0 to 3 for A, C, G and T in either case, and `UNKNOWN` for anything else."""
    return np.frombuffer(bases.translate(_CODES), dtype=np.uint8)


def log_odds(motif: Motif) -> np.ndarray:
    """Positions x bases: the score of each base against equal frequencies."""
    counts = motif.counts + PSEUDOCOUNT
    return np.rint(SCALE * np.log2(4 * counts / counts.sum(axis=1, keepdims=True))).astype(np.int64)


def threshold_of(scores: np.ndarray, pvalue: float) -> int:
    """The lowest score that random DNA reaches with at most this probability; for a short motif, its best score."""
    lowest = scores.min(axis=1, keepdims=True)
    probabilities = np.ones(1)
    for row in scores - lowest:
        spread = np.zeros(len(probabilities) + row.max())
        for score in row:
            spread[score : score + len(probabilities)] += probabilities / 4
        probabilities = spread
    too_likely = np.count_nonzero(np.cumsum(probabilities[::-1]) > pvalue)
    return int(lowest.sum() + min(too_likely, len(probabilities) - 1))


class Scanner(NamedTuple):
    """Patterns `2i` and `2i + 1` are motif `i` on the forward and the reverse strand."""

    losses: np.ndarray
    """Patterns x positions x codes: how far each base falls short of the best there."""
    widths: np.ndarray
    allowances: np.ndarray
    """The loss that a match may have."""
    anchors: np.ndarray
    """Where each pattern's word starts."""
    firsts: np.ndarray
    patterns: np.ndarray
    """The patterns worth trying at the word `w` are `patterns[firsts[w]:firsts[w + 1]]`."""

    @classmethod
    def of(cls, motifs: Sequence[Motif], pvalue: float) -> "Scanner":
        widths = np.repeat([len(motif.counts) for motif in motifs], 2)
        losses = np.zeros((len(widths), max(widths.max(), WORD), UNKNOWN + 1), dtype=np.int32)
        losses[:, :, UNKNOWN] = 2**24
        allowances, anchors = [], []
        words: list[np.ndarray] = []
        for scores in map(log_odds, motifs):
            allowance = scores.max(axis=1).sum() - threshold_of(scores, pvalue)
            for strand in (scores, scores[::-1, ::-1]):
                loss = losses[len(words)][:, :UNKNOWN]
                loss[: len(strand)] = strand.max(axis=1, keepdims=True) - strand
                anchor = int(np.convolve(loss[: max(len(strand), WORD)].sum(axis=1), np.ones(WORD), "valid").argmax())
                allowances.append(allowance)
                anchors.append(anchor)
                words.append(_words_within(loss[anchor : anchor + WORD], allowance))
        every_word = np.concatenate(words)
        patterns = np.repeat(np.arange(len(words)), list(map(len, words)))[np.argsort(every_word, kind="stable")]
        firsts = np.append(0, np.cumsum(np.bincount(every_word, minlength=4**WORD)))
        return cls(losses, widths, np.array(allowances), np.array(anchors), firsts, patterns.astype(np.int32))

    def matches(self, codes: np.ndarray) -> np.ndarray:
        """A row for each match: its start and its pattern."""
        return find_matches(codes, *self)


def _words_within(losses: np.ndarray, allowance: int) -> np.ndarray:
    """The words, as numbers in base 4, that lose no more than the allowance."""
    words, lost = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
    for row in losses:
        words, lost = (4 * words[:, None] + np.arange(4)).ravel(), (lost[:, None] + row).ravel()
        words, lost = words[lost <= allowance], lost[lost <= allowance]
    return words


@kernel
def find_matches(
    codes: np.ndarray,
    losses: np.ndarray,
    widths: np.ndarray,
    allowances: np.ndarray,
    anchors: np.ndarray,
    firsts: np.ndarray,
    patterns: np.ndarray,
) -> np.ndarray:
    found = []
    word = 0
    for last in range(len(codes) + WORD - 1):  # The word of a short motif may run past the end.
        word = (4 * word + (codes[last] & 3 if last < len(codes) else 0)) & (4**WORD - 1)
        for at in range(firsts[word], firsts[word + 1]):
            pattern = patterns[at]
            start, width = last + 1 - WORD - anchors[pattern], widths[pattern]
            if start < 0 or start + width > len(codes):
                continue
            left = allowances[pattern]
            for position in range(width):
                left -= losses[pattern, position, codes[start + position]]
                if left < 0:
                    break
            if left >= 0:
                found.append(start)
                found.append(np.int64(pattern))
    return np.array(found, dtype=np.int64).reshape(-1, 2)
