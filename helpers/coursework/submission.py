"""Extract the statements that a student wrote from a notebook or a script."""

import ast
import contextlib
import importlib.util
import itertools
import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from helpers.coursework.bindings import get_bound_names, get_used_names, select_dependencies
from helpers.coursework.upgrade import load_renames, upgrade_sources
from helpers.data.readers.files import is_ignored, read_text

MAX_FILE_BYTES, MAX_FILE_COUNT, MAX_STATEMENT_COUNT = 2**27, 20_000, 2000
DEFINITIONS = ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom
# Magics such as %pip, the checks, and the experiment.
SKIPPED_PREFIXES = "get_ipython().", "check('", "@check.example", "if check.ready()"
PARSE_ERRORS = SyntaxError, ValueError, RecursionError

CellNumbers = dict[ast.stmt, int]  # statements in order, with the number of their cell


class Statement(NamedTuple):
    cell: int
    source: str
    is_required: bool  # a definition, or something that a task uses


class Submission(NamedTuple):
    statements: list[Statement]
    notes: list[str]  # on whatever may have cost marks
    called_tasks: dict[str, list[str]]  # for each task, the others that it uses
    function_names: dict[str, str]  # for each task, its name in this submission


def list_files(directory: Path) -> list[Path]:
    """List every file except the system's, so that no submission is silently skipped."""
    paths = list(itertools.islice(directory.rglob("*"), MAX_FILE_COUNT + 1))
    if len(paths) > MAX_FILE_COUNT:
        raise ValueError(f"{directory} exceeds the limit of {MAX_FILE_COUNT:,} files.")
    return sorted(
        p for p in paths if p.is_file() and not is_ignored(p.relative_to(directory))
    )


def read_submission(path: Path, scheme: dict[str, Any]) -> Submission:
    """Call it from one thread only: in CPython 3.11, `ast.parse` is not thread-safe."""
    code, prose, notes = _read_statements(path)
    function_names = _match_task_names(code, scheme)
    tasks = set(function_names.values())
    template = {ast.dump(node) for source in scheme["given"] for node in _parse(source)}
    provided = {n for n in code | prose if ast.dump(n) in template or _is_stub(n, tasks)}

    # A cell that has turned into text still counts, for a task that no code defines.
    missing = tasks - get_bound_names(code.keys() - provided)
    recovered = {
        prose[n] for n in prose.keys() - provided if get_bound_names([n]) & missing
    }
    cells = {node: cell for node, cell in prose.items() if cell in recovered} | code
    executable = [n for n in cells if not ast.unparse(n).startswith(SKIPPED_PREFIXES)]
    written = [node for node in executable if node not in provided]
    if len(written) > MAX_STATEMENT_COUNT:
        raise ValueError(f"It exceeds the limit of {MAX_STATEMENT_COUNT:,} statements.")
    if absent := sorted(tasks - get_bound_names(cells)):
        notes.append(f"It lacks {', '.join(absent)}. Is it the right assignment?")
    if unknown := _find_missing_packages(written):
        notes.append(f"It imports {', '.join(unknown)}, which the marker does not have.")

    # Of the template's statements, run only those that the student's depend on.
    support = [n for n in executable if n in provided and not get_bound_names([n]) & tasks]
    nodes = select_dependencies(support, get_used_names(written)) + written
    required = set(select_dependencies(nodes, tasks))
    statements = [
        Statement(cells[node], ast.unparse(node), _is_definition(node) or node in required)
        for node in nodes
    ]
    called_tasks = {}
    for task, name in function_names.items():
        used = get_used_names(select_dependencies(nodes, [name])) - {name}
        called_tasks[task] = sorted(t for t in function_names if function_names[t] in used)
    return Submission(statements, notes, called_tasks, function_names)


def _match_task_names(nodes: Iterable[ast.stmt], scheme: dict[str, Any]) -> dict[str, str]:
    """Map each task to its earlier name if `nodes` are of an earlier copy, else to itself.

    The copy's `check("task")` calls decide, since a student may define both names.
    """
    renames = load_renames()["tasks"].get(scheme["name"], {})
    old_names = {new: old for old, new in renames.items()}
    current = {e["task"]: e["task"] for e in scheme["examples"].values()}
    earlier = {task: old_names.get(task, task) for task in current}
    checked = set()
    for node in nodes:
        match node:
            case ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(str(task))])):
                checked.add(task)
    evidence = checked, get_bound_names(nodes)
    return max(current, earlier, key=lambda m: [len(e & {*m.values()}) for e in evidence])


def _read_statements(path: Path) -> tuple[CellNumbers, CellNumbers, list[str]]:
    """Return the statements of code cells, the definitions in other cells, and notes."""
    cells = {
        number: (cell_type, source)
        for number, (cell_type, source) in enumerate(_read_cells(path), start=1)
        if cell_type == "code" or re.search(r"def \w+\(", source)
    }
    sources = upgrade_sources([source for _, source in cells.values()])
    code: CellNumbers = {}
    prose: CellNumbers = {}
    notes = []
    for (number, (cell_type, _)), source in zip(cells.items(), sources, strict=True):
        if cell_type != "code":
            prose |= dict.fromkeys(filter(_is_definition, _parse_fragments(source)), number)
            continue
        try:
            code |= dict.fromkeys(_parse(source), number)
        except PARSE_ERRORS as error:
            code |= dict.fromkeys(_parse_fragments(source), number)
            notes.append(f"Part of cell {number} is not Python: {error}.")
    return code, prose, notes


def _read_cells(path: Path) -> list[tuple[str, str]]:
    if path.suffix.lower() not in (".ipynb", ".py"):
        raise ValueError("It is not a notebook. Ask for the .ipynb file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"It exceeds the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        text = read_text(path)
        if path.suffix.lower() == ".py":
            return [("code", text)]
        # Not nbformat, whose validators take seconds to import and reject duplicate ids.
        cells = json.loads(text)["cells"]
        return [(cell["cell_type"], "".join(cell["source"])) for cell in cells]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError("It is damaged, and cannot be read as a notebook.") from error


def _parse(source: str) -> list[ast.stmt]:
    """Parse IPython's syntax, and unwrap the code inside %time, %capture and %prun."""
    nodes = []
    for node in ast.parse(TransformerManager().transform_cell(source), "cell").body:
        match node:
            case ast.Expr(
                ast.Call(
                    ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                    [
                        ast.Constant("time" | "capture" | "prun"),
                        *_,
                        ast.Constant(str(body)),
                    ],
                )
            ):
                nodes += _parse(body)
            case _:
                nodes.append(node)
    return nodes


def _parse_fragments(source: str) -> list[ast.stmt]:
    """Split `source` at unindented lines, and parse the fragments that are Python."""
    nodes = []
    for fragment in re.split(r"(?m)^(?=[^\s)\]}#])", source):
        with contextlib.suppress(*PARSE_ERRORS):
            nodes += _parse(fragment)
    return nodes


def _find_missing_packages(statements: list[ast.stmt]) -> list[str]:
    nodes = [node for statement in statements for node in ast.walk(statement)]
    modules = [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module]
    modules += [name.name for n in nodes if isinstance(n, ast.Import) for name in n.names]
    packages = {module.partition(".")[0] for module in modules} - sys.modules.keys()
    return sorted(name for name in packages if importlib.util.find_spec(name) is None)


def _is_stub(node: ast.stmt, tasks: set[str]) -> bool:
    """Whether `node` is a blank task, whose signature may be of an earlier template."""
    match node:
        case ast.FunctionDef(name, body=[ast.Raise(ast.Name("NotImplementedError"))]):
            return name in tasks
    return False


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not any(isinstance(child, ast.Call) for child in ast.walk(node))
    return isinstance(node, DEFINITIONS)
