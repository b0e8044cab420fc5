"""A tape of bits, on which each number takes only as much room as it differs from a guess.

Every function here goes both ways. On a tape that is being written it stores `value` and returns it. On one that is
being read it ignores `value`, and returns what was stored. So a single description of a format serves for both.
"""

from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.machine import bit_length, bits_of, float_of, pick

MOST_BITS = 70  # of one difference
SPARE_WORDS = 2  # at the tape's end, since each access touches two words
_LARGEST_COUNT = 2.0**52
_ON_GRID = 1e-6


class Tape(NamedTuple):
    words: np.ndarray  # uint64, lowest bit first; zeros where nothing is written yet
    position: np.ndarray  # one number: the next bit
    writing: bool


@inline
def _put(words: np.ndarray, at: int, bits: np.uint64) -> None:
    word, shift = np.uint64(at >> 6), np.uint64(at & 63)
    words[word] |= bits << shift
    words[word + np.uint64(1)] = bits >> np.uint64(1) >> (shift ^ np.uint64(63))


@inline
def _peek(words: np.ndarray, at: int) -> np.uint64:
    """Return the 64 bits from `at` on. Past the tape's end they mean nothing, but are safe to ask for."""
    word, shift = np.uint64(min(at >> 6, len(words) - SPARE_WORDS)), np.uint64(at & 63)
    return words[word] >> shift | words[word + np.uint64(1)] << np.uint64(1) << (shift ^ np.uint64(63))


@inline
def whole(tape: Tape, value: np.int64, guess: np.int64) -> np.int64:
    """A right guess is one 0. Otherwise come a 1, six bits of length, and the difference without its leading 1."""
    at, one = tape.position[0], np.uint64(1)
    if tape.writing:
        difference = value - guess
        folded = difference << 1 ^ difference >> 63  # 0, -1, 1, -2 become 0, 1, 2, 3
        if folded:
            length = bit_length(folded) - 1
            _put(tape.words, at, np.uint64(2 * length + 1))
            _put(tape.words, at + 7, np.uint64(folded ^ 1 << length))
            at += 6 + length
        tape.position[0] = at + 1
        return value
    head = np.int64(_peek(tape.words, at))
    if not head & 1:
        tape.position[0] = at + 1
        return guess
    length = head >> 1 & 63
    leading = one << np.uint64(length)
    found = _peek(tape.words, at + 7) & leading - one | leading
    tape.position[0] = at + 7 + length
    return guess + (np.int64(found >> one) ^ -np.int64(found & one))


@inline
def real(tape: Tape, value: float, guess: float) -> float:
    """Floats that are close have close bit patterns."""
    guess = pick(np.isnan(guess), 0.0, guess)  # processors differ in the bits of a NaN
    return float_of(whole(tape, bits_of(value), bits_of(guess)))


@inline
def ratio(tape: Tape, value: float, guess: float, denominator: float) -> float:
    """For a float that is likely a whole number over `denominator`. That number goes first, and betters the guess."""
    expected = _count(guess * denominator)
    count = whole(tape, _count(value * denominator), expected)
    trusts_guess = (count == expected) & (abs(guess * denominator - expected) > _ON_GRID)
    return real(tape, value, pick(trusts_guess, guess, count / denominator))


@inline
def _count(number: float) -> np.int64:
    return np.int64(np.rint(pick(abs(number) < _LARGEST_COUNT, number, 0.0)))
