"""Running the code on a page of the manual, in the current folder and in the page's order."""

import contextlib
import doctest
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
_PROGRAMS = ("cc", "arm-none-eabi-gcc", "avr-gcc", "make")


def blocks(page):
    """The language and the text of each fenced block."""
    return _BLOCK.findall(page)


def prose(page):
    return _BLOCK.sub("", page)


def run_page(page, **names):
    """A `text` block is what the block before it prints, with ... for anything."""
    printed = None
    for language, code in blocks(page):
        if language == "text":
            matches = doctest.OutputChecker().check_output(code, printed, doctest.ELLIPSIS)
            assert matches, f"The page says:\n{code}\nThe code printed:\n{printed}"
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(code, names)
            printed = output.getvalue()
        elif language == "c":
            name = re.match(r"// (\S+\.c)\n", code)
            (path := Path(name[1] if name else "block.c")).write_text(code, "utf-8")
            _shell(f"cc -std=c99 -Wall -Wextra -Werror -c {path}")
        elif language == "make":
            Path("Makefile").write_text(code, "utf-8")
            _shell("make " + " ".join(re.findall(r"^([\w./]+):", code, re.M)))
        else:
            assert language == "sh", f"Nothing checks this block:\n{code}"
            printed = _shell(code)


def _shell(commands):
    for program in _PROGRAMS:
        if re.search(f"^{program} ", commands, re.M) and not shutil.which(program):
            pytest.skip(f"needs {program}")
    # The command of the treewright under test, whether or not it is installed.
    Path("bin").mkdir(exist_ok=True)
    command = Path("bin/treewright")
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m treewright "$@"\n')
    command.chmod(0o755)
    # Unlike `sh -e`, this also fails on the first command of `a && b`.
    script = 'PATH="$PWD/bin:$PATH" && ' + " && ".join(commands.splitlines())
    run = subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8", timeout=300)
    assert run.returncode == 0, f"{commands}\n{run.stdout}{run.stderr}"
    return run.stdout
