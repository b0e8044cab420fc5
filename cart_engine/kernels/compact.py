"""Numba's pipeline, with one change: LLVM is asked to keep the code small.

Most of a tree's nodes hold a few rows. On those, setting up an unrolled or vectorised loop costs more than the loop.
"""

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
    """A step is only ever linked into kernels, so it is optimised and turned into machine code there, and only there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        super()._finalize_final_module()


class _Kernel(JITCodeLibrary):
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
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(_Lowering if step is NativeLowering else step, name) for step, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]
