"""Format a suggested command for the user's shell."""

import shlex
import subprocess
import sys
from pathlib import Path


def format_command(*arguments: str | Path) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(argument) for argument in arguments])
