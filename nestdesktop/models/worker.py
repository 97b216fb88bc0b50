"""The one thread that owns the chat model, and the order in which it works."""

import logging
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from nestdesktop.base.errors import Cancelled
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.work import Cancel
from nestdesktop.models.loaded import LoadedModel
from nestdesktop.models.prompter import Prompter

log = logging.getLogger(__name__)

Steps = Generator[None, None, None]


class Priority(IntEnum):
    REPLY = 0
    READ_AHEAD = 1
    BACKGROUND = 2


class ModelState(StrEnum):
    RESTING = "resting"
    LOADING = "loading"
    READY = "ready"


@dataclass(frozen=True)
class ModelStateChanged(Event):
    state: ModelState


@dataclass(eq=False)
class Job:
    """A generator that the worker advances a step at a time, so it can be set aside and resumed."""

    priority: Priority
    prompter: Prompter
    begin: Callable[[LoadedModel], Steps]
    cancel: Cancel = field(default_factory=Cancel)
    done: Future[None] = field(default_factory=Future)
    steps: Steps | None = None
    # Replaced by newer work, which can probably use the batch in hand: so it is not interrupted.
    superseded: bool = False


class Worker:
    def __init__(self, load: Callable[[Prompter, Cancel], LoadedModel], events: EventBus) -> None:
        self.state = ModelState.RESTING
        self._load = load
        self._events = events
        self._changed = threading.Condition()
        self._jobs: list[Job] = []
        self._chores: list[tuple[Callable[[LoadedModel | None], None], Future[None]]] = []
        self._running: Job | None = None
        self._model: LoadedModel | None = None
        self._closing = Cancel()
        self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
        self._thread.start()

    def has_work(self, up_to: Priority) -> bool:
        with self._changed:
            return any(job.priority <= up_to for job in self._jobs)

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._closing.requested:
                job.done.set_exception(Cancelled())
                return
            if job.priority < Priority.BACKGROUND:
                for other in self._jobs:
                    other.superseded |= other.priority == Priority.READ_AHEAD
            in_background = self._running and self._running.priority == Priority.BACKGROUND
            if job.priority == Priority.REPLY and in_background:
                self._interrupt()
            self._jobs.append(job)
            self._changed.notify()
        job.cancel.on_request(lambda: self._on_cancel(job))

    def drop_everything(self, then: Callable[[LoadedModel | None], None]) -> None:
        """Cancels every job, runs `then` on the inference thread and waits for it."""
        done: Future[None] = Future()
        with self._changed:
            if self._closing.requested:
                raise Cancelled
            for job in self._jobs:
                job.cancel.request()
            self._chores.append((then, done))
            self._changed.notify()
        done.result()

    def unload_if_idle(self) -> None:
        def unload(_model: LoadedModel | None) -> None:
            if not self.has_work(Priority.BACKGROUND):
                self._unload(save=True)

        with self._changed:
            self._chores.append((unload, Future()))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing.request()
            self._interrupt()
            self._changed.notify()
        self._thread.join()

    def _on_cancel(self, job: Job) -> None:
        with self._changed:
            if job is self._running:
                self._interrupt()

    def _interrupt(self) -> None:
        if self._model:
            self._model.weights.set_interrupted(True)

    def _run(self) -> None:
        while not self._closing.requested:
            self._drop(lambda job: job.cancel.requested or job.superseded)
            with self._changed:
                self._changed.wait_for(
                    lambda: self._jobs or self._chores or self._closing.requested
                )
                chore = self._chores.pop(0) if self._chores else None
                job = None if chore else min(self._jobs, key=lambda j: j.priority, default=None)
                self._running = job
                if self._model and not self._closing.requested:
                    self._model.weights.set_interrupted(False)
            if chore:
                self._do_chore(*chore)
            elif job and not (job.cancel.requested or job.superseded or self._closing.requested):
                self._step(job)
        self._drop(lambda _job: True)
        for chore in self._chores:
            self._do_chore(*chore)
        self._unload(save=True)

    def _do_chore(self, chore: Callable[[LoadedModel | None], None], done: Future[None]) -> None:
        self._drop(lambda job: job.cancel.requested)
        try:
            chore(self._model)
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    def _step(self, job: Job) -> None:
        try:
            if job.steps is None:
                job.steps = job.begin(self._model_for(job.prompter))
                return  # Loading takes a while; something more urgent may have arrived.
            next(job.steps)
        except StopIteration:
            self._finish(job, None)
        except Cancelled as error:
            self._finish(job, error)
        except Exception as error:
            # After a failure the context's contents are unknown, so they are not kept.
            self._remove(job)
            self._unload(save=False)
            job.done.set_exception(error)

    def _model_for(self, prompter: Prompter) -> LoadedModel:
        if self._model is None or self._model.prompter is not prompter:
            self._unload(save=False)
            self._announce(ModelState.LOADING)
            try:
                self._model = self._load(prompter, self._closing)
            finally:
                self._announce(ModelState.READY if self._model else ModelState.RESTING)
        return self._model

    def _unload(self, *, save: bool) -> None:
        self._drop(lambda job: job.steps is not None)
        with self._changed:
            model, self._model = self._model, None
        if model:
            model.close(save=save)
        self._announce(ModelState.RESTING)

    def _drop(self, unwanted: Callable[[Job], bool]) -> None:
        with self._changed:
            dropped = [job for job in self._jobs if unwanted(job)]
        for job in dropped:
            self._finish(job, Cancelled())

    def _finish(self, job: Job, error: Exception | None) -> None:
        self._remove(job)
        if error:
            job.done.set_exception(error)
        else:
            job.done.set_result(None)

    def _remove(self, job: Job) -> None:
        if job.steps:
            job.steps.close()
        with self._changed:
            self._jobs.remove(job)

    def _announce(self, state: ModelState) -> None:
        if state != self.state:
            self.state = state
            self._events.publish(ModelStateChanged(state))
