"""The decorator for the pieces that the engine's loop is made of.

No step or instrument is ever negative. Where a piece says `max(step, 0)`, that lets the
compiler drop its check for a negative index from every array access that follows.
"""

from typing import cast

import numpy as np

from aita_obs._jit import kernel

# A piece allocates nothing, and only kernels may call it. Without these options numba
# would count references to every array that it is passed, which takes half of the
# loop's time, and would spend seconds compiling an entrance for Python.
inner = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True)
# A piece that is long and seldom reached is left out of line, which compiles sooner.
rare = kernel(_nrt=False, no_cpython_wrapper=True)


def codes(count: int) -> list[int]:
    """Return the numbers from zero, for constants that are passed to pieces.

    They are NumPy's, because numba compiles a piece again for each Python literal.
    """
    return cast(list[int], list(np.arange(count)))
