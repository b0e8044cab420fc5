"""The engine starts where it can write nothing, as in a read-only container."""

import shutil
import subprocess
import sys
from pathlib import Path

import cart_engine
from tests.harness import cart_environment

# Permissions mean nothing to root, so the system's calls are made to refuse as a read-only mount would.
READ_ONLY = """
import os, tempfile
def refuse(*arguments, **options):
    raise OSError(30, "Read-only file system")
os.mkdir = os.makedirs = tempfile.TemporaryFile = refuse
os.access = lambda path, mode: mode != os.W_OK and os.path.exists(path)
import cart_engine
from cart_engine.kernels.compiler import KERNELS
"""
COUNT_COMPILED = "cart_engine.warm_up(); print(sum(len(each.stats.cache_misses) for each in KERNELS))"


def printed(code, folder=None, **variables):
    command, environment = [sys.executable, "-c", READ_ONLY + code], cart_environment(**variables)
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_read_only_cache_is_used():
    cart_engine.warm_up()
    assert printed(COUNT_COMPILED) == "0\n"


def test_another_installation_of_the_same_kernels_compiles_nothing(tmp_path):
    cart_engine.warm_up()
    shutil.copytree(Path(cart_engine.__file__).parent, tmp_path / "cart_engine")
    count, package = printed(f"{COUNT_COMPILED}; print(cart_engine.__file__)", tmp_path).split()
    assert (count, Path(package).parents[1]) == ("0", tmp_path)


def test_with_no_cache_the_kernels_compile_in_memory(tmp_path):
    code = "from cart_engine.learn.seeds import random_words; print(len(random_words(0, 0, 3)))"
    assert printed(code, CART_KERNEL_CACHE=str(tmp_path / "absent")) == "3\n"


def test_the_helper_of_a_first_start_reaches_prediction_without_growing():
    cart_engine.warm_up()
    code = "from cart_engine import warmup; warmup._use_roots(); print(*(k.__name__ for k in KERNELS if k.signatures))"
    reached = set(printed(code).split())
    assert {"predict", "score_steps"} <= reached and "grow" not in reached
