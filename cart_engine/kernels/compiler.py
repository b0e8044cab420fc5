"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name

from cart_engine.kernels.compact import Compact

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    # Numba notices edits to a cached function's own file only, not to the kernels that it calls.
    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in sorted(here.glob("*.py")))
    # The rest is what else Numba compiles anew for, so that a folder is either complete or empty.
    setting = here, sys.version, numba.__version__, get_host_cpu_name(), os.environ.get("NUMBA_BOUNDSCHECK")
    build = hashlib.sha256(sources + repr(setting).encode()).hexdigest()[:16]
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return Path(os.environ.get("CART_KERNEL_CACHE") or user_cache / "cart-service") / build


CACHE_FOLDER = _cache_folder()
KERNELS: list[Any] = []

# With Numba's runtime off, an array view costs no atomic reference count.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile an entry point that Python calls."""
    # The folder is read as a function is decorated, so the host program's own Numba code keeps its cache.
    host_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)  # type: ignore[attr-defined]
    try:
        KERNELS.append(numba.njit(function, cache=True, pipeline_class=Compact, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = host_folder  # type: ignore[attr-defined]
    return KERNELS[-1]


def routine(function: Function) -> Function:
    """Compile a step that only kernels call."""
    return cast(Function, numba.njit(function, pipeline_class=Compact, **_INNER_OPTIONS))


def inline(function: Function) -> Function:
    """Compile a step into its callers, where a call would cost more than the step."""
    return cast(Function, numba.njit(function, forceinline=True, pipeline_class=Compact, **_INNER_OPTIONS))


def wide(function: Function) -> Function:
    """As `inline`, but not `Compact`: for a step whose loop is to be vectorised."""
    return cast(Function, numba.njit(function, forceinline=True, **_INNER_OPTIONS))
