"""Every command in the user docs runs, or is listed here with the reason why not."""

import importlib.util
import re
import shlex

import pytest
from doc_examples import (
    ROOT,
    USER_DOCS,
    find_code_blocks,
    find_inline_code,
    read_document,
    split_commands,
)
from doc_files import create_named_files

from helpers.genbook.cli import main, make_parser

PLACEHOLDERS = {
    "DIR": "my-book",
    "FILE": "private/hmm.ipynb",
    "FOLDER": "handed-in",
    "MODEL": "vae",
    "NAME": "private/hmm.ipynb",
    "NOTEBOOK": "chapter.ipynb",
    "OPTION": "--no-browser",
}
# Appended to a command, whose own values they override.
EXTRA_OPTIONS = {
    "train": ["--steps", "1"],
    "sample": ["-n", "1"],
    "grade": ["--seconds", "300"],  # no timeout on a loaded machine
}
PARSED_SUBCOMMANDS = {
    "build": "builds the whole site; test_genbook.py builds a small book",
    "refresh": "executes every chapter; test_genbook.py refreshes a small book",
    "export": "writes into the clone; test_genbook.py exports a small book",
    "lab": "starts a server; test_browser.py starts it",
    "serve": "starts a server; test_site_build.py starts it",
    "test": "runs this suite",
    "check": "runs the slow suites",
    "colab": "runs test_colab.py",
    "bench": "takes an hour",
}
# Any genbook command, make target, module or script among their arguments is checked.
UNEXECUTED_PROGRAMS = {
    "make": "installs the environment, and then calls genbook",
    "python": "creates an environment, or runs a benchmark for minutes",
    "pip": "needs a package index; test_packaging.py installs the package",
    ".venvScriptsactivate": "is for Windows; shlex drops its backslashes",
    "accelerate": "starts several processes; test_training.py launches two",
    "docker": "needs a Docker daemon",
    "mkdir": "prepares a directory for docker",
    "cd": "only genbook commands that are parsed follow it",
}
INLINE_COMMAND = re.compile(r"(\w+=\S+ )*(genbook|make|python|accelerate) ")


def parse_script(script, document):
    """Commands with placeholders filled in, and with optional `[...]` parts included."""
    script = re.sub(r"(?<= )\[([^]]*?)( \.\.\.)?\]", r"\1", script)
    if document != "README.md":  # hmm is slow to evaluate, so others use a small master
        script = re.sub(r"\b(assign|grade) hmm(?!\S)", r"\1 NAME", script)
    script = re.sub(r"\b[A-Z]+\b", lambda word: PLACEHOLDERS.get(word[0], word[0]), script)
    return split_commands(script)


def find_genbook_arguments(command):
    """The arguments after `genbook`, even if another program launches it, or None."""
    for index, word in enumerate(command):
        if word in ("genbook", "helpers.genbook"):
            return command[index + 1 :]
    return None


def collect_cases():
    """A case for each bash block, and for each distinct inline command."""
    blocks, inline_commands = [], {}
    for document in USER_DOCS:
        markdown = read_document(document)
        for language, source in find_code_blocks(markdown):
            if language == "bash":
                commands = parse_script(source, document)
                label = f"{document}: {shlex.join(commands[0])}"
                blocks.append(pytest.param(commands, id=label))
        for span in filter(INLINE_COMMAND.match, find_inline_code(markdown)):
            inline_commands |= {
                shlex.join(words): words for words in parse_script(span, document)
            }
    return blocks, inline_commands


BASH_BLOCKS, INLINE_COMMANDS = collect_cases()


def assert_arguments_parse(arguments):
    _, unrecognized = make_parser().parse_known_args(arguments)
    assert not unrecognized or arguments[0] == "lab"  # lab forwards them to JupyterLab


def assert_target_exists(program, *arguments):
    if program == "make":
        rules = re.findall(r"(?m)^([\w -]+):", (ROOT / "Makefile").read_text())
        assert {word for word in arguments if "=" not in word} <= {*" ".join(rules).split()}
    elif program == "python" and arguments[0] == "-m":
        module_path = ROOT / f"{arguments[1].replace('.', '/')}.py"
        assert module_path.is_file() or importlib.util.find_spec(arguments[1])
    elif program == "python":
        assert (ROOT / arguments[0]).is_file()


def run_command(command, monkeypatch):
    while re.match(r"\w+=", command[0]):
        monkeypatch.setenv(*command[0].split("=", 1))
        command = command[1:]
    arguments = find_genbook_arguments(command)
    if arguments is not None:
        assert_arguments_parse(arguments)
    if command[0] != "genbook":
        assert command[0] in UNEXECUTED_PROGRAMS, f"No test runs `{shlex.join(command)}`."
        assert_target_exists(*command)
    elif arguments[0] not in PARSED_SUBCOMMANDS:
        create_named_files(arguments)
        exit_code = main(arguments + EXTRA_OPTIONS.get(arguments[0], []))
        assert exit_code == 0, shlex.join(command)


def is_fragment(arguments, capsys):
    """Whether prose names a command without its values, as in `genbook train --data`."""
    try:
        make_parser().parse_known_args(arguments)
    except SystemExit:
        return bool(re.search("are required|expected one arg", capsys.readouterr().err))
    return False


def test_readme_commands_are_extracted():
    assert any(case.id.startswith("README.md: genbook") for case in BASH_BLOCKS)
    assert "genbook train vae" in INLINE_COMMANDS


@pytest.mark.parametrize("commands", BASH_BLOCKS)
def test_bash_block_runs(commands, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in commands:
        run_command(command, monkeypatch)


@pytest.mark.parametrize("command", INLINE_COMMANDS.values(), ids=INLINE_COMMANDS.keys())
def test_inline_command_runs(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arguments = find_genbook_arguments(command)
    if arguments and is_fragment(arguments, capsys):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([arguments[0], "--help"])
        known_options = set(re.findall(r"-[\w-]+", capsys.readouterr().out))
        assert {word for word in arguments if word.startswith("-")} <= known_options
    else:
        run_command(command, monkeypatch)
