"""Sets NESTdesktop up from a checkout, then runs it or its tests.

python3 installer/bootstrap.py run [ARGUMENTS…]
python3 installer/bootstrap.py test [PYTEST ARGUMENTS…]
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import system_packages

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "installer" / "constraints.txt"
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def fingerprint() -> str:
    """Changes whenever the environment has to be brought up to date."""
    inputs = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + os.fsencode(ROOT)
    return f"{hashlib.sha256(inputs).hexdigest()} {sys.version_info[:2]}"


def stamp(command: str) -> Path:
    return VENV / f"ready-to-{command}"


def is_ready(command: str) -> bool:
    return (
        PYTHON.exists() and stamp(command).exists() and stamp(command).read_text() == fingerprint()
    )


def install(command: str) -> None:
    print(
        "Installing NESTdesktop into .venv. The first time on a computer this compiles llama.cpp,\n"
        "which takes 5 to 15 minutes and shows little meanwhile. Later starts are instant.",
        file=sys.stderr,
    )
    # With this set, llama.cpp builds without the processor's vector instructions: 9 times slower.
    environment = {name: value for name, value in os.environ.items() if name != "SOURCE_DATE_EPOCH"}
    pip = [str(PYTHON), "-m", "pip"]
    project = ".[dev]" if command == "test" else "."
    steps = [[*pip, "install", "--constraint", "installer/constraints.txt", "--editable", project]]
    if not PYTHON.exists() or subprocess.run([*pip, "--version"], capture_output=True).returncode:
        steps.insert(0, [sys.executable, "-m", "venv", "--clear", str(VENV)])
    for step in steps:
        if subprocess.call(step, cwd=ROOT, env=environment, stdout=sys.stderr):
            raise SystemExit(
                "The installation failed; the messages above say why. It needs the internet and "
                "2 GB of disk. Running this again carries on from where it stopped."
            )
    for ready in {"run", command}:
        stamp(ready).write_text(fingerprint())


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in ("run", "test"):
        raise SystemExit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        raise SystemExit(f"Python 3.11 or newer is needed, and this is {sys.version.split()[0]}.")
    command, *rest = arguments
    ready = is_ready(command)
    system_packages.ensure(will_build=not ready, will_test=command == "test")
    if not ready:
        install(command)
    if command == "test":
        os.chdir(ROOT)
    line = [str(PYTHON), "-m", "pytest" if command == "test" else "nestdesktop", *rest]
    if os.name == "posix":
        os.execv(line[0], line)
    return subprocess.call(line)


if __name__ == "__main__":
    try:
        raise SystemExit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        raise SystemExit(130) from None
