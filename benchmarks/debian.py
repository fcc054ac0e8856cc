"""The data and programs that pip cannot install."""

from pathlib import Path

PACKAGES = {
    "dataset-fashion-mnist": Path("/usr/share/datasets/fashion-mnist"),
    "r-cran-mlbench": Path("/usr/lib/R/site-library/mlbench"),
    "r-cran-rpart": Path("/usr/lib/R/library/rpart"),
    "weka": Path("/usr/share/java/weka.jar"),
    "gcc-arm-none-eabi": Path("/usr/bin/arm-none-eabi-gcc"),
    "libnewlib-arm-none-eabi": Path("/usr/lib/arm-none-eabi/newlib"),
    "gcc-avr": Path("/usr/bin/avr-gcc"),
    "avr-libc": Path("/usr/lib/avr/include/stdint.h"),
    "simavr": Path("/usr/bin/simavr"),
    "postgresql": Path("/usr/lib/postgresql"),
}


def advice() -> str | None:
    """Say how to install the missing packages, if there are any."""
    missing = " ".join(name for name, folder in PACKAGES.items() if not folder.exists())
    return f"Some cases need Debian packages: apt-get install {missing}" if missing else None


def require(package: str) -> Path:
    """Return the package's folder, or stop the run."""
    if not PACKAGES[package].exists():
        raise SystemExit(advice())
    return PACKAGES[package]
