"""The chat model as the rest of the app uses it, from any thread."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import Cancelled
from nestdesktop.base.events import EventBus
from nestdesktop.base.settings import Settings
from nestdesktop.base.work import Cancel
from nestdesktop.models.cache_file import CacheFile
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.interface import Sampling
from nestdesktop.models.library import Library
from nestdesktop.models.loaded import LoadedModel
from nestdesktop.models.prompter import Prompt, Prompter
from nestdesktop.models.reader import LONG_BATCH_SECONDS, SHORT_BATCH_SECONDS, Reader, ReadingSpeed
from nestdesktop.models.stream import ReplyStream, Written
from nestdesktop.models.worker import Job, ModelState, Priority, Steps, Worker

ROOM_TO_GROW = 1024  # For the turns that are taken while a conversation is being read aside.


@dataclass(frozen=True)
class Reading:
    done: int
    total: int
    seconds_left: float


@dataclass(frozen=True)
class Generation:
    written: Written
    finished: bool  # False if it was stopped or ran out of room.
    evaluated_tokens: int


Update = Reading | Written


class Engine:
    def __init__(
        self,
        library: Library,
        settings: Callable[[], Settings],
        cache_folder: Path,
        events: EventBus,
        clock: Clock,
    ) -> None:
        self.speed = ReadingSpeed()
        self._library = library
        self._settings = settings
        self._clock = clock
        self._cache = CacheFile(cache_folder)
        self._choice_lock = threading.Lock()
        self._chosen: tuple[tuple[str, int], Prompter] | None = None
        self._last_used = clock()
        self._worker = Worker(self._load, events)

    @property
    def state(self) -> ModelState:
        return self._worker.state

    def is_needed_now(self) -> bool:
        """Whether someone is waiting on the model, or soon will be."""
        return self._worker.has_work(Priority.READ_AHEAD)

    def is_idle(self) -> bool:
        return not self._worker.has_work(Priority.BACKGROUND)

    def prompter(self) -> Prompter:
        """For the model that the settings name now. It does not load the weights."""
        with self._choice_lock:
            settings = self._settings()
            choice = (settings.chat_model, settings.context_tokens)
            if self._chosen is None or self._chosen[0] != choice:
                vocabulary = self._library.open(choice[0], Kind.CHAT, choice[1])
                prompter = Prompter(self._library.path_of(choice[0]), vocabulary, choice[1])
                self._chosen = (choice, prompter)
            return self._chosen[1]

    def generate(
        self,
        prompt: Prompt,
        sampling: Sampling,
        cancel: Cancel,
        on_update: Callable[[Update], None] = lambda _update: None,
        priority: Priority = Priority.REPLY,
    ) -> Generation:
        """Blocks until done. If cancelled, it returns at once with what there is."""
        arrivals: queue.SimpleQueue[Reading | bytes | Future[None] | None] = queue.SimpleQueue()

        def read_and_write(reader: Reader, batch_seconds: float) -> Steps:
            for done, total in reader.read(
                prompt.tokens, to_reply=True, batch_seconds=batch_seconds
            ):
                arrivals.put(self._reading(done, total))
                yield
            for piece in reader.write(sampling):
                arrivals.put(piece)
                yield

        def begin(model: LoadedModel) -> Steps:
            if priority == Priority.REPLY:
                # Stop has to wait for the batch of a model that cannot rewind.
                seconds = LONG_BATCH_SECONDS if model.weights.can_rewind else SHORT_BATCH_SECONDS
                yield from read_and_write(model.conversation, seconds)
            else:
                with model.aside(len(prompt.tokens) + sampling.max_tokens) as reader:
                    yield from read_and_write(reader, SHORT_BATCH_SECONDS)

        job = Job(priority, prompt.made_by, begin)
        job.done.add_done_callback(arrivals.put)
        job.cancel.on_request(lambda: arrivals.put(job.done))
        cancel.on_request(job.cancel.request)
        self._submit(job)
        stream = ReplyStream(prompt.opened_thinking)
        evaluated, finished = 0, False
        try:
            while not isinstance(arrival := arrivals.get(), Future):
                if isinstance(arrival, Reading):
                    evaluated = arrival.done
                    on_update(arrival)
                elif arrival is None:
                    finished = True
                elif arrival:
                    on_update(stream.add(arrival))
        finally:
            job.cancel.request()
            self._last_used = self._clock()
        failure = arrival.exception() if arrival.done() else None
        if failure and not isinstance(failure, Cancelled):
            raise failure
        return Generation(stream.written(finished=finished), finished, evaluated)

    def read_ahead(
        self, certain: Prompt, likely: Prompt, on_update: Callable[[Reading], None]
    ) -> Future[None]:
        """Reads what the next reply will probably need. Any newer reply or read replaces this."""

        def begin(model: LoadedModel) -> Steps:
            # A model that cannot rewind would read everything again after each wrong guess.
            prompt = likely if model.weights.can_rewind else certain
            for done, total in model.conversation.read(prompt.tokens, to_reply=False):
                on_update(self._reading(done, total))
                yield

        return self._submit(Job(Priority.READ_AHEAD, likely.made_by, begin))

    def wake(self, prompter: Prompter, tokens: Sequence[int] = ()) -> Future[None]:
        """Loads the model and reads these tokens. Unlike a read-ahead, nothing replaces it."""

        def begin(model: LoadedModel) -> Steps:
            for _ in model.conversation.read(tokens, to_reply=False):
                yield

        return self._submit(Job(Priority.REPLY, prompter, begin))

    def read_aside_then_swap(
        self, latest: Callable[[], Prompt], accept: Callable[[Prompt], bool], cancel: Cancel
    ) -> Future[None]:
        """Reads `latest` in the background until `accept` agrees; the conversation goes on from it.

        Both are called on the inference thread, with nothing else between `accept` and the swap.
        """
        first = latest()

        def begin(model: LoadedModel) -> Steps:
            with model.aside(len(first.tokens) + ROOM_TO_GROW) as reader:
                prompt = first
                while prompt.made_by is model.prompter and len(prompt.tokens) < reader.size:
                    for _ in reader.read(prompt.tokens, to_reply=False):
                        yield
                    if accept(prompt):
                        model.forget()
                        if model.conversation.context.copy_from(reader.context):
                            model.conversation.hold(reader.tokens)
                        return
                    prompt = latest()

        return self._submit(Job(Priority.BACKGROUND, first.made_by, begin, cancel))

    def forget(self) -> None:
        """Stops all work and erases what the model has read, in memory and on disk."""

        def erase(model: LoadedModel | None) -> None:
            if model:
                model.forget()
            self._cache.erase()

        self._worker.drop_everything(erase)

    def unload_if_unused(self) -> None:
        minutes = self._settings().unload_after_minutes
        unused = self._clock() - self._last_used >= timedelta(minutes=minutes)
        if minutes and unused and self.state == ModelState.READY:
            self._worker.unload_if_idle()

    def close(self) -> None:
        self._worker.close()

    def _reading(self, done: int, total: int) -> Reading:
        return Reading(done, total, (total - done) / self.speed.tokens_per_second)

    def _submit(self, job: Job) -> Future[None]:
        self._last_used = self._clock()
        self._worker.submit(job)
        return job.done

    def _load(self, prompter: Prompter, cancel: Cancel) -> LoadedModel:
        return LoadedModel(self._library.backend, prompter, self._cache, self.speed, cancel)
