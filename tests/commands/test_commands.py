import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nestdesktop.base.lock import OwnedFolder
from nestdesktop.base.paths import Paths
from nestdesktop.cli.main import main
from nestdesktop.models import hub as hub_module
from nestdesktop.models.machine import Machine

FACT = "My sister Ingrid just moved to Tromsø to study glaciers."


def test_the_commands_keep_their_contract(command):
    command.set_up()
    first = command.json("chat", FACT)
    assert (first["recalled"], first["tools"]) == ([], [])
    assert first["reply"]
    assert first["first_token_seconds"] > 0
    second = command.json("chat", "--new", "Where does my sister live?")
    [hit] = [hit for hit in second["recalled"] if hit["text"] == FACT]
    assert (hit["source_id"], hit["score"] > 0) == (None, True)
    assert 0 < second["evaluated_tokens"] < second["prompt_tokens"]

    line = {"id": "x1", "role": "carrier", "text": "I keep bees."}
    (command.folder / "old.jsonl").write_text(json.dumps(line) + "\nnonsense\n")
    report = command.json("import", "old.jsonl")
    assert (report["added"], report["already_present"]) == (1, 0)
    assert report["skipped"][0]["where"] == "old.jsonl, line 2"

    count = command.json("doctor")["feelings"]
    output = command.run("--json", "recall", "--limit", 2, given="honey insects\n\ngood morning\n")
    answers = [json.loads(line)["hits"] for line in output.splitlines()]
    assert [len(hits) for hits in answers] == [2, 0, 2]
    assert answers[0][0]["source_id"] == "x1"
    assert "nesteq_search" in command.json("tool", "--list")
    assert command.json("tool", "nesteq_health")["data"]["feelings"] == count

    everything = [command.home, *command.home.rglob("*")]
    assert [path for path in everything if path.stat().st_mode & 0o077] == []
    assert all(b"Ingrid" not in path.read_bytes() for path in (command.home / "logs").iterdir())
    command.run("forget", hit["id"], "--with-replies")
    files = [path for path in command.home.rglob("*") if path.is_file()]
    assert [path for path in files if FACT.encode() in path.read_bytes()] == []


def test_failures_are_one_message_and_a_status(command):
    assert command.run("chat", "Hello", "--json", status=1) == ""
    assert "nestdesktop setup" in command.errors
    command.set_up()
    for arguments, message in (
        (("tool", "nesteq_search", "{query}"), "not valid JSON"),
        (("tool", "nope"), "no tool named"),
        (("chat", " "), "no text"),
        (("import", "missing.jsonl"), "no file at"),
        (("forget", 10**30), "no memory"),
    ):
        command.run(*arguments, status=1)
        assert message in command.errors
        assert command.errors.count("\n") == 1
    owner = OwnedFolder(Paths(command.home, command.folder))
    command.run("doctor", status=1)
    owner.close()
    assert "already running" in command.errors
    (command.home / "nest.db").write_bytes(b"ruined" * 1000)
    findings = command.json("doctor", status=1)
    assert (findings["ok"], "damaged" in findings["problems"][0]) == (False, True)
    assert findings["cpu_features"]


def test_forget_asks_first_on_a_terminal(command):
    arguments = json.dumps({"emotion": "calm", "content": "A secret."})
    feeling = command.set_up().json("tool", "nesteq_feel", arguments)["data"]["id"]
    for answer, left in ((b"\n", 1), (b"y\n", 0)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        with command.start("forget", feeling, stdin=terminal) as process:
            assert "[y/N]" in process.communicate()[1]
        os.close(keyboard)
        os.close(terminal)
        assert command.json("tool", "nesteq_health")["data"]["feelings"] == left


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_in_mid_reply_loses_no_message(command, how):
    text = "Write a very long story about a glacier, in twenty chapters."
    with command.set_up().start("chat", text) as process:
        assert process.stdout.read(1)
        process.send_signal(how)
        process.communicate()
    history = command.json("tool", "nestchat_history", '{"session_id": 1}')["data"]
    assert history[0]["text"] == text
    assert len(history) == 2 or how == signal.SIGKILL
    assert command.json("doctor")["ok"]


def test_setup_moves_on_by_itself_when_the_hub_refuses(command, models, hub, monkeypatch, capsys):
    (folder := command.folder / "models").mkdir()
    for name in ("smollm2-360m.gguf", "minilm.gguf"):
        (folder / name).symlink_to(models / name)
    monkeypatch.setenv("NESTDESKTOP_HOME", str(command.home))
    monkeypatch.setenv("NESTDESKTOP_MODELS", str(folder))
    monkeypatch.setattr(Machine, "this_one", lambda: Machine(16 * 10**9, 8))
    client, roomy = hub.client(), shutil.disk_usage(".")._replace(free=10**11)
    monkeypatch.setattr(hub_module, "Hub", lambda: client)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: roomy)
    monkeypatch.setattr(os, "umask", lambda _mask: 0)
    monkeypatch.setattr("faulthandler.disable", lambda: None)
    monkeypatch.setattr("faulthandler.enable", lambda _file: None)
    setup = ["setup", "--companion", "Ember", "--carrier", "Sam", "--json"]

    assert main([*setup, "--model", "qwen3-4b"]) == 1
    assert "--model smollm2-1.7b" in capsys.readouterr().err
    assert main(setup) == 0
    output, notes = capsys.readouterr()
    assert (json.loads(output)["model"], json.loads(output)["embedder"]) == (
        "smollm2-360m",
        "minilm",
    )
    assert all(part in notes for part in ("refused Qwen3 4B", "refused BGE", "Moving on to MiniLM"))


def test_the_standard_hugging_face_variables_are_followed(command, hub):
    command.environment |= {
        "NESTDESKTOP_MODELS": str(command.folder / "empty"),
        "HF_HOME": str(command.folder / "hf"),
        "HF_ENDPOINT": hub.url,
        "HF_TOKEN": "hf_example",
    }
    setup = ("setup", "--companion", "E", "--carrier", "S", "--model", "smollm2-135m")
    command.run(*setup, status=1)
    command.environment["HF_HUB_OFFLINE"] = "1"
    command.run(*setup, status=1)
    assert [token for _, token in hub.requests] == ["Bearer hf_example"]


@pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux's")
def test_after_setup_nothing_opens_a_network_connection(command, hub):
    """Traced at the system calls, so Chroma's and llama.cpp's native code is covered too."""
    trace = command.folder / "trace"
    tracer = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        trace,
    ]
    tracer = [*map(str, tracer)]
    probe = f"import socket; socket.create_connection(('127.0.0.1', {hub.server_port}))"
    subprocess.run([*tracer, sys.executable, "-c", probe], check=True)
    assert "AF_INET" in trace.read_text()

    command.set_up()
    remote = {
        "CHROMA_API_IMPL": "chromadb.api.fastapi.FastAPI",
        "CHROMA_SERVER_HOST": "127.0.0.1",
        "CHROMA_SERVER_HTTP_PORT": str(hub.server_port),
    }
    command.environment |= remote | {"HF_ENDPOINT": hub.url}
    (command.folder / ".env").write_bytes(b"CHROMA_API_IMPL=chromadb.api.fastapi.FastAPI\n# \xff\n")
    command.program = [*tracer, *command.program]
    for arguments in (("chat", FACT), ("doctor",)):
        command.run(*arguments)
        assert "AF_INET" not in trace.read_text()
    command.program = [*tracer, sys.executable, "-m", "tests.support.window_session"]
    command.environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    assert "answered" in command.run()
    assert "AF_INET" not in trace.read_text()
