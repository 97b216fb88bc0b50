import os
import signal
import subprocess
import sys

import pytest

from tests.support.world import until


@pytest.fixture
def screen():
    reading, writing = os.pipe()
    line = ["Xvfb", "-displayfd", str(writing), "-nolisten", "tcp", "-screen", "0", "1280x800x24"]
    with subprocess.Popen(line, pass_fds=[writing]) as server:
        os.close(writing)
        with os.fdopen(reading) as announcement:
            yield f":{announcement.readline().strip()}"
            server.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="Xvfb is Linux's")
def test_a_second_launch_hands_over_and_the_first_quits_cleanly(command, screen):
    command.set_up()
    command.environment |= {"DISPLAY": screen, "QT_QPA_PLATFORM": "xcb"}
    with command.start() as first:
        try:
            until(lambda: first.poll() is not None or (command.home / "nest.db-wal").exists())
            command.run()
            assert "already open" in command.errors
            command.run("chat", "Hello", status=1)
            assert "already running" in command.errors
        finally:
            first.send_signal(signal.SIGTERM)
            errors = first.communicate()[1]
    assert (first.returncode, "Traceback" in errors) == (0, False)
    assert command.json("doctor")["repaired"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_with_no_screen_there_is_a_message(command):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        command.environment.pop(name, None)
    command.run(status=1)
    assert "no screen" in command.errors
