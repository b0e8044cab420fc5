"""Numba's pipeline, changed to make small code, and to make it soon.

Most of a tree's nodes hold a few rows. On those, setting up an unrolled or vectorised loop costs more than the loop.
"""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _Lower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


class _Step(JITCodeLibrary):
    """A step is only ever linked into kernels, so it is optimised and made machine code only there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Kernels link a copy, which is taken first. Numba's engine then gets the step's globals and no code.
        self._finalized = True
        self._get_module_for_linking()
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        super()._finalize_final_module()


class _Kernel(JITCodeLibrary):
    """A kernel owns its copies of the steps, so LLVM may drop the arguments that they do not use."""

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "compact_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        kind = _Step if state.flags.no_cpython_wrapper else _Kernel
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().run_pass(state)


class Compact(CompilerBase):
    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, which would be searched for cycles again and again
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(_Lowering if step is NativeLowering else step, name) for step, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]
