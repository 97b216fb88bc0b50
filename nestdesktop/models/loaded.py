"""A chat model while it is in memory. Only the inference thread touches one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from nestdesktop.base.work import Cancel
from nestdesktop.models.cache_file import CacheFile
from nestdesktop.models.interface import Backend
from nestdesktop.models.prompter import Prompter
from nestdesktop.models.reader import Reader, ReadingSpeed


class LoadedModel:
    def __init__(
        self,
        backend: Backend,
        prompter: Prompter,
        cache: CacheFile,
        speed: ReadingSpeed,
        cancel: Cancel,
    ) -> None:
        self.prompter = prompter
        self._cache = cache
        self._speed = speed
        file = prompter.path.stat()
        self.weights = backend.weights(prompter.path, prompter.context_tokens, cancel)
        try:
            self.conversation = self._new_reader(prompter.context_tokens)
        except BaseException:
            self.weights.close()
            raise
        self._owner = (
            f"{prompter.path} {file.st_size} {file.st_mtime_ns} "
            f"{prompter.context_tokens} {self.weights.runtime}"
        )
        self._saved = cache.restore(self.conversation.context, self._owner)
        self.conversation.hold(self._saved)

    @contextmanager
    def aside(self, size: int) -> Iterator[Reader]:
        """A second context, for work that must leave the conversation's in place."""
        reader = self._new_reader(min(size, self.prompter.context_tokens))
        with closing(reader.context):
            yield reader

    def forget(self) -> None:
        self.conversation.context.rewind(0)
        self.conversation.hold([])
        self._saved = []

    def close(self, *, save: bool) -> None:
        reader = self.conversation
        if save and reader.tokens and reader.tokens != self._saved:
            self._cache.save(reader.context, reader.tokens, self._owner)
        reader.context.close()
        self.weights.close()

    def _new_reader(self, size: int) -> Reader:
        return Reader(self.weights.new_context(size), size, self.prompter.vocabulary, self._speed)
