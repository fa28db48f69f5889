"""The shape of the package, as docs/code.md describes it."""

import ast
import graphlib
from pathlib import Path

import pytest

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


def is_boolean(node):
    if isinstance(node, ast.BoolOp):
        return any(map(is_boolean, node.values))
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    if isinstance(node, ast.Call):
        return is_boolean(node.func)
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    says_so = name in ("bool", "any", "all", "isinstance") or name.startswith(("is_", "has_"))
    return says_so or isinstance(node, ast.Compare)


def is_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.List | ast.ListComp | ast.Tuple | ast.JoinedStr)


def multiplied_by_a_boolean(node):
    """Return the other factor, if this is a product with a boolean."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        for one, other in ((node.left, node.right), (node.right, node.left)):
            if is_boolean(other):
                return one
    return None


def hides_a_condition(node):
    if isinstance(node, ast.For | ast.comprehension):
        return is_empty_on_a_condition(node.iter)
    if isinstance(node, ast.YieldFrom):
        return is_empty_on_a_condition(node.value)
    return is_sequence(multiplied_by_a_boolean(node))


def is_empty_on_a_condition(items):
    if isinstance(items, ast.IfExp):
        return any(ast.unparse(side) in ("()", "[]", "{}") for side in (items.body, items.orelse))
    return multiplied_by_a_boolean(items) is not None


@pytest.mark.parametrize(
    ("code", "is_hidden"),
    [
        ("[note] * bool(short)", True),
        ("(count > 1) * 's'", True),
        ("f'{a}' * (not b)", True),
        ("(a,) * (b and c in d)", True),
        ("[a] * self.is_open", True),
        ("for a in items * (b == c): pass", True),
        ("for a in items if b else (): pass", True),
        ("[a for a in ([] if b else items)]", True),
        ("yield from items if b else ()", True),
        ("[None] * count", False),
        ("total += weight * (a > b)", False),
        ("for a in items if b else others: pass", False),
    ],
)
def test_a_hidden_condition_is_recognised(code, is_hidden):
    assert any(map(hides_a_condition, ast.walk(ast.parse(code)))) == is_hidden


def test_a_condition_is_an_if_and_not_a_product_or_a_loop():
    found = [
        f"{module}:{getattr(node, 'iter', node).lineno}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if hides_a_condition(node)
    ]
    assert not found, f"write an if at {', '.join(found)}"
