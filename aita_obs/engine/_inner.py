"""What the engine's tight loops are made of."""

import numpy as np

from aita_obs._jit import kernel

# An unsigned index spares the check for a negative one.
at = np.uint64
# For a piece of a loop, which allocates nothing and which only kernels may call. numba
# would otherwise count references to each array that it is passed, at a cost of half
# the loop's time, and spend seconds compiling entrances for Python.
inner = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True)
