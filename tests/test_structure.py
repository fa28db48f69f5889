"""The shape of the package, as docs/code.md describes it."""

import ast
import graphlib
from pathlib import Path

import fastduel as fd

ROOT = Path(fd.__file__).parent
LAYERS = [
    "versions",
    "support",
    "display",
    "kernels",
    "user_code",
    "readers",
    "problems",
    "world",
    "estimators",
    "policies",
    "engine",
    "storage",
    "agent",
    "sweeps",
    "fitting",
    "analysis",
    "api",
    "plugin",
    "theory",
    "paper",
    "public",
    "cli",
]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
    for path in ROOT.rglob("*.py")
    if not path.name.startswith("__")
}


def imports_of(tree):
    """Return the package's modules and names that a tree imports, inside functions too."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name[9:] for name in names if name.startswith("fastduel.")}


def test_imports_run_down_the_layers_and_never_in_a_circle():
    graph = {module: imports_of(tree) & TREES.keys() for module, tree in TREES.items()}
    graphlib.TopologicalSorter(graph).prepare()
    for module, imported in graph.items():
        for other in imported:
            upper, lower = (LAYERS.index(name.partition(".")[0]) for name in (module, other))
            assert upper >= lower, f"{module} imports {other}"


def test_no_module_reaches_into_anothers_private_members():
    for module, tree in TREES.items():
        nodes = list(ast.walk(tree))
        uses = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.attr for node in uses if ast.unparse(node.value) in ("self", "super()")}
        own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {
            node.target.id
            for node in nodes
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        }
        used = {node.attr for node in uses} | {name.rpartition(".")[2] for name in imports_of(tree)}
        private = {name for name in used if name.startswith("_") and not name.endswith("__")}
        assert private <= own | {"_replace", "_make", "_fields", "_exit", "_getvalue"}, module
