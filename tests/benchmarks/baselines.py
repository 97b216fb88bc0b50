"""The same prompts on stock `Llama`: the same file, threads and context size."""

import time

from llama_cpp import Llama

from nestdesktop.models.machine import usable_cores


class Stock:
    def __init__(self, path, head, history):
        cores = usable_cores()
        self._llama = Llama(
            str(path), n_ctx=4096, n_threads=cores, n_threads_batch=cores, verbose=False
        )
        self._head, self._history = head, history

    def memories_in_system_prompt(self, notes, message):
        """Baseline A: the architecture as it reads."""
        return self._first_token(f"{self._head}\n\n{notes}", message)

    def memories_in_newest_turn(self, notes, message):
        """Baseline B: the history stays in the prefix cache."""
        return self._first_token(self._head, f"{notes}\n\n{message}")

    def tokens_per_second(self, prompt, count):
        stream = self._llama.generate(prompt)
        next(stream)
        began = time.perf_counter()
        for _ in range(count):
            next(stream)
        return count / (time.perf_counter() - began)

    def close(self):
        self._llama.close()

    def _first_token(self, system, newest):
        messages = [
            {"role": "system", "content": system},
            *self._history,
            {"role": "user", "content": newest},
        ]
        began = time.perf_counter()
        stream = self._llama.create_chat_completion(messages, stream=True, max_tokens=1)
        next(stream)
        seconds = time.perf_counter() - began
        list(stream)
        return seconds
