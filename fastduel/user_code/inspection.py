"""Reading a function's text and instructions, and telling a user's files from libraries."""

import ast
import dis
import functools
import inspect
import linecache
import site
import sys
import sysconfig
import types
from pathlib import Path

LIBRARY_FOLDERS = [
    Path(sysconfig.get_path("stdlib")),
    Path(sys.base_prefix, "DLLs"),  # the compiled part of the standard library, on Windows
    Path(site.getusersitepackages()),
    # On Windows the list also has the environment's root, which may hold a user's files.
    *(Path(folder) for folder in site.getsitepackages() if folder.endswith("-packages")),
]


@functools.cache
def in_library(file: str) -> bool:
    return any(Path(file).is_relative_to(folder) for folder in LIBRARY_FOLDERS)


def code_blocks(code: types.CodeType) -> list[types.CodeType]:
    """Return the code and that of all functions and classes defined within it."""
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [code, *(block for child in inner for block in code_blocks(child))]


def instructions(code: types.CodeType) -> list[dis.Instruction]:
    return [step for block in code_blocks(code) for step in dis.get_instructions(block)]


def start_of(step: dis.Instruction) -> tuple[int, int]:
    """Return the line and column at which the instruction's text begins."""
    place = step.positions or dis.Positions()
    return place.lineno or 0, place.col_offset or 0


@functools.cache
def source_lines(code: types.CodeType, file: str) -> str | None:
    """Return the code's lines, or None if there are none or the file was edited since loading."""
    try:
        text = inspect.getsource(code)
        if Path(file).is_file():
            whole_file = compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)
            return text if code in code_blocks(whole_file) else None
    except (OSError, TypeError, SyntaxError):
        return None
    return text


@functools.cache
def lambda_text(code: types.CodeType, file: str) -> str | None:
    """Return the text of this lambda alone, although its line may hold others."""
    if not source_lines(code, file):
        return None
    text = "".join(linecache.getlines(file))
    starts = [start_of(step) for step in dis.get_instructions(code) if "LOAD" in step.opname]
    holders = [
        node
        for node in ast.walk(ast.parse(text))  # outer nodes come first
        if isinstance(node, ast.Lambda) and starts and _holds(node.body, starts[0])
    ]
    return ast.get_source_segment(text, holders[-1]) if holders else None


def _holds(node: ast.expr, place: tuple[int, int]) -> bool:
    return (node.lineno, node.col_offset) <= place < (node.end_lineno, node.end_col_offset)


def module_uses(function: types.FunctionType) -> list[str]:
    """Return a dotted name, such as "numpy.random.rand", for each use of a global module."""
    chains = [""]
    for step in instructions(function.__code__):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chains[-1] += f".{step.argval}"
        else:
            value = function.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
            chains.append(value.__name__ if isinstance(value, types.ModuleType) else "_")
    return chains


def imported_names(function: types.FunctionType) -> list[str]:
    """Return every module that an import inside the function could mean."""
    package, parent, names = function.__globals__.get("__package__"), "", []
    for step in instructions(function.__code__):
        if step.opname == "IMPORT_NAME":
            name = parent = step.argval
        elif step.opname == "IMPORT_FROM":
            name = f"{parent}.{step.argval}".lstrip(".")
        else:
            continue
        names.append(name)
        if package:
            names.append(f"{package}.{name}".rstrip("."))
    return names
