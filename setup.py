"""Builds the Cython kernels. HITMISS_CHECKED=1 adds bounds checks and AddressSanitizer."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("HITMISS_CHECKED") == "1"
sanitizer = ["-fsanitize=address", "-fno-omit-frame-pointer"] if checked else []
# A fused multiply-add rounds differently, and can move an IoU across a threshold.
flags = ["/O2", "/fp:strict"] if sys.platform == "win32" else ["-O3", "-ffp-contract=off"]

kernels = [
    Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        extra_compile_args=flags + sanitizer,
        extra_link_args=sanitizer,
    )
    for source in sorted(Path("src").rglob("*.pyx"))
]
directives = {"boundscheck": checked, "initializedcheck": checked, "wraparound": False, "cdivision": True}
setup(ext_modules=cythonize(kernels, build_dir="build", compiler_directives=directives, force=True))
