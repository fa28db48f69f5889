"""Numba pipelines that cut the time to compile a kernel.

Numba optimises and emits machine code for every function, with all its callees, so a deep call
tree is compiled many times over. A piece that is only ever inlined needs none of that.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# These serve array expressions, closures, Numba's own inlining and freeing, which kernels lack.
_IDLE_PASSES = (
    "nopython_rewrites",
    "inline_closure_likes",
    "inline_inlinables",
    "inline_overloads",
    "ir_legalization",
)


class _CompactLibrary(JITCodeLibrary):
    """Our loops are short or use explicit vectors, so unrolling them would only add code."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks arguments, at length
                function.attributes.add("optnone")
                function.attributes.add("noinline")
            elif not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)

    def add_llvm_module(self, module: Any) -> None:
        """Link without optimising each function, since the passes over the module repeat that."""
        self._final_module.link_in(module)


class _UnfinishedLibrary(_CompactLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba would do this to a copy, to keep the original fit to run.
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        self._finalized = True


class _LeanCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(_LeanCompiler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state.library = _CompactLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()


class PieceCompiler(_LeanCompiler):
    """This compiler stops at LLVM's intermediate form."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.get_executable = _no_executable
        self.state.library = _UnfinishedLibrary(context.codegen(), "piece")


def _no_executable(library: Any, description: Any, environment: Any) -> Any:
    library.finalize()
    # Numba wants a distinct built-in function as a key. Nothing calls it.
    return [].clear
