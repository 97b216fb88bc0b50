"""Gets an answer from the model, running the tools that it calls on the way."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from nestdesktop.base.errors import NestError, explain
from nestdesktop.base.work import Cancel
from nestdesktop.chat.queries import ChatMessage, ToolRound
from nestdesktop.gateway.calls import CallSpotter, parse_call
from nestdesktop.gateway.door import Gateway
from nestdesktop.gateway.layout import Layout
from nestdesktop.gateway.router import Route, Routing
from nestdesktop.models.engine import Engine, Generation, Reading
from nestdesktop.models.interface import Sampling
from nestdesktop.models.prompter import Prompt
from nestdesktop.models.stream import Written
from nestdesktop.toolkit.grammar import WORDS_ONLY, call_grammar
from nestdesktop.toolkit.tool import Call, Caller

MOST_ROUNDS = 5
LONGEST_CALL = 200
LONGEST_RESULT = 300
SHORTEST_RESULT = 32
SHORTEST_ANSWER = 96
ROUND_MARKUP = 48
# A small model strays from a memory at the temperature that keeps plain talk lively.
TEMPERATURE, TEMPERATURE_WITH_FACTS = 0.7, 0.3

Update = Reading | Written | ToolRound


class _Mode(Enum):
    FREE = auto()
    CALL = auto()
    WORDS = auto()


@dataclass
class Answer:
    written: Written = field(default_factory=Written)
    finished: bool = False
    rounds: list[ToolRound] = field(default_factory=list)
    prompt_tokens: int = 0
    evaluated_tokens: int = 0
    first_token_at: float | None = None


@dataclass
class ToolLoop:
    """One turn's worth of rounds. Tools run on the caller's thread, never the model's."""

    engine: Engine
    gateway: Gateway
    layout: Layout
    conversation_id: int
    history: Sequence[ChatMessage]
    routing: Routing
    cancel: Cancel
    on_update: Callable[[Update], None]
    answer: Answer = field(default_factory=Answer)

    def run(self) -> Answer:
        answer = self.answer
        spotter = CallSpotter([tool.name for tool in self.gateway.registry])
        mode = _Mode.CALL if self.routing.sure else _Mode.FREE
        while not self.cancel.requested:
            prompt = self.layout.for_reply(self.history, answer.rounds)
            room = self.layout.prompter.context_tokens - len(prompt.tokens)
            # What is left for a result, once its call and an answer have had their share.
            room -= LONGEST_CALL + ROUND_MARKUP + SHORTEST_ANSWER
            may_call = len(answer.rounds) < MOST_ROUNDS and room >= SHORTEST_RESULT
            if mode == _Mode.CALL and not (may_call and self.routing.routes):
                mode = _Mode.WORDS
            generation = self._generate(prompt, mode, spotter)
            written = generation.written
            if mode == _Mode.CALL:
                call = written.speech or written.thinking
                if not self.cancel.requested and self._use_tool(call, min(room, LONGEST_RESULT)):
                    # Asked to pass this on, a small model says that the change has been made.
                    answer.written, answer.finished = Written(answer.rounds[-1].result), True
                    break
                mode = _Mode.FREE
                continue
            words, call = spotter.split(written.speech)
            if call and mode == _Mode.FREE:
                mode = _Mode.CALL  # It wants a tool: it writes the call again, under the grammar.
                continue
            if self.cancel.requested:
                words = spotter.safe_so_far(words) if answer.rounds or call else words
            elif not words and answer.rounds:
                words = answer.rounds[-1].result
            answer.written = Written(words, written.thinking)
            answer.finished = generation.finished or bool(call)
            break
        return answer

    def _generate(self, prompt: Prompt, mode: _Mode, spotter: CallSpotter) -> Generation:
        this_try = Cancel()
        self.cancel.on_request(this_try.request)

        def relay(update: Reading | Written) -> None:
            if isinstance(update, Reading):
                self.on_update(update)
                return
            self.answer.first_token_at = self.answer.first_token_at or time.perf_counter()
            if mode != _Mode.CALL:
                self.on_update(Written(spotter.safe_so_far(update.speech), update.thinking))
                if spotter.split(update.speech)[1]:
                    this_try.request()

        generation = self.engine.generate(prompt, self._sampling(mode), this_try, relay)
        self.answer.prompt_tokens = len(prompt.tokens)
        self.answer.evaluated_tokens += generation.evaluated_tokens
        return generation

    def _sampling(self, mode: _Mode) -> Sampling:
        if mode == _Mode.CALL:
            forms = [route.form for route in self.routing.routes]
            grammar = call_grammar(forms, self.history[-1].text)
            return Sampling(temperature=0, max_tokens=LONGEST_CALL, grammar=grammar)
        has_facts = self.history[-1].brief.memories or self.answer.rounds
        return Sampling(
            temperature=TEMPERATURE_WITH_FACTS if has_facts else TEMPERATURE,
            grammar=WORDS_ONLY if mode == _Mode.WORDS else None,
        )

    def _use_tool(self, written: str, longest_result: int) -> bool:
        """True if the call now waits for consent. A failure becomes a result for the model."""
        proposed = False
        name, title, quotes, failed = "", "Use a tool", tuple[int, ...](), False
        try:
            name, arguments = parse_call(written)
            route = self._offered(name)
            title = route.form.tool.title
            if any(step.call == written for step in self.answer.rounds):
                raise NestError("You have already made that call. Answer from its result.")
            if route.this_conversation and isinstance(arguments, dict):
                arguments.setdefault(route.this_conversation, self.conversation_id)
            call = Call(Caller.MODEL, self.history[-1].id, cancel=self.cancel)
            outcome = self.gateway.call(name, arguments, call)
            result, quotes, proposed = outcome.text, outcome.quotes, outcome.proposed
        except Exception as error:
            result, failed = f"That did not work. {explain(error)}", True
        shorten = self.layout.prompter.shorten
        step = ToolRound(
            name,
            title,
            shorten(written, LONGEST_CALL),
            shorten(result, longest_result),
            failed,
            quotes,
        )
        self.answer.rounds.append(step)
        self.on_update(step)
        return proposed

    def _offered(self, name: str) -> Route:
        for route in self.routing.routes:
            if route.form.tool.name == name:
                return route
        raise NestError(f"There is no tool named “{name[:60]}” here.")
