"""Random whole numbers in kernels, from a state of one uint64."""

from numba import uint64

from shadowsift.runtime.native.jit import helper


@helper
def advance(state: int) -> int:
    """Knuth's 64-bit linear congruential step. Only the upper bits are used."""
    return state * uint64(6364136223846793005) + uint64(1442695040888963407)


@helper
def scale(state: int, bound: int) -> int:
    """From 0 to `bound - 1`."""
    return ((state >> uint64(32)) * uint64(bound)) >> uint64(32)
