"""Installs the Python package in the running environment, on a library that Cargo has already built.

`maturin develop` does the same, but compiles the crate once more. Usage: develop.py LIBRARY
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import cffi

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "bindings" / "python"


def declarations() -> str:
    """The header without its includes and macros, which cffi cannot parse."""
    header = re.sub(r"#include .*", "", (ROOT / "include" / "rfms.h").read_text(encoding="utf-8"))
    return subprocess.check_output(["cc", "-E", "-P", "-undef", "-"], input=header, encoding="utf-8")


def write_native_module(library: Path) -> None:
    folder = SOURCE / "rfms" / "_native"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    ffi = cffi.FFI()
    ffi.cdef(declarations())
    ffi.set_source("ffi", None)
    ffi.emit_python_code(str(folder / "ffi.py"))
    (folder / "__init__.py").write_text(f"from .ffi import ffi\n\nlib = ffi.dlopen({str(library)!a})\n")


def install() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    subprocess.check_call([sys.executable, "-m", "pip", "install", "--quiet", *project["dependencies"]])
    Path(sysconfig.get_path("purelib"), "rfms.pth").write_text(f"{SOURCE}\n")
    command = Path(sysconfig.get_path("scripts"), "rfms")
    command.write_text(f"#!{sys.executable}\nfrom rfms.__main__ import main\n\nraise SystemExit(main())\n")
    command.chmod(0o755)


if __name__ == "__main__":
    write_native_module(Path(sys.argv[1]).resolve(strict=True))
    install()
