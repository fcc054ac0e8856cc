"""Print every package that pyproject.toml names, or with --lowest a pin at each lower bound."""

import sys
import tomllib
from itertools import chain
from pathlib import Path

settings = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))
requirements = chain(
    settings["build-system"]["requires"],
    settings["project"]["dependencies"],
    *settings["project"]["optional-dependencies"].values(),
)
if "--lowest" in sys.argv:
    print(*(line.replace(">=", "==") for line in requirements if ">=" in line), sep="\n")
else:
    print(*requirements, sep="\n")
