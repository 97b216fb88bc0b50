"""The project as it is installed and checked."""

import importlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    for name in ("nestdesktop", "resources"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def test_a_wheel_holds_every_file_and_runs_outside_the_checkout(checkout, command, tmp_path):
    shipped = {
        path.relative_to(checkout).as_posix().replace("resources/", "nestdesktop/resources/")
        for path in checkout.glob("*/**/*.*")
    }
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", site, checkout], check=True)
    shutil.rmtree(checkout)
    assert {name for name in shipped if not (site / name).is_file()} == set()
    # -S leaves out the editable install, so nothing can come from the real checkout.
    command.program = [sys.executable, "-S", str(site / "bin" / "nestdesktop")]
    command.environment["PYTHONPATH"] = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    assert command.set_up().json("chat", "Say hello in three words.")["reply"]


def test_each_import_contract_can_fail(checkout):
    bad = "import PySide6, chromadb, httpx, llama_cpp\nimport nestdesktop.gateway.door\n"
    (checkout / "nestdesktop" / "eq" / "bad.py").write_text(bad)
    linter = Path(sysconfig.get_path("scripts")) / "lint-imports"
    result = subprocess.run([linter, "--no-cache"], cwd=checkout, capture_output=True, text=True)
    assert "0 kept, 5 broken" in result.stdout


@pytest.fixture
def installer(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "installer")
    return importlib.import_module("bootstrap")


def test_a_user_without_root_is_given_the_exact_line(installer, monkeypatch, capsys):
    packages = installer.system_packages
    monkeypatch.setattr(packages.platform, "system", lambda: "Linux")
    monkeypatch.setattr(packages, "_loads", lambda library: "cursor" not in library)
    monkeypatch.setattr(shutil, "which", lambda program: program == "apt-get")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(subprocess, "call", lambda *_, **__: pytest.fail("it ran something"))
    with pytest.raises(SystemExit, match="Run the line above"):
        packages.ensure(will_build=True, will_test=False)
    assert (
        "sudo apt-get install -y --no-install-recommends "
        "build-essential fonts-noto-color-emoji libxcb-cursor0"
    ) in capsys.readouterr().err


def test_the_second_start_installs_nothing_until_the_pins_change(installer, monkeypatch, tmp_path):
    (constraints := tmp_path / "constraints.txt").write_text("a==1")
    steps, started = [], []
    monkeypatch.setattr(installer, "VENV", tmp_path)
    monkeypatch.setattr(installer, "CONSTRAINTS", constraints)
    monkeypatch.setattr(installer, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(installer.system_packages, "ensure", lambda **_: None)
    monkeypatch.setattr(os, "execv", lambda _program, line: started.append(line[1:]))
    monkeypatch.setattr(subprocess, "call", lambda line, **_: steps.append(line) or 0)
    installs = []
    for pins in ("a==1", "a==1", "a==2"):
        constraints.write_text(pins)
        installer.main(["run", "doctor"])
        installs.append(sum("install" in step for step in steps))
    assert installs == [1, 1, 2]
    assert started == [["-m", "nestdesktop", "doctor"]] * 3
