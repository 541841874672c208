"""Read the command line, and call the step that it names."""

import argparse
import pkgutil
import sys
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from helpers import install
from helpers.genbook import project

# Each is a module of this package with `add_options` and a function of the same name.
STANDALONE_COMMANDS = {
    "train": "train a network, on the book's data or yours",
    "sample": "sample text or images from a checkpoint",
    "assign": "write an assignment's copies and autograder",
    "grade": "mark a directory of submissions",
    "upgrade": "update the `helpers` names in earlier code",
}
CHECKOUT_COMMANDS = {
    "export": ("export:export", "write the cells tagged `export` to helpers/algorithms"),
    "test": ("tasks:run_tests", "run the tests, then every chapter"),
    "check": ("tasks:run_checks", "run lint, types, and the slow notebooks and tests"),
    "colab": (
        "tasks:run_colab_tests",
        "install from a lone notebook, and run all with Colab's versions",
    ),
    "bench": ("tasks:run_benchmarks", "time the book's algorithms beside other libraries"),
}


def import_function(name: str) -> Callable:
    """This package's "module:function". Importing every command would take seconds."""
    return pkgutil.resolve_name(f"helpers.genbook.{name}")


def make_parser(commands: Container[str] = STANDALONE_COMMANDS) -> argparse.ArgumentParser:
    """Of the standalone commands, only `commands` are imported and get their options."""
    parser = argparse.ArgumentParser(
        prog="genbook", description="Copy, run and build the book Generative Models."
    )
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND").add_parser
    copy = add(
        "init", help="copy the book into a directory, keeping any file that is there"
    )
    copy.add_argument("directory", type=Path, metavar="DIR")
    build = add("build", help="execute stale notebooks, then build the site")
    build.add_argument("--pdf", action="store_true", help="print it to one PDF too")
    serve = add("serve", help="serve the built site, with its demos, to this computer")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000")
    lab = add(
        "lab", help="open JupyterLab, passing on any other options", allow_abbrev=False
    )
    lab.add_argument(
        "--instructor", action="store_true", help="show the assignments' masters"
    )
    run = add("refresh", help="execute stale notebooks and store their outputs")
    run.add_argument("notebooks", nargs="*", type=Path, help="default: all in _toc.yml")
    run.add_argument("--force", action="store_true", help="execute fresh ones too")
    for name, description in STANDALONE_COMMANDS.items():
        subparser = add(name, help=description)
        if name in commands:
            import_function(f"{name}:add_options")(subparser)
    for name, (_, description) in CHECKOUT_COMMANDS.items():
        add(name, help=description)
    return parser


def update_outputs(
    root: Path, notebooks: Sequence[Path] = (), *, force: bool = False
) -> None:
    from helpers.genbook.export import export
    from helpers.genbook.refresh import refresh

    # Later chapters import what earlier ones export, so the modules come first.
    if project.is_checkout(root):
        export(root)
    refresh(notebooks or project.list_notebooks(root), force=force)


def run_command(options: argparse.Namespace, extra_arguments: Sequence[str]) -> None:
    if options.command in STANDALONE_COMMANDS:
        import_function(f"{options.command}:{options.command}")(options)
        return
    if options.command == "init":
        from helpers.genbook.scaffold import copy_book

        copy_book(options.directory)
        return
    root = project.find_root(Path.cwd())
    if options.command == "build":
        from helpers.genbook import address, pdf, site

        address.get_repository()  # a wrong setting or a missing tool should fail at once
        if options.pdf:
            pdf.require_tools()
        update_outputs(root)
        print(f"The site is at {site.build_site(root).as_uri()}")
        if options.pdf:
            print(f"The PDF is at {pdf.print_book(root)}")
            site.link_pdf(root)
        print("To try the live demos, run `genbook serve`.")
    elif options.command == "serve":
        from helpers.genbook.serve import serve_site

        serve_site(root, options.port)
    elif options.command == "refresh":
        update_outputs(root, options.notebooks, force=options.force)
    elif options.command == "lab":
        project.require_module("jupyterlab", "jupyterlab")
        from helpers.genbook.lab import launch_lab

        launch_lab(root, extra_arguments, show_solutions=options.instructor)
    else:
        project.require_checkout(root, options.command)
        import_function(CHECKOUT_COMMANDS[options.command][0])(root)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = make_parser(arguments)  # the command's name is among them
    options, extra_arguments = parser.parse_known_args(arguments)
    if extra_arguments and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(extra_arguments)}")
    try:
        run_command(options, extra_arguments)
    except project.BookError as error:
        print(f"genbook: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if not error.name or error.name.partition(".")[0] == "helpers":
            raise
        message = f"`genbook {options.command}` needs the module {error.name}."
        print(f"genbook: {message} {install.INSTALL_ALL_HINT}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
