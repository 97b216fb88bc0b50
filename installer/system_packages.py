"""Finds what the system lacks for building and running NESTdesktop, and gets it installed."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple


class Packages(NamedTuple):
    apt: str
    dnf: str
    pacman: str


COMPILER = Packages("build-essential", "gcc-c++ make", "base-devel")
VENV = Packages("python3-venv", "python3", "python")
EMOJI = Packages("fonts-noto-color-emoji", "google-noto-emoji-color-fonts", "noto-fonts-emoji")
QT_LIBRARIES = {
    "libEGL.so.1": Packages("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": Packages("libgl1", "libglvnd-glx", "libglvnd"),
    "libglib-2.0.so.0": Packages("libglib2.0-0", "glib2", "glib2"),
    "libdbus-1.so.3": Packages("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": Packages("libfontconfig1", "fontconfig", "fontconfig"),
    "libgssapi_krb5.so.2": Packages("libgssapi-krb5-2", "krb5-libs", "krb5"),
    "libxkbcommon-x11.so.0": Packages("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": Packages("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": Packages("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": Packages("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-shape.so.0": Packages("libxcb-shape0", "libxcb", "libxcb"),
}
TEST_PROGRAMS = {
    "Xvfb": Packages("xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"),
    "strace": Packages("strace", "strace", "strace"),
}


def missing_packages(*, will_build: bool, will_test: bool) -> list[Packages]:
    missing = [packages for name, packages in QT_LIBRARIES.items() if not _loads(name)]
    if missing:
        missing.append(EMOJI)
    if will_build and not (shutil.which("c++") and shutil.which("make")):
        missing.append(COMPILER)
    if will_build and importlib.util.find_spec("ensurepip") is None:
        missing.append(VENV)
    if will_test:
        missing += [packages for name, packages in TEST_PROGRAMS.items() if not shutil.which(name)]
    return missing


def install_commands(missing: list[Packages]) -> list[list[str]]:
    def names(manager: str) -> list[str]:
        return sorted({name for each in missing for name in getattr(each, manager).split()})

    if shutil.which("apt-get"):
        install = ["apt-get", "install", "-y", "--no-install-recommends", *names("apt")]
        return [["apt-get", "update"], install]
    if shutil.which("dnf"):
        return [["dnf", "install", "-y", *names("dnf")]]
    if shutil.which("pacman"):
        return [["pacman", "-S", "--needed", "--noconfirm", *names("pacman")]]
    raise SystemExit(
        "Install your system's equivalents of these Debian packages, then run this again:\n  "
        + " ".join(names("apt"))
    )


def ensure(*, will_build: bool, will_test: bool) -> None:
    if platform.system() == "Linux":
        if missing := missing_packages(will_build=will_build, will_test=will_test):
            _install(install_commands(missing))
    elif platform.system() == "Darwin" and will_build:
        if subprocess.run(["xcode-select", "-p"], capture_output=True).returncode:
            raise SystemExit(
                "A compiler is needed. Run this, then try again:\n  xcode-select --install"
            )
    elif will_build:
        print("This needs Visual Studio Build Tools, with its C++ workload.", file=sys.stderr)


def _install(commands: list[list[str]]) -> None:
    if os.geteuid() != 0:
        commands = [["sudo", *command] for command in commands]
        line = " && ".join(map(shlex.join, commands))
        print(f"Some system packages are needed:\n\n  {line}\n", file=sys.stderr)
        can_ask = sys.stdin.isatty() and shutil.which("sudo")
        if not can_ask or input("Run that now? [y/N] ").strip().lower() not in ("y", "yes"):
            raise SystemExit("Run the line above, then try again.")
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    # One unreachable source fails `apt-get update`, so only the install itself has to succeed.
    statuses = [
        subprocess.call(command, env=environment, stdout=sys.stderr) for command in commands
    ]
    if statuses[-1]:
        raise SystemExit(f"This failed; see the messages above:\n  {shlex.join(commands[-1])}")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
