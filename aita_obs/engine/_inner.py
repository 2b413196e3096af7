"""The decorators for the pieces that the engine's loop is made of.

No step or instrument is ever negative. Where a piece says `max(step, 0)`, that lets the
compiler drop its check for a negative index from every array access that follows.
"""

from typing import Any, cast

import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from aita_obs._jit import kernel


class _LinkedOnly(JITCodeLibrary):
    """The code of a piece, which is optimised and assembled only within its callers.

    numba would do both for every piece, and again at each level of calls above it.
    """

    def _optimize_final_module(self) -> None:
        defined = [f for f in self._final_module.functions if not f.is_declaration]
        for function in defined:
            function.linkage = "linkonce_odr"
        self._shared_module = self._final_module.clone()
        # LLVM makes no machine code for a function that is said to be available.
        for function in defined:
            function.linkage = "available_externally"


class _PieceCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _LinkedOnly(state.targetctx.codegen(), "piece")  # type: ignore[no-untyped-call]
        state.library.enable_object_caching()
        return super().define_pipelines()  # type: ignore[no-untyped-call]


# A piece allocates nothing, and only kernels may call it. Without these options numba
# would count references to every array that it is passed, which takes half of the
# loop's time, and would spend seconds compiling an entrance for Python.
_PIECE = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": _PieceCompiler}
inner = kernel(forceinline=True, **_PIECE)
# A piece that is long and seldom reached is left out of line, which compiles sooner.
rare = kernel(**_PIECE)


def codes(count: int) -> list[int]:
    """Return the numbers from zero, for constants that are passed to pieces.

    They are NumPy's, because numba compiles a piece again for each Python literal.
    """
    return cast(list[int], list(np.arange(count)))
