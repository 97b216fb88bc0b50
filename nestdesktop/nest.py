"""Builds one companion in deploy order and closes it in reverse. This is the only wiring."""

from contextlib import ExitStack, suppress

from nestdesktop.base.clock import Clock, system_clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.lock import OwnedFolder
from nestdesktop.base.settings import Settings, SettingsChanged
from nestdesktop.base.startup import Startup, Step
from nestdesktop.base.text import counted
from nestdesktop.chat.conversations import Conversations, other_versions
from nestdesktop.chat.drafts import Drafts
from nestdesktop.chat.queries import ChatQueries
from nestdesktop.chat.records import erase_workings, replies_that_drew_on
from nestdesktop.chat.tools import ChatTools
from nestdesktop.daemon.heartbeat import Heartbeat
from nestdesktop.eq.feelings import Feelings, FeelingsChanged
from nestdesktop.eq.forgetting import Forgetting
from nestdesktop.eq.identity import Identity
from nestdesktop.eq.timeline import Timeline
from nestdesktop.eq.tools import IdentityTools, MemoryTools
from nestdesktop.gateway.briefing import Briefer
from nestdesktop.gateway.checkup import Checkup
from nestdesktop.gateway.door import Gateway
from nestdesktop.gateway.proposals import Proposals
from nestdesktop.gateway.router import Router
from nestdesktop.gateway.tools import SettingsTools
from nestdesktop.gateway.turns import Turns
from nestdesktop.models.embedder import ChosenEmbedder
from nestdesktop.models.engine import Engine
from nestdesktop.models.library import Library
from nestdesktop.models.native import LlamaBackend
from nestdesktop.recall.indexer import Indexer
from nestdesktop.recall.recall import Recall
from nestdesktop.recall.vectors import VectorIndex
from nestdesktop.soul.gather import Soul
from nestdesktop.store.database import Database
from nestdesktop.store.settings import SettingsStore
from nestdesktop.toolkit.registry import Registry
from nestdesktop.toolkit.tool import Call, Caller, Outcome
from nestdesktop.transfer.importing import Importer


class Nest:
    """Building it is quick: models and the index load in `start`, or when first needed."""

    def __init__(
        self, folder: OwnedFolder, library: Library | None = None, clock: Clock = system_clock
    ) -> None:
        self.paths = folder.paths
        self.library = library or Library(self.paths.models, LlamaBackend())
        self.clock = clock
        self.events = EventBus()
        self._registry = Registry()
        self.startup = Startup(
            [
                Step("NESTeq", "Memory", (), self._start_eq),
                Step("Gateway", "Voice", ("NESTeq",), self._start_gateway),
                Step("NESTcode", "Heartbeat", ("Gateway",), self._start_daemon),
                Step("NESTchat", "Conversations", ("NESTeq", "Gateway"), self._start_chat),
                Step("NESTsoul", "Identity", ("NESTeq", "Gateway"), self._start_soul),
            ],
            self.events,
        )
        self._parts = ExitStack()
        try:
            self._build_store()
            self._build_eq()
            self._build_chat()
            self._build_gateway()
            self._build_daemon()
            self.events.subscribe(self._route)
            with suppress(NestError):  # On a full disk, say. The heartbeat tries again.
                self.forgetting.finish()
        except BaseException:
            self._parts.close()
            raise

    def settings(self) -> Settings:
        return self._settings.current

    def call(self, tool: str, /, **arguments: object) -> Outcome:
        """A tool call by the carrier."""
        return self.gateway.call(tool, arguments, Call(Caller.CARRIER))

    def start(self, *, again: bool = False) -> None:
        """The same for the wizard, `nestdesktop setup` and every later launch."""
        self.startup.run(again=again)
        if not self.settings().setup_complete:
            self._settings.change(setup_complete=True)

    def close(self) -> None:
        self.startup.close()
        self._parts.close()

    def _build_store(self) -> None:
        self.database = Database(self.paths.database)
        self._parts.callback(self.database.close)
        self._settings = SettingsStore(self.database, self.events)
        self._registry.add(SettingsTools(self._settings, self.library))

    def _build_eq(self) -> None:
        embedder = ChosenEmbedder(self.library, lambda: self.settings().embedder)
        self._parts.callback(embedder.close)
        self.index = VectorIndex(self.database, self.paths.index)
        self._parts.callback(self.index.close)
        self.indexer = Indexer(
            self.database, embedder, self.index, self.events, lambda: self.engine.is_needed_now()
        )
        self._parts.callback(self.indexer.close)
        self.recall = Recall(self.database, self.indexer, self.index, self.clock)
        self.feelings = Feelings(self.settings, self.events, self.clock)
        self.forgetting = Forgetting(
            self.database, self.feelings, lambda: self.turns.forget_what_was_read()
        )
        self.identity = Identity(self.database, self.settings, self.clock)
        self.timeline = Timeline(self.database)
        self._registry.add(IdentityTools(self.identity))
        self._registry.add(
            MemoryTools(
                self.database,
                self.feelings,
                self.indexer,
                self.recall,
                self.timeline,
                self.forgetting,
            )
        )

    def _build_chat(self) -> None:
        self.conversations = Conversations(self.database, self.feelings, self.events, self.clock)
        self.chat = ChatQueries(self.database)
        self.drafts = Drafts(self.database)
        self.forgetting.version_finders.append(other_versions)
        self.forgetting.reply_finders.append(replies_that_drew_on)
        self.forgetting.erasers += [erase_workings, self.conversations.erase]
        self._registry.add(ChatTools(self.conversations, self.chat, self.drafts, self.forgetting))
        self._registry.add(Importer(self.database, self.feelings, self.conversations, self.clock))

    def _build_gateway(self) -> None:
        self.engine = Engine(
            self.library, self.settings, self.paths.model_cache, self.events, self.clock
        )
        # A step under way may be using any part, and closing the engine is what ends its wait.
        self._parts.callback(self.startup.wait)
        self._parts.callback(self.engine.close)
        self.gateway = Gateway(self._registry, Proposals(self.database, self.events, self.clock))
        self._registry.add(self.gateway)
        self.router = Router(self._registry, self.indexer.embedder, self.paths.router_cache)
        self.soul = Soul(self.identity, self.settings, self.clock)
        self.briefer = Briefer(self.engine, self.soul, self.recall, self.router, self.chat)
        self.turns = Turns(
            database=self.database,
            feelings=self.feelings,
            conversations=self.conversations,
            indexer=self.indexer,
            engine=self.engine,
            gateway=self.gateway,
            router=self.router,
            briefer=self.briefer,
            events=self.events,
        )
        self._parts.callback(self.turns.close)
        self._registry.add(
            Checkup(
                self.database, self.settings, self.timeline, self.indexer, self.index, self.briefer
            )
        )

    def _build_daemon(self) -> None:
        self.heartbeat = Heartbeat(
            self.clock,
            self.events,
            each_beat={"index": self.indexer.wake, "finish forgetting": self.forgetting.finish},
            each_pulse={"rest the model": self.engine.unload_if_unused},
        )
        self._parts.callback(self.heartbeat.close)
        self._registry.add(self.heartbeat)

    def _route(self, event: Event) -> None:
        if isinstance(event, FeelingsChanged | SettingsChanged):
            self.indexer.wake()

    def _start_eq(self) -> str:
        self.settings().require_names()
        self.recall.search("a quiet morning", 1)
        self.indexer.start()
        return f"{self.library.name_of(self.settings().embedder)} is ready to find memories"

    def _start_gateway(self) -> str:
        self.router.route("Hello")
        self.call("settings_read")
        head = self.briefer.layout().unfinished([])
        self.engine.wake(head.made_by, head.tokens).result()
        return f"{self.library.name_of(self.settings().chat_model)} is loaded and reading"

    def _start_daemon(self) -> str:
        self.heartbeat.start()
        return "Beating every 15 minutes"

    def _start_chat(self) -> str:
        latest = self.chat.conversations(1)
        return "Ready to carry on" if latest else "Ready for the first one"

    def _start_soul(self) -> str:
        self.briefer.layout()
        return f"{counted(len(self.identity.cores()), 'fact')} always in view"
