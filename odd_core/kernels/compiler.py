"""Has numba compile each kernel that Python calls as one program, with private copies of all that it calls.

Left alone, numba optimises every callee and generates its machine code, then does both again in each of its callers.
That takes over twice as long. And a call may reach any of those copies, which round differently, so that a run which
compiles would disagree with the runs that load the cache.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite.binding import Linkage, create_pass_builder, create_pipeline_tuning_options, parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload, register_jitable

from odd_core.kernels.disk_cache import DiskCache

# The same for entry points and callees, since numba compiles its own functions again for each set of options.
_OPTIONS: Any = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_SMALL_BYTES = 14_000  # of a callee's bitcode, with all that it calls
# numba counts references atomically, which costs a loop over small slices a tenth of its time. Ours need not: a kernel
# runs on one thread, and each call gets counts of its own for its arguments.
_REFERENCE_COUNTING = """
declare void @NRT_MemInfo_call_dtor(ptr)
define linkonce_odr void @NRT_incref(ptr %count) noinline {
    %constant = icmp eq ptr %count, null
    br i1 %constant, label %done, label %change
change:
    %old = load iWORD, ptr %count
    %new = add iWORD %old, 1
    store iWORD %new, ptr %count
    br label %done
done:
    ret void
}
define linkonce_odr void @NRT_decref(ptr %count) noinline {
    %constant = icmp eq ptr %count, null
    br i1 %constant, label %done, label %change
change:
    %old = load iWORD, ptr %count
    %new = sub iWORD %old, 1
    store iWORD %new, ptr %count
    %unused = icmp eq iWORD %new, 0
    br i1 %unused, label %free, label %done
free:
    call void @NRT_MemInfo_call_dtor(ptr %count)
    br label %done
done:
    ret void
}
""".replace("WORD", str(8 * struct.calcsize("P")))


def entry_point(function: Callable[..., Any], before_compiling: Callable[[], None]) -> Any:
    """A dispatcher that loads or compiles `function` for the types of its arguments."""
    compiler: Any = partial(_ProgramCompiler, before_compiling)
    dispatcher: Any = numba.njit(function, pipeline_class=compiler, **_OPTIONS)
    dispatcher._cache = DiskCache(function)
    return dispatcher


def link_calls(stand_in: Callable[..., Any], function: Callable[..., Any]) -> None:
    """Within kernels, make a call of `stand_in` one of `function`."""
    overload(stand_in, jit_options=_OPTIONS, strict=False)(lambda *_, **__: function)


class _ProgramCompiler(Compiler):
    def __init__(self, before_compiling: Callable[[], None], *arguments: Any) -> None:
        before_compiling()
        super().__init__(*arguments)

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        from numba.np import arrayobj

        codegen = self.state.targetctx.codegen()
        self.state.library = _Program(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        # numba's lock is held, so no other compilation sees these.
        with (
            _replaced(codegen, "create_library", partial(_Callee, codegen)),
            _replaced(codegen, "_pass_builder", partial(_pass_builder, codegen._tm)),
            _replaced(arrayobj, "raise_with_shape_context", _shapes_differ),
        ):
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        """By now numba has copied the flags that callees go by."""
        self.state.flags.no_cpython_wrapper = False
        return super().define_pipelines()


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """As in numba, which also builds a pipeline of passes for each mere declaration."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _Callee(_Library):
    """Only ever linked into a program."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # There is no machine code to hold an environment.

    def _optimize_final_module(self) -> None:
        """Inner loops are a tenth quicker if they are optimised by themselves, and again where they are inlined."""
        if len(self._final_module.as_bitcode()) < _SMALL_BYTES:
            for function in _defined(self._final_module, Linkage.external):
                function.add_function_attribute("alwaysinline")
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        for variable in self._final_module.global_variables:
            if variable.linkage == Linkage.common:  # An environment, whose module loading the program would import.
                variable.linkage = Linkage.internal
        self._finalized = True


class _Program(_Library):
    def finalize(self) -> None:
        self._final_module.link_in(parse_assembly(_REFERENCE_COUNTING))  # before numba's, so that these are kept
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in _defined(self._final_module, Linkage.linkonce_odr):
            function.linkage = Linkage.internal
        super()._optimize_final_module()

    def _get_module_for_linking(self) -> Any:
        """The cache stores this beside the machine code. Nothing links to a program, so its names are enough."""
        names = (function.name for function in _defined(self._final_module, Linkage.external))
        return parse_assembly("".join(f'define void @"{name}"() {{ ret void }}' for name in names))


def _pass_builder(machine: Any, opt: int = 2, loop_vectorize: bool = True, slp_vectorize: bool = False) -> Any:
    """As in numba, but at level 2 and without interleaving: kernels run as quickly, and compile a tenth sooner."""
    options = create_pipeline_tuning_options(opt)
    options.loop_vectorization, options.slp_vectorization = bool(loop_vectorize), slp_vectorize
    options.loop_interleaving = False
    return create_pass_builder(machine, options)


def _defined(module: Any, linkage: Linkage) -> list[Any]:
    """A library's own functions are external, and those linked into it `linkonce_odr`."""
    return [function for function in module.functions if not function.is_declaration and function.linkage == linkage]


@register_jitable
def _shapes_differ(source: tuple[int, ...], target: tuple[int, ...]) -> None:
    """The error of a slice assignment. numba's own spells out the shapes, which takes seconds to compile."""
    raise ValueError("cannot assign an array to a slice of another shape")


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
