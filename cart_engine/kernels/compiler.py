"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import UserProvidedCacheLocator

from cart_engine.kernels.compact import Compact

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    # Numba notices edits to a cached function's own file only, not to the kernels that it calls.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    # The rest is what else Numba compiles anew for, so that a folder is either complete or empty.
    setting = sys.version, numba.__version__, get_host_cpu_name(), os.environ.get("NUMBA_BOUNDSCHECK")
    build = hashlib.sha256(sources + repr(setting).encode()).hexdigest()[:16]
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111, which raises
    return Path(os.environ.get("CART_KERNEL_CACHE") or user_cache / "cart-service") / build


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        if folder.parts[0] != "~":  # as it stays for a user who has no home
            folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


class Locator(UserProvidedCacheLocator):
    """Numba's own locator refuses a folder that it cannot write to, even if all the code is there to be read."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        """Leave out where the package is installed, so that a second environment need not compile again."""
        return Path(py_file).parent.name

    def ensure_cache_path(self) -> None:
        if CAN_CACHE:
            super().ensure_cache_path()


CACHE_FOLDER = _cache_folder()
COMPLETE_MARK = CACHE_FOLDER / "complete"
CAN_CACHE = _is_writable(CACHE_FOLDER)
_USES_CACHE = CAN_CACHE or os.access(COMPLETE_MARK, os.R_OK)  # with neither, each process compiles for itself
KERNELS: list[Any] = []

# With Numba's runtime off, an array view costs no atomic reference count.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile an entry point that Python calls."""
    # The folder is read as a function is decorated, so the host program's own Numba code keeps its cache.
    config, ours = vars(numba.config), {"CACHE_DIR": str(CACHE_FOLDER), "CACHE_LOCATOR_CLASSES": f"{__name__}.Locator"}
    hosts = {name: config[name] for name in ours}
    config.update(ours)
    try:
        KERNELS.append(numba.njit(function, cache=_USES_CACHE, pipeline_class=Compact, **_OPTIONS))
    finally:
        config.update(hosts)
    return KERNELS[-1]


def _step(function: Function, **options: Any) -> Function:
    step = numba.njit(function, **options, **_INNER_OPTIONS)
    compile_for = step.get_call_template
    # Numba would compile the step once more for each constant that a caller gives it.
    step.get_call_template = lambda kinds, named: compile_for(tuple(map(numba.types.unliteral, kinds)), named)
    return cast(Function, step)


def routine(function: Function) -> Function:
    """Compile a step that only kernels call."""
    return _step(function, pipeline_class=Compact)


def inline(function: Function) -> Function:
    """Compile a step into its callers, where a call would cost more than the step."""
    return _step(function, forceinline=True, pipeline_class=Compact)


def wide(function: Function) -> Function:
    """As `inline`, but not `Compact`: for a step whose loop is to be vectorised."""
    return _step(function, forceinline=True)
