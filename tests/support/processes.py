"""Runs the installed command as a user would."""

import json
import os
import subprocess
import sys


class Command:
    def __init__(self, folder, models):
        self.folder = folder
        self.home = folder / "Абв d'été"
        self.environment = os.environ | {
            "NESTDESKTOP_HOME": str(self.home),
            "NESTDESKTOP_MODELS": str(models),
        }
        self.program = [sys.executable, "-m", "nestdesktop"]

    def start(self, *arguments, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        line = [*self.program, *map(str, arguments)]
        return subprocess.Popen(
            line, cwd=self.folder, env=self.environment, encoding="utf-8", **streams
        )

    def run(self, *arguments, given="", status=0):
        with self.start(*arguments) as process:
            output, self.errors = process.communicate(given)
        assert process.returncode == status, self.errors
        assert "Traceback" not in self.errors
        return output

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def set_up(self, model="smollm2-135m"):
        names = ("--companion", "Ember", "--carrier", "Sam")
        self.run("setup", *names, "--model", model, "--embedder", "minilm")
        return self
