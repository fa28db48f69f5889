"""Numba pipelines that cut the time to compile a kernel.

Numba optimises and emits machine code for every function, with all its callees, so a deep call
tree is compiled many times over. A piece that is only ever inlined needs none of that.
"""

import functools
from typing import Any

from llvmlite import binding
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


@functools.cache
def _target_machine(triple: str, cpu: str, features: str) -> Any:
    return binding.Target.from_triple(triple).create_target_machine(cpu, features)


class _KernelLibrary(JITCodeLibrary):
    """It links each piece once, at the end, and not again at each level of the call tree."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # These are sets that keep their order, so that the code does not vary.
        self.pieces: dict[_PieceLibrary, None] = {}
        self.others: dict[Any, None] = {}

    def add_ir_module(self, module: Any) -> None:
        """Ask for compact code. Our loops are short or use explicit vectors."""
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)

    def add_llvm_module(self, module: Any) -> None:
        """Link without optimising each function, since the passes over the module repeat that."""
        self._final_module.link_in(module)

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _PieceLibrary):
            self.pieces |= {library: None, **library.pieces}
            self.others |= library.others
        else:
            self.others[library] = None

    def finalize(self) -> None:
        module = self._final_module
        own = {function.name for function in module.functions if not function.is_declaration}
        for piece in self.pieces:
            module.link_in(piece._final_module, preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = Linkage.internal
        for library in self.others:
            super().add_linking_library(library)
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Optimise once. Numba makes a first pass for the sake of reference counts."""
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        builder = binding.create_pass_builder(_target_machine(*self.codegen.magic_tuple()), options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()  # a user's function counts references
        passes.run(self._final_module, builder)


class _PieceLibrary(_KernelLibrary):
    """Only a caller that Numba's own pipeline compiles, such as a user's, will finalize it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _RememberingTyper:
    """It types each kind of call once, where Numba tries every overload of `+` at every sum."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        key = function, *args, *dict(keywords).items()
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, args, keywords)
        return self._signatures[key]


_typer_for = functools.cache(_RememberingTyper)


class _LeanCompiler(Compiler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state.typingctx = _typer_for(self.state.typingctx)

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(_LeanCompiler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()


class PieceCompiler(_LeanCompiler):
    """This compiler stops at LLVM's intermediate form."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.get_executable = _no_executable
        # Numba would look for new extensions again at each use of an array.
        context.refresh = functools.cache(context.refresh)
        self.state.library = _PieceLibrary(context.codegen(), "piece")


def _no_executable(library: Any, description: Any, environment: Any) -> Any:
    # Numba wants a distinct built-in function as a key. Nothing calls it.
    return [].clear
