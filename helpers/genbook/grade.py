"""`genbook grade`: mark a directory of submissions."""

import argparse
import operator
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers.coursework import archive, gradebook, grading, landlock
from helpers.coursework.process import Limits
from helpers.coursework.submission import list_files
from helpers.genbook import project
from helpers.genbook.project import BookError

NO_LANDLOCK_NOTICE = (
    "This system has no Landlock, so only Python restricts what submissions can access. "
    "The instructors' guide shows how to mark in a container."
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add, defaults = parser.add_argument, Limits()
    add("name", metavar="NAME", help="as for `assign`, or the autograder that it wrote")
    add("directory", type=Path, metavar="DIR", help="the submissions, at any depth")
    add("--seed", type=int, help="as for `assign`; default: 0")
    add("--out", type=Path, help="default: DIR-marks, beside DIR")
    add("--force", action="store_true", help="replace existing marks")
    add("--seconds", type=float, default=defaults.seconds, help="for one step; default: 30")
    add("--memory", type=float, default=defaults.gigabytes, help="GB for each; default: 4")
    add("--jobs", type=int, default=min(4, os.cpu_count() or 1), help="marked at a time")


def grade(options: argparse.Namespace) -> None:
    directory = options.directory.resolve()
    output_directory = options.out or Path(os.path.relpath(f"{directory}-marks"))
    table_path = output_directory / "gradebook.csv"
    if not all(number > 0 for number in (options.seconds, options.memory, options.jobs)):
        raise BookError("--seconds, --memory and --jobs must be positive.")
    if output_directory.resolve().is_relative_to(directory):
        raise BookError("--out must be outside the directory of submissions.")
    if (
        table_path.exists() or (output_directory / "feedback").exists()
    ) and not options.force:
        raise BookError(
            f"{output_directory} contains marks. Choose another --out, or pass --force."
        )
    defaults = Limits()
    total_seconds = defaults.total_seconds * max(1, options.seconds / defaults.seconds)
    limits = Limits(options.seconds, options.memory, total_seconds)
    with project.report_errors():
        gradebook.read_table(table_path)  # to fail before the marking, not after it
        paths = list_files(directory)
        if not any(path.suffix.lower() in (".ipynb", ".py") for path in paths):
            raise BookError(
                f"{options.directory} is not a directory of notebooks. Is it zipped?"
            )
        autograder, results = _load_autograder(options.name, options.seed), {}
        if not landlock.get_abi_version():
            print(NO_LANDLOCK_NOTICE)
        jobs = [grading.prepare_grading(path, autograder, limits) for path in paths]
        pool = ThreadPoolExecutor(options.jobs)
        try:
            for path, result in zip(paths, pool.map(operator.call, jobs), strict=True):
                name = path.relative_to(directory).as_posix()
                results[name] = result
                print(
                    f"{name!r}: {gradebook.format_total(result)}", *result.notes, flush=True
                )
        finally:
            pool.shutdown(cancel_futures=True)
        for name, result in results.items():
            gradebook.write_feedback(
                name, result, output_directory / "feedback" / f"{name}.txt"
            )
        gradebook.write_table(results, table_path)
    print(f"Wrote {table_path}, and the feedback in {output_directory / 'feedback'}")
    if failed := [name for name, result in results.items() if result.has_marker_error]:
        raise BookError(
            f"The marker failed on {len(failed)} of {len(results)} submissions, starting "
            f"with {failed[0]!r}. Their marks are incomplete: see the `notes` column."
        )


def _load_autograder(name: str, seed: int | None) -> archive.Autograder:
    if not name.lower().endswith(".zip"):
        from helpers.genbook.assign import load_master  # nbformat is slow to import

        return load_master(name, seed or 0).make_autograder()
    if seed is not None:
        raise BookError("An autograder contains its seed. Omit --seed.")
    try:
        with zipfile.ZipFile(name) as zip_file:
            zip_file.getinfo(archive.SCHEME_MEMBER)
            return archive.read_autograder(zipfile.Path(zip_file))
    except (zipfile.BadZipFile, KeyError) as error:
        raise BookError(f"{name} is not an autograder from `genbook assign`.") from error
