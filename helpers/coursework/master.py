"""Make a cohort's copies and its marking scheme from a master notebook.

book/instructors.md describes the tags.
"""

import ast
import contextlib
import copy
import functools
import inspect
import io
import linecache
import re
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from helpers.coursework import answers, archive
from helpers.coursework.bindings import get_bound_names, select_dependencies
from helpers.coursework.key import Key
from helpers.coursework.upgrade import upgrade_sources
from helpers.coursework.worker import execute_examples

TAGS = {"install", "setup", "answers", "task", "check", "hidden", "solution"}
SOLUTION_BLOCK = re.compile(r"(?ims)^([ \t]*)#+ *BEGIN SOLUTION.*?# *END SOLUTION[^\n]*")
DELIMITER = re.compile(r"(?im)^[ \t]*#+ *(BEGIN|END) SOLUTION.*\n?")
SEED_LINE = re.compile(r"(?m)^SEED *= *\d+")
ANSWERS_CELL = '''\
# @title What the checks expect: run this cell, and leave it as it is
check = Checks(
    globals(),
    """
{packed}
""",
)'''


def get_tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


class Master:
    """The constructor runs the master's definitions, unsandboxed, but no experiment."""

    def __init__(self, name: str, notebook: NotebookNode, seed: int) -> None:
        self.name, self.seed, self.notebook = name, seed, copy.deepcopy(notebook)
        self._check_cells()
        cells = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        sources = upgrade_sources([cell.source for cell in cells])
        for cell, source in zip(cells, sources, strict=True):
            cell.source = source
        for cell in self._get_cells("setup"):
            cell.source = SEED_LINE.sub(f"SEED = {seed}", cell.source)
        self.key = self._execute_definitions()
        self.marking_record = self.key.make_record(seed, for_marking=True)

    def validate(self) -> None:
        if problems := list(self.key.find_problems(self.marking_record)):
            raise ValueError("\n".join(problems))
        for name, example in execute_examples(self.make_scheme())["check"].examples.items():
            solution = self.key.check.namespace[example.task]
            try:
                example.check_cases(solution, self.marking_record[name])
            except answers.TaskError as error:
                raise ValueError(
                    f"With only the `setup` and `check` cells, as in marking, the solution "
                    f"fails on {example.title}. {error}"
                ) from None

    def make_solution_copy(self) -> NotebookNode:
        cells = [cell for cell in self._insert_answers() if "hidden" not in get_tags(cell)]
        for cell in cells:
            cell.source = DELIMITER.sub("", cell.source).rstrip()
        return self._make_notebook(cells)

    def make_student_copy(self) -> NotebookNode:
        return self._make_notebook(self._remove_solutions(self._insert_answers()))

    def make_scheme(self) -> dict[str, Any]:
        """The examples and their expected values. It contains no solution."""
        examples = self.key.check.examples.values()
        hidden = [inspect.getsource(e.call) for e in examples if e.is_hidden]
        template = self._remove_solutions(self.notebook.cells)
        return {
            "format_version": archive.FORMAT_VERSION,
            "name": self.name,
            "seed": self.seed,
            "setup": "\n".join(cell.source for cell in self._get_cells("setup")),
            "source": "\n".join(
                [*(cell.source for cell in self._get_cells("check")), *hidden]
            ),
            "given": [cell.source for cell in template if cell.cell_type == "code"],
            "examples": {
                e.name: {
                    "task": e.task,
                    "title": e.title,
                    "marks": e.marks,
                    "hidden": e.is_hidden,
                    "tol": e.tol,
                }
                for e in examples
            },
            "record": self.marking_record,
        }

    def make_autograder(self) -> archive.Autograder:
        return archive.Autograder(self.make_scheme(), self._get_reference_sources())

    def _get_reference_sources(self) -> dict[str, str]:
        """Each task's solution, with what it uses from `task` cells except other tasks."""
        tasks = dict.fromkeys(e.task for e in self.key.check.examples.values())
        nodes = [n for cell in self._get_cells("task") for n in ast.parse(cell.source).body]
        sources = {}
        for task in tasks:
            others = tasks.keys() - {task}
            candidates = [node for node in nodes if not get_bound_names([node]) & others]
            if required := select_dependencies(candidates, [task]):
                sources[task] = "\n".join(map(ast.unparse, required))
        return sources

    def _get_cells(self, *tags: str) -> list[NotebookNode]:
        cells = (cell for cell in self.notebook.cells if cell.cell_type == "code")
        return [cell for cell in cells if get_tags(cell) & set(tags)]

    def _check_cells(self) -> None:
        """An error in a tag or a delimiter must not leak a solution to the students."""
        for tag in ("setup", "answers", "task", "check"):
            if not self._get_cells(tag):
                raise ValueError(f"It has no code cell with the tag `{tag}`.")
        if not any(SEED_LINE.search(cell.source) for cell in self._get_cells("setup")):
            raise ValueError("Its `setup` cell needs the line `SEED = 0`.")
        for number, cell in enumerate(self.notebook.cells, start=1):
            tags, source = get_tags(cell), cell.source
            if unknown := sorted(tags - TAGS - {"hide-input"}):
                raise ValueError(f"Cell {number} has the unknown tag `{unknown[0]}`.")
            if tags & {"hidden", "solution"}:
                continue
            delimiters = [word.upper() for word in DELIMITER.findall(source)]
            pair_count = max(len(delimiters) // 2, "task" in tags)
            if delimiters != ["BEGIN", "END"] * pair_count:
                raise ValueError(
                    f"Cell {number} needs a line `# BEGIN SOLUTION`, and then a line "
                    "`# END SOLUTION`, around each solution."
                )
            if re.search(r"(?m)^@?(key\.|check\.hidden)", source):
                raise ValueError(f"Cell {number} is part of the key. Tag it `hidden`.")
            if cell.cell_type != "code" and re.match(
                r"(?i)\W*(solution|answer)s?\W*[.:*\n]", source
            ):
                raise ValueError(f"Cell {number} is an answer. Tag it `solution`.")

    def _execute_definitions(self) -> Key:
        scope: dict[str, Any] = {"__name__": "master"}
        for cell in self._get_cells("setup", "answers", "task", "check", "hidden"):
            number = self.notebook.cells.index(cell) + 1
            name, source = f"<cell {number} of {self.name}>", f"{cell.source}\n"
            linecache.cache[name] = (len(source), None, source.splitlines(True), name)
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    exec(compile(source, name, "exec"), scope)
            except Exception as error:
                raise ValueError(f"Cell {number} raised {error!r}.") from error
        if not isinstance(scope.get("key"), Key):
            raise ValueError("No cell with the tag `hidden` contains `key = Key(check)`.")
        return scope["key"]

    @functools.cached_property
    def _packed_answers(self) -> str:
        return answers.pack_record(self.key.make_record(self.seed, for_marking=False))

    def _insert_answers(self) -> list[NotebookNode]:
        cells = copy.deepcopy(self.notebook.cells)
        for cell in (cell for cell in cells if "answers" in get_tags(cell)):
            cell.source = ANSWERS_CELL.format(packed=self._packed_answers)
            cell.metadata |= {"cellView": "form", "jupyter": {"source_hidden": True}}
        return cells

    @staticmethod
    def _remove_solutions(cells: list[NotebookNode]) -> list[NotebookNode]:
        kept = [cell for cell in copy.deepcopy(cells) if "hidden" not in get_tags(cell)]
        for cell in kept:
            cell.source = SOLUTION_BLOCK.sub(r"\1raise NotImplementedError", cell.source)
        return [
            new_markdown_cell("*Write your answer here.*", id=f"answer-{number}")
            if "solution" in get_tags(cell)
            else cell
            for number, cell in enumerate(kept)
        ]

    @staticmethod
    def _make_notebook(cells: list[NotebookNode]) -> NotebookNode:
        for cell in cells:
            cell.metadata.pop("tags", None)
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return new_notebook(cells=cells, metadata={"kernelspec": kernel})
