"""The global names that top-level statements bind and use."""

import ast
from collections.abc import Collection, Iterable

CONDITIONALS = ast.If, ast.Try, ast.ExceptHandler, ast.With


def get_used_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}


def get_called_names(node: ast.AST) -> set[str]:
    """Names used as functions or modules are: `name(...)` and `name.attribute`."""
    operands = [n.func for n in ast.walk(node) if isinstance(n, ast.Call)]
    operands += [n.value for n in ast.walk(node) if isinstance(n, ast.Attribute)]
    return {operand.id for operand in operands if isinstance(operand, ast.Name)}


def get_bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Names bound by imports, definitions and assignments. Loops are left out."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {(n.asname or n.name).partition(".")[0] for n in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names |= get_used_names(node.targets)
        elif isinstance(node, ast.AnnAssign):
            names |= get_used_names([node.target])
        elif isinstance(node, CONDITIONALS):
            names |= get_bound_names(ast.iter_child_nodes(node))
    return names


def select_dependencies(nodes: list[ast.stmt], names: Collection[str]) -> list[ast.stmt]:
    """Those of `nodes`, in order, that bind `names` or anything that those use."""
    scopes = {node: (get_bound_names([node]), get_used_names([node])) for node in nodes}
    selected, required = set[ast.stmt](), set(names)
    while added := [n for n in nodes if n not in selected and scopes[n][0] & required]:
        selected.update(added)
        required.update(*(scopes[node][1] for node in added))
    return [node for node in nodes if node in selected]
