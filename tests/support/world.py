"""One companion in a temporary folder, which a test can talk to, restart and look inside."""

import json
import time
from datetime import UTC, datetime, timedelta

from nestdesktop.base.lock import OwnedFolder
from nestdesktop.base.paths import Paths
from nestdesktop.base.work import Cancel
from nestdesktop.gateway.router import Routing
from nestdesktop.models.library import Library
from nestdesktop.nest import Nest
from nestdesktop.store.sql import rows


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


class FakeClock:
    def __init__(self):
        self.now = datetime(2025, 6, 18, 12).astimezone(UTC)  # A Wednesday.

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


class World:
    def __init__(self, folder, models, backend, **library):
        self.folder = folder
        self.paths = Paths(folder / "Абв d'été", models)
        self.model = backend
        self.library = Library(models, backend, **library)
        self.clock = FakeClock()
        self.routes_to_tools = False  # With the scripted embedder, routing would be chance.
        self.nest = None
        self.posted = None

    def open(self):
        self.owned = OwnedFolder(self.paths)
        try:
            self.nest = Nest(self.owned, self.library, self.clock)
        except BaseException:
            self.owned.close()
            raise
        if not self.routes_to_tools:
            self.nest.router.route = lambda _text: Routing()
        return self

    def set_up(self, chat_model="smollm2-360m", embedder="minilm"):
        self.nest.call("settings_change", companion_name="Ember", carrier_name="Sam")
        self.nest.call("model_choose", kind="chat", model=chat_model)
        self.nest.call("model_choose", kind="embedder", model=embedder)
        self.nest.start()
        return self

    def close(self):
        if self.nest:
            self.nest.close()
            self.owned.close()
        self.nest = None

    def restart(self):
        self.close()
        return self.open()

    def chat(self, text, *, new=False):
        conversation = None if new or not self.posted else self.posted.conversation_id
        self.clock.advance(seconds=1)
        self.posted = self.nest.turns.post(text, conversation)
        return self.answer()

    def answer(self, cancel=None, on_update=lambda _update: None):
        return self.nest.turns.answer(self.posted, cancel or Cancel(), on_update)

    def said(self):
        return [
            message.text for message in self.nest.chat.messages(self.posted.conversation_id, 999)
        ]

    def note(self, text):
        return self.nest.call("nesteq_feel", emotion="neutral", content=text).data["id"]

    def import_lines(self, lines, name="history.jsonl"):
        path = self.folder / name
        path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
        return self.nest.call("import_files", paths=[str(path)]).data

    def index(self):
        self.nest.indexer.finish(lambda _progress: None, Cancel())

    def recall(self, text, limit=10, **options):
        return [hit.text for hit in self.nest.recall.search(text, limit, **options)]

    def settle(self):
        until(lambda: self.nest.engine.is_idle())

    def sql(self, statement, *parameters):
        with self.nest.database.write() as session:
            return rows(session, statement, *parameters)

    def files_holding(self, word):
        needle = word.lower().encode()
        files = [path for path in self.paths.home.rglob("*") if path.is_file()]
        return sorted(path.name for path in files if needle in path.read_bytes().lower())
