"""Measures a `predict_row` function: its flash on Cortex-M0+, and its cycles on ATmega328P."""

import re
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import debian
from .embedded_peers import Source, predict_row

COMPILE_LIMIT = 10  # seconds, for each program
C_TYPES = {"float": "float", "int16": "int16_t"}

_CALLER = """
R predict_row(const T *x);
int main(void) { *(volatile R *)0x20001000 = predict_row((const T *)0x20000000); }
"""

# Timer1 counts cycles. The program prints "cycles:class" for each row.
_TIMER = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>
int predict_row(const T *x);
static const T rows[][%(n_features)d] PROGMEM = {%(rows)s};
static void print(unsigned number, char end) {
    char digits[6];
    for (char *digit = utoa(number, digits, 10); *digit; ++digit) UDR0 = *digit;
    UDR0 = end;
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    TCCR1B = 1 << CS10;
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; ++i) {
        static T x[%(n_features)d];
        memcpy_P(x, rows[i], sizeof x);
        TCNT1 = 0;
        const int y = predict_row(x);
        print(TCNT1, ':');
        print(y, '\\n');
    }
    cli();
    sleep_mode();
}
"""


class Unbuildable(Exception):
    """Why a program could not be measured."""


class Footprint(NamedTuple):
    flash: int
    ram: int


def _run(command: list[str], folder: str) -> str:
    # `timeout` also stops the compiler's own children.
    limited = ["timeout", str(COMPILE_LIMIT), *command]
    done = subprocess.run(limited, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode == 124:
        raise Unbuildable(f"over {COMPILE_LIMIT} s")
    if re.search(r"will not fit|not within region", done.stderr):
        raise Unbuildable("too big")
    if done.returncode:
        raise RuntimeError(done.stderr[:2000])
    return done.stdout + done.stderr


def _build_and_run(
    compiler: list[str], source: Source, input_type: str, main: str, tool: list[str]
) -> str:
    compiler = [*compiler, "-w", "-ffunction-sections", "-fdata-sections"]
    compiler += ["-include", "stdint.h", f"-DT={C_TYPES[input_type]}", f"-DR={source.result}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(source.text)
        Path(folder, "main.c").write_text(main)
        _run([*compiler, *source.flags, "-c", "model.c"], folder)
        _run([*compiler, "-Wl,--gc-sections", "main.c", "model.o", "-lm"], folder)
        return _run([*tool, "a.out"], folder)


@cache
def _linked_size(source: Source, input_type: str) -> Footprint:
    debian.require("gcc-arm-none-eabi")
    debian.require("libnewlib-arm-none-eabi")
    compiler = ["arm-none-eabi-gcc", "-mcpu=cortex-m0plus", "-mthumb", "-Os", "-nostartfiles"]
    compiler += ["--specs=nano.specs", "-Wl,--entry=main"]
    printed = _build_and_run(compiler, source, input_type, _CALLER, ["arm-none-eabi-size", "-A"])
    sizes = Counter({name: int(size) for name, size in re.findall(r"(\.\S+) +(\d+)", printed)})
    flash = sum(sizes[name] for name in (".text", ".rodata", ".ARM.exidx", ".ARM.extab", ".data"))
    return Footprint(flash, sizes[".data"] + sizes[".bss"])


def footprint(source: Source, input_type: str) -> Footprint:
    """What a program grows by when this replaces a `predict_row` that does nothing."""
    empty = _linked_size(Source(predict_row("return 0;"), (), source.result), input_type)
    full = _linked_size(source, input_type)
    return Footprint(full.flash - empty.flash, full.ram - empty.ram)


def cycles(source: Source, input_type: str, X: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean cycles a row with the better of -Os and -O2, and each row's class."""
    for package in ("gcc-avr", "avr-libc", "simavr"):
        debian.require(package)
    rows = ",".join(f"{{{','.join(map(repr, row))}}}" for row in X.tolist())
    main = _TIMER % {"n_features": X.shape[1], "rows": rows}
    simulator = ["simavr", "-m", "atmega328p", "-f", "16000000"]
    runs = []
    for level in ("-Os", "-O2"):
        compiler = ["avr-gcc", "-mmcu=atmega328p", level]
        try:
            printed = _build_and_run(compiler, source, input_type, main, simulator)
        except Unbuildable:
            if not runs:
                raise
        else:
            counts, classes = np.array(re.findall(r"(\d+):(\d+)", printed), int).T
            runs.append((float(counts.mean()), classes))
    return min(runs, key=lambda run: run[0])
