"""Builds the Cython kernels. HITMISS_CHECKED=1 adds bounds checks and AddressSanitizer, and takes plain C for SSE2."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

CHECKED = os.environ.get("HITMISS_CHECKED") == "1"
# Cython generates this module. It holds the memoryview support, which each kernel would otherwise compile for itself.
SHARED = "hitmiss._core._cython_shared"
# On many Intel processors, a tight loop takes up to 1.6 times as long if a jump happens to cross a 32-byte boundary.
ALIGNED_JUMPS = "-Wa,-mbranches-within-32B-boundaries"
# Built against Python 3.11's stable ABI, one wheel serves every later Python. A free-threaded Python has no such ABI.
# A build in place keeps the usual file names, since Python would prefer any older kernels under those to the new ones.
STABLE_ABI = "bdist_wheel" in sys.argv and not sysconfig.get_config_var("Py_GIL_DISABLED")
DIRECTIVES = {
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    # The kernels are private, so they need no support for pickling or for inspection.
    "auto_pickle": False,
    "binding": False,
}


def extension(name: str, sources: list[str], optimisation: str) -> Extension:
    macros = [("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else []
    built = Extension(
        name, sources, include_dirs=["src/hitmiss/_core"], define_macros=macros, py_limited_api=STABLE_ABI
    )
    # A fused multiply-add rounds differently, and can move an IoU across a threshold.
    if sys.platform == "win32":
        built.extra_compile_args = ["/O2", "/fp:strict"]
    elif CHECKED:
        built.define_macros.append(("HITMISS_PORTABLE", "1"))
        built.extra_link_args = ["-fsanitize=address", "-fno-omit-frame-pointer"]
        built.extra_compile_args = [optimisation, "-ffp-contract=off", "-g", *built.extra_link_args]
    else:
        built.extra_compile_args = [optimisation, "-ffp-contract=off", "-g0"]
    return built


def kernel(source: Path) -> Extension:
    name = ".".join(source.relative_to("src").with_suffix("").parts)
    return extension(name, [source.as_posix()], "-O3")


class BuildKernels(build_ext):
    """Runs Cython only when the kernels are built. An installer also runs this file just to read the metadata."""

    def build_extensions(self) -> None:
        generated = cythonize(
            self.extensions,
            build_dir="build",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED,
            force=True,
        )
        c_files = {each.name: each.sources for each in generated}
        alignment = [ALIGNED_JUMPS] if sys.platform == "linux" and self.compiler_takes(ALIGNED_JUMPS) else []
        for each in self.extensions:
            each.sources = c_files[each.name]
            each.extra_compile_args += alignment
        super().build_extensions()

    def compiler_takes(self, flag: str) -> bool:
        probe = Path("build/probe.c")
        probe.write_text("int probe;\n")
        try:
            self.compiler.compile([str(probe)], self.build_temp, extra_postargs=[flag])
        except CompileError:
            return False
        return True


shared = extension(SHARED, [], "-O1")  # it runs once for each call, not for each row
kernels = [kernel(source) for source in sorted(Path("src").rglob("*.pyx"))]
setup(
    ext_modules=[shared, *kernels],
    cmdclass={"build_ext": BuildKernels},
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311" if STABLE_ABI else False},
    },
)
