"""How widgets reach the core: they await it on worker threads, and hear its events on their own."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from nestdesktop.base.errors import Cancelled, explain
from nestdesktop.base.events import Event
from nestdesktop.base.work import Cancel
from nestdesktop.nest import Nest
from nestdesktop.toolkit.tool import Outcome

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Heard = TypeVar("Heard", bound=Event)
Value = TypeVar("Value")


class Bridge(QObject):
    failed = Signal(str)
    _arrived = Signal(object)

    def __init__(self, nest: Nest) -> None:
        super().__init__()
        self.nest = nest
        self.closing = Cancel()
        self._listeners: list[tuple[type[Event], Callable[[Any], object]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._workers = ThreadPoolExecutor(8, "window")
        self._writer = ThreadPoolExecutor(1, "window-writes")
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        nest.events.subscribe(self.on_window_thread(self._dispatch))

    def listen(self, kind: type[Heard], listener: Callable[[Heard], object]) -> None:
        self._listeners.append((kind, listener))

    def stop_listening(self, listener: Callable[[Any], object]) -> None:
        self._listeners = [each for each in self._listeners if each[1] != listener]

    def on_window_thread(self, receiver: Callable[[Value], object]) -> Callable[[Value], None]:
        """A callback that any thread may call."""
        return lambda value: self._arrived.emit(partial(receiver, value))

    async def run(
        self, work: Callable[Parameters, Result], *args: Parameters.args, **kw: Parameters.kwargs
    ) -> Result:
        return await asyncio.wrap_future(self._workers.submit(work, *args, **kw))

    def write(
        self, work: Callable[Parameters, Result], *args: Parameters.args, **kw: Parameters.kwargs
    ) -> asyncio.Future[Result]:
        """For quick changes. They happen in the order asked, even if the app is quitting."""
        return asyncio.shield(asyncio.wrap_future(self._writer.submit(work, *args, **kw)))

    def call(self, tool: str, /, **arguments: object) -> asyncio.Future[Outcome]:
        return self.write(self.nest.call, tool, **arguments)

    def spawn(self, work: Coroutine[Any, Any, object] | asyncio.Future[Any]) -> None:
        """Runs it without waiting. A failure is shown in the window."""

        async def reporting() -> None:
            try:
                await running
            except Cancelled:
                pass
            except Exception as error:
                self.failed.emit(explain(error))

        running = asyncio.ensure_future(work)
        task = asyncio.ensure_future(reporting())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        self._listeners.clear()
        self.closing.request()
        await asyncio.sleep(0)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

        def wind_down() -> None:
            self._writer.shutdown()
            self.nest.close()
            self._workers.shutdown(cancel_futures=True)

        await asyncio.to_thread(wind_down)

    def _deliver(self, delivery: Callable[[], object]) -> None:
        if not self.closing.requested:
            delivery()

    def _dispatch(self, event: Event) -> None:
        for kind, listener in self._listeners:
            if isinstance(event, kind):
                listener(event)


class Refresher:
    """Runs a coroutine on request: never two at once, and always once after the last request."""

    def __init__(self, bridge: Bridge, refresh: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._bridge = bridge
        self._refresh = refresh
        self._wanted = self._running = False

    def __call__(self, *_cause: object) -> None:
        self._wanted = True
        if not self._running and not self._bridge.closing.requested:
            self._running = True
            self._bridge.spawn(self._run())

    async def _run(self) -> None:
        try:
            while self._wanted:
                self._wanted = False
                await self._refresh()
        finally:
            self._running = False
