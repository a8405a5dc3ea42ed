"""The oracle for docs/deploying.md: builds C for an AVR and for a Cortex-M0, measures it, and runs it in simavr.

Nothing here imports socbench.
"""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
# As Arduino, PlatformIO and the chips' makers build: for size, and without what nothing calls.
SMALL = ["-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
# The first has 16 kB of RAM, and the second 256 kB of flash.
AVR, LARGE_AVR = "atmega1284p", "atmega2560"
CHIPS = {
    "avr": ["avr-gcc", f"-mmcu={AVR}"],
    "large avr": ["avr-gcc", f"-mmcu={LARGE_AVR}"],
    "arm": ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "--specs=nano.specs", "--specs=nosys.specs"],
}
# Sends each row's answers as hexadecimal bytes, and then the cycles that they took.
_FIRMWARE = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <math.h>
#include <stdint.h>
%(declarations)s
static const %(cell)s ROWS[%(n_rows)d][%(n_columns)d] PROGMEM = {%(rows)s};
static volatile uint16_t overflows;
ISR(TIMER1_OVF_vect) { overflows++; }
static void put(char letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = letter; }
static void send(const void *value, unsigned size) {
    for (const uint8_t *byte = value; size--; byte++) {
        put("0123456789abcdef"[*byte >> 4]);
        put("0123456789abcdef"[*byte & 15]);
        if (size %% 32 == 0) put('\\n');
    }
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    TIMSK1 = 1 << TOIE1;
    sei();
    for (int i = 0; i < %(n_rows)d; i++) {
        %(cell)s row[%(n_columns)d];
        %(answer)s out[%(n_answers)d];
        memcpy_P(row, ROWS[i], sizeof row);
        overflows = TCNT1 = 0;
        TCCR1B = 1;
        %(call)s;
        cli();
        const uint16_t low = TCNT1;
        const uint32_t cycles = (uint32_t)(overflows + ((TIFR1 & 1 << TOV1) && low < 1000)) << 16 | low;
        TCCR1B = 0;
        sei();
        send(out, sizeof out);
        send(&cycles, 4);
    }
    put('\\n');
    cli();
    sleep_mode();
}
"""
_TYPES = {"float": "<f4", "double": "<f4", "int16_t": "<i2", "int": "<i2", "int32_t": "<i4"}


def run(*command, folder=None):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout + done.stderr


@contextmanager
def built(chip, files, *options):
    """The program of these files, by name. Those that end in .c are compiled."""
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        sources = [name for name in files if name.endswith(".c")]
        run(*CHIPS[chip], *SMALL, *options, *sources, "-lm", "-o", "program.elf", folder=folder)
        yield Path(folder, "program.elf")


def sizes(program):
    """Its bytes of flash, and of RAM that is not the stack."""
    text, data, zeroed = map(int, run("size", program).splitlines()[1].split()[:3])
    return text + data, data + zeroed


def added_by(source, functions, chip="avr", options=STRICT):
    """The bytes of flash and of static RAM that those functions add to an empty program."""
    main = {"main.c": "int main(void) { return 0; }\n"}
    kept = [f"-Wl,--require-defined={name}" for name in functions]
    with built(chip, main) as empty, built(chip, main | {"model.c": source}, *options, *kept) as program:
        return tuple(np.subtract(sizes(program), sizes(empty)).tolist())


def symbols(source, chip):
    """What an object file defines for others, and what it needs from libraries."""
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(source)
        run(*CHIPS[chip], "-Os", *STRICT, "-c", "model.c", folder=folder)
        lines = [line.split()[-2:] for line in run("nm", "-g", "model.o", folder=folder).splitlines()]
    return {name for kind, name in lines if kind != "U"}, {name for kind, name in lines if kind == "U"}


def simulated(source, declarations, call, rows, cell, answer, n_answers=1, chip="avr", options=STRICT):
    """Runs the `call`, which reads `row` and writes `out`, on each row. Gives the answers and the cycles."""
    spelled = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
    written = ",".join("{" + ",".join(spelled.get(str(x), str(x)) for x in row) + "}" for row in rows.tolist())
    firmware = _FIRMWARE % {
        "declarations": declarations,
        "call": call,
        "rows": written,
        "n_rows": len(rows),
        "n_columns": rows.shape[1],
        "cell": cell,
        "answer": answer,
        "n_answers": n_answers,
    }
    with built(chip, {"main.c": firmware, "model.c": source}, *options) as program:
        output = run("simavr", "-m", CHIPS[chip][1].removeprefix("-mmcu="), "-f", "16000000", program)
    # simavr shows each line in green, and its end as dots.
    sent = bytes.fromhex("".join(re.findall(r"\x1b\[32m([0-9a-f]*)", output)))
    results = np.frombuffer(sent, [("answers", _TYPES[answer], (n_answers,)), ("cycles", "<u4")])
    assert len(results) == len(rows), output[-500:]
    return results["answers"], results["cycles"]
