"""Checks each model, and that each of its broken variants fails for the reason expected.

Neither tool's exit status can be relied on, so a verdict is read from what the tool prints.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from variants import DEADLOCK, RECOVERY, UNDO_LOG, Variant

PROOFS = Path(__file__).parent


class Failure(Exception):
    """A check did not end as it must."""


def run(directory: Path, *command: str) -> str:
    done = subprocess.run(
        command,
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return done.stdout


def dafny(model: Path, variant: Variant | None) -> list[str]:
    """The lines of the model that Dafny cannot prove."""
    only = [f"/proc:*.{variant.method}"] if variant else []
    output = run(
        model.parent, "dafny", "/compile:0", "/errorTrace:0", *only, model.name
    )
    # Debian's Dafny sets an option that its Z3 no longer has, and Z3 then lists all the others.
    output = re.sub(
        r"(?m)^(.*'model_compress'|Legal parameters are:|  \w+ \(.*)\n", "", output
    )
    verdict = re.search(r"(?m)finished with (\d+) verified, (\d+) errors?$", output)
    if not verdict or verdict.groups() == ("0", "0"):
        raise Failure(f"Dafny reached no verdict:\n{output}")
    lines = model.read_text().splitlines()
    numbers = re.findall(r"\.dfy\((\d+),\d+\): (?:Error|Related location)", output)
    if verdict[2] != "0" and not numbers:
        raise Failure(f"Dafny named no line for its errors:\n{output}")
    return [f"{number}: {lines[int(number) - 1].strip()}" for number in numbers]


def spin(model: Path, variant: Variant | None) -> list[str]:
    """The first violation in the model, if a complete search finds any."""
    if variant:
        # One fault may break several properties, so all but the expected one are switched off.
        others = rf"(?m)^(#define (?!{variant.reason}\()\w+\(\w+\)) assert.*$"
        model.write_text(re.sub(others, r"\1 skip", model.read_text()))
    output = run(model.parent, "spin", "-a", model.name)
    # A variant's search ends early, so compiling it well would cost more than it saves.
    output += run(
        model.parent,
        "cc",
        "-O0" if variant else "-O1",
        "-DSAFETY",
        "-w",
        "-o",
        "pan",
        "pan.c",
    )
    if not (model.parent / "pan").exists():
        raise Failure(f"Spin made no verifier:\n{output}")
    asserted = variant and variant.reason != DEADLOCK
    output = run(model.parent, "./pan", "-w23", *(["-E"] if asserted else []))
    if violations := re.findall(r"(?m)^pan:1: (.*) \(at depth \d+\)$", output):
        # Spin reports an index out of range as an assertion too, but not in parentheses.
        expected = asserted and violations[0].startswith("assertion violated (")
        return [variant.reason] if expected else violations
    if "errors: 0" not in output or re.search(
        "Search not completed|depth too small", output
    ):
        raise Failure(f"The search was not completed:\n{output}")
    if not variant and any(
        int(count) for count in re.findall(r"\((\d+) of \d+ states\)", output)
    ):
        raise Failure(f"Some of the model never runs:\n{output}")
    return []


def check(name: str, tool, variant: Variant | None) -> str:
    text = (PROOFS / name).read_text()
    if variant:
        if text.count(variant.old) != 1:
            raise Failure(f"The model must hold this exactly once:\n{variant.old}")
        text = text.replace(variant.old, variant.new)
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, name)
        model.write_text(text)
        faults = tool(model, variant)
    found = "\n".join(faults) or "nothing"
    if variant is None:
        if faults:
            raise Failure(f"It fails at:\n{found}")
        return "holds"
    if variant.reason not in found:
        raise Failure(f"It must fail at '{variant.reason}', but fails at:\n{found}")
    return "is rejected"


def main(word: str = "") -> int:
    models = [("undo_log.dfy", dafny, UNDO_LOG), ("recovery.pml", spin, RECOVERY)]
    checks = {name: (name, tool, None) for name, tool, _ in models}
    for name, tool, variants in models:
        checks |= {f"{name}, {it.fault},": (name, tool, it) for it in variants}
    checks = {title: arguments for title, arguments in checks.items() if word in title}
    if not checks:
        sys.exit(f"prove: no check has '{word}' in its name")
    failures = 0
    with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
        results = {
            title: pool.submit(check, *arguments) for title, arguments in checks.items()
        }
        for title, result in results.items():
            try:
                print(f"ok      {title} {result.result()}", flush=True)
            except Failure as failure:
                failures += 1
                print(f"FAILED  {title}\n{failure}", flush=True)
            except FileNotFoundError as error:
                sys.exit(
                    f"prove: {error.filename} is missing; `make prove` installs it"
                )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
