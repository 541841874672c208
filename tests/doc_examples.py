"""Extract the code blocks, inline code and shell commands of the user docs."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent
USER_DOCS = [
    "README.md",
    *sorted(
        f"docs/{path.name}"
        for path in ROOT.glob("docs/*.md")
        if path.name != "writing-a-chapter.md"
    ),
    "book/instructors.md",
    "book/api.md",
    "book/preface.md",
    "data/README.md",
]
FENCE = re.compile(r"(?ms)^[ \t]*(`{3,})([^\s`]*)[^\n]*\n(.*?)^[ \t]*\1[ \t]*$")
HERE_DOCUMENT = re.compile(r"(?ms)<<'?(\w+)'?\n.*?^\1$")


def read_document(name):
    return (ROOT / name).read_text(encoding="utf-8")


def find_code_blocks(markdown):
    """(language, source) of each fenced block, those inside MyST directives included."""
    blocks = []
    for _, language, source in FENCE.findall(markdown):
        blocks.append((language, textwrap.dedent(source)))
        if language.startswith("{"):
            blocks += find_code_blocks(source)
    return blocks


def find_inline_code(markdown):
    spans = re.findall(r"(`+)(.+?)\1", FENCE.sub("", markdown), re.DOTALL)
    return [" ".join(text.split()) for _, text in spans]


def find_python_examples(markdown):
    blocks = [code for language, code in find_code_blocks(markdown) if language == "python"]
    spans = find_inline_code(markdown)
    return blocks + [span for span in spans if re.match(r"from helpers\S* import ", span)]


def split_commands(script):
    """The arguments of each command in a shell script."""
    lines = HERE_DOCUMENT.sub("", script).replace("\\\n", " ").replace("&&", "\n")
    commands = (shlex.split(line, comments=True) for line in lines.splitlines())
    return [command for command in commands if command]
