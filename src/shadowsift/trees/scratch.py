"""State that both kinds of grower hand to their kernels, which cannot allocate."""

import numpy as np

from shadowsift.trees.kernels.draws import N_DECKS


def new_stream(rng: np.random.Generator) -> np.ndarray:
    return rng.bit_generator.random_raw(1)


def new_decks(n_columns: int) -> np.ndarray:
    """See `kernels.draws.deal`. The last slot starts at `n_columns`, as of a deck that is spent."""
    decks = np.empty((N_DECKS, n_columns + 1), np.uint32)
    decks[:] = np.arange(n_columns + 1, dtype=np.uint32)
    return decks
