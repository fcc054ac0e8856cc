"""Check that an sdist and a wheel hold the right files and no others: SDIST WHEEL."""

import subprocess
import sys
import sysconfig
import tarfile
import zipfile


def tracked(*paths: str) -> list[str]:
    return subprocess.check_output(["git", "ls-files", *paths], text=True).splitlines()


def compare(archive: str, found: set[str], wanted: set[str]) -> None:
    if found != wanted:
        sys.exit(f"{archive} lacks {sorted(wanted - found)} and has {sorted(found - wanted)} extra")


sdist_path, wheel_path = sys.argv[1:]

with tarfile.open(sdist_path) as sdist:
    names = {member.name.partition("/")[2] for member in sdist if not member.isdir()}
sources = {name for name in tracked() if not name.startswith((".", "benchmarks/"))}
compare(sdist_path, names, sources | {"PKG-INFO"})

with zipfile.ZipFile(wheel_path) as wheel:
    names = {name for name in wheel.namelist() if not name.endswith("/")}
package = {name.removeprefix("python/") for name in tracked("python")}
templates = {f"treewright/{name}" for name in tracked("templates")}
extension = f"treewright/_core{sysconfig.get_config_var('EXT_SUFFIX')}"
names = {name for name in names if ".dist-info/" not in name}
compare(wheel_path, names, package | templates | {extension})
