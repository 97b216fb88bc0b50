"""Launches the real app, sends one message from the window, and quits."""

from PySide6.QtCore import QTimer

from nestdesktop.base.startup import StepState
from nestdesktop.cli.main import main
from nestdesktop.ui import launch


class Driven(launch.Desktop):
    async def run(self):
        self._sent = False
        timer = QTimer(interval=50)
        timer.timeout.connect(self._step)
        timer.start()
        return await super().run()

    def _step(self):
        if not hasattr(self, "rooms") or self.rooms.bridge.closing.requested:
            return
        chat, statuses = self.rooms.home.chat, self.rooms.bridge.nest.startup.statuses
        if not self._sent and all(each.state == StepState.READY for each in statuses.values()):
            self._sent = True
            chat.composer.editor.setPlainText("Say hello in three words.")
            chat.composer.button.click()
        elif self._sent and not chat.is_replying:
            print("answered" if chat.transcript.views[-1].message.role == "companion" else "failed")
            self.quit()


if __name__ == "__main__":
    launch.Desktop = Driven
    raise SystemExit(main([]))
