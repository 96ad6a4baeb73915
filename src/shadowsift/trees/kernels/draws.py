"""Random numbers, and the dealing of columns to nodes. A stream is an array of one uint64."""

import numpy as np
from numba import intp, uint64

from shadowsift.runtime.native.jit import helper
from shadowsift.runtime.native.random import advance, scale

N_DECKS = 6  # one for each depth of the default tree, and one for all deeper nodes


@helper
def below(stream: np.ndarray, bound: int) -> int:
    """A whole number from 0 to `bound - 1`."""
    stream[0] = advance(stream[0])
    return intp(scale(stream[0], bound))


@helper
def shuffle(items: np.ndarray, count: int, stream: np.ndarray) -> None:
    for last in range(count - 1, 0, -1):
        other = below(stream, last + 1)
        items[last], items[other] = items[other], items[last]


@helper
def deal(
    decks: np.ndarray, depth: int, count: int, n_splits: int, stream: np.ndarray, out: np.ndarray
) -> None:
    """Draw `count` distinct columns, and write `column * n_splits + a random split` for each.

    Each depth deals from its own deck until that runs out. A node's columns are a uniform sample
    all the same, but every column gets as many turns at the root as any other, which takes much
    of the luck out of the importances. A deck's last slot counts the cards already dealt.
    """
    deck = decks[min(depth, N_DECKS - 1)]
    n_columns = uint64(len(deck) - 1)
    dealt = uint64(deck[n_columns])
    if dealt + uint64(count) > n_columns:
        dealt = uint64(0)
    state = stream[0]
    for slot in range(uint64(count)):
        state = advance(state)
        pick = dealt + scale(state, n_columns - dealt)
        column = deck[pick]
        deck[pick] = deck[dealt]
        deck[dealt] = column
        dealt += uint64(1)
        out[slot] = column * uint64(n_splits) + scale(state << uint64(24), n_splits)
    stream[0] = state
    deck[n_columns] = dealt
