"""The cache's rules, on a copy of the farm beside a solver of one real kernel, which compiles in a second."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from farm.locations import CODE

SOLVER = """
def compile_kernels():
    from solver.caller import kernel
    answer = kernel()
    print(answer, "compiled" if kernel.stats.cache_misses else "loaded")
"""
KERNEL = "import numba\n{}\n@numba.njit(cache=True)\ndef {}():\n    return {}\n"


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(CODE / "farm", tmp_path / "farm")
    (tmp_path / "solver").mkdir()
    shutil.copy(CODE / "solver/lazy_exports.py", tmp_path / "solver")
    (tmp_path / "solver/__init__.py").write_text(SOLVER)
    (tmp_path / "solver/caller.py").write_text(KERNEL.format("from solver.callee import callee", "kernel", "callee()"))
    (tmp_path / "solver/callee.py").write_text(KERNEL.format("", "callee", 1))
    (tmp_path / "farm/checks/warm_up.py").write_text("def compile_kernels(): pass")
    (tmp_path / "farm/preview/rasteriser.py").write_text("def compile_kernels(): pass")
    return tmp_path


def load(tree, processes=1):
    command = [sys.executable, "-c", "from farm.store.kernel_cache import load_kernels; load_kernels()"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tree / "cache")}
    started = [
        subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.PIPE, text=True)
        for _ in range(processes)
    ]
    return sorted(process.communicate(timeout=120)[0].strip() for process in started)


def test_one_compile_for_many_processes_and_again_only_when_needed(tree):
    assert load(tree, processes=3) == ["1 compiled", "1 loaded", "1 loaded"]

    for entry in tree.glob("cache/**/*.nbc"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert load(tree) == ["1 compiled"]

    (tree / "solver/callee.py").write_text(KERNEL.format("", "callee", 22))
    assert load(tree) == ["22 compiled"]


@pytest.mark.parametrize("folder", ["farm/checks", "farm/preview"])
def test_a_callee_in_the_farm_is_part_of_the_key(tree, folder):
    imported = f"from {folder.replace('/', '.')}.callee import callee"
    (tree / "solver/caller.py").write_text(KERNEL.format(imported, "kernel", "callee()"))
    for answer in (1, 22):
        (tree / folder / "callee.py").write_text(KERNEL.format("", "callee", answer))
        assert load(tree) == [f"{answer} compiled"]


def test_every_kernel_is_loaded_and_in_the_key():
    files = [file for name in ("farm", "rigs", "solver") for file in (CODE / name).rglob("*.py")]
    with_kernels = [file.relative_to(CODE) for file in files if re.search("^@kernel", file.read_text(), re.M)]
    assert {file.parent.as_posix() for file in with_kernels if file.parts[0] != "solver"} == {
        "farm/checks",
        "farm/preview",
    }
    script = """
import sys
from farm.store.kernel_cache import load_kernels
load_kernels()
for module in sys.argv[1:]:
    for each in vars(sys.modules[module]).values():
        if getattr(each, "targetoptions", {}).get("nogil"):
            print(bool(each.signatures))
"""
    modules = [".".join(file.with_suffix("").parts) for file in with_kernels]
    assert set(subprocess.check_output([sys.executable, "-c", script, *modules], cwd=CODE).split()) == {b"True"}
