"""Decides what the model is told along with a message: state, memories and tools."""

from collections.abc import Sequence
from dataclasses import replace

from nestdesktop.chat.queries import Brief, ChatMessage, ChatQueries
from nestdesktop.gateway.layout import Layout
from nestdesktop.gateway.retelling import memory_line
from nestdesktop.gateway.router import Router
from nestdesktop.models.engine import Engine
from nestdesktop.recall.recall import Hit, Recall
from nestdesktop.recall.scope import Scope
from nestdesktop.recall.words import words_of
from nestdesktop.soul.gather import Soul
from nestdesktop.store.tables import Role

FEWEST_TOKENS_IN_A_MESSAGE = 4  # With the template's own.
MOST_MEMORIES = 5
CONSIDERED = 40
SHARE_OF_BEST_SCORE = 0.6
SECONDS_TO_READ_MEMORIES = 5
FEWEST_MEMORY_TOKENS, MOST_MEMORY_TOKENS = 160, 640
# When the context is full it is cut far back, since every cut means reading it all again.
SHARE_AFTER_CUT = 0.35
UNSENT = 2**62  # The id of a draft: later than any message.


class Briefer:
    def __init__(
        self, engine: Engine, soul: Soul, recall: Recall, router: Router, queries: ChatQueries
    ) -> None:
        self._engine = engine
        self._soul = soul
        self._recall = recall
        self._router = router
        self._queries = queries

    def layout(self) -> Layout:
        return Layout(self._engine.prompter(), self._soul.head(), self._router.routes)

    def state(self) -> tuple[str, ...]:
        return self._soul.state()

    def in_view(self, conversation_id: int | None, before: int = UNSENT) -> list[ChatMessage]:
        if conversation_id is None:
            return []
        more_than_can_fit = self._engine.prompter().context_tokens // FEWEST_TOKENS_IN_A_MESSAGE
        since = self._queries.in_view_from(conversation_id)
        return self._queries.messages(
            conversation_id,
            more_than_can_fit,
            before=before,
            since=since if since < before else 0,
        )

    def brief(
        self,
        layout: Layout,
        conversation_id: int | None,
        earlier: Sequence[ChatMessage],
        message: ChatMessage,
        already_read: Sequence[Hit] = (),
    ) -> list[ChatMessage]:
        """The history to answer, ending in the briefed message. It always fits the context."""
        tools = tuple(route.name for route in self._router.route(message.text).routes)
        while True:
            memories = self._memories(layout, conversation_id, earlier, message, already_read)
            briefed = replace(message, brief=Brief(self.state(), memories, tools))
            history = _fitted(layout, [*earlier, briefed])
            if len(history) > len(earlier):
                return history
            earlier = history[:-1]  # What has just left the view can now be recalled.

    def _memories(
        self,
        layout: Layout,
        conversation_id: int | None,
        earlier: Sequence[ChatMessage],
        message: ChatMessage,
        already_read: Sequence[Hit],
    ) -> tuple[Hit, ...]:
        first_in_view = earlier[0].id if earlier else message.id
        found = self._recall.search(
            message.text,
            CONSIDERED,
            scope=Scope(in_view=(conversation_id, first_in_view) if conversation_id else None),
            previous=next((m.text for m in reversed(earlier) if m.role == Role.CARRIER), ""),
            only_relevant=False,
            skip_small_talk=True,
        )
        in_context = {hit.passage_id for each in earlier for hit in each.brief.memories}

        def cost(hits: Sequence[Hit]) -> int:
            new = [hit for hit in hits if hit.passage_id not in in_context]
            return sum(layout.prompter.count(memory_line(hit)) for hit in new)

        budget = self._budget(layout)
        chosen: list[Hit] = []
        for hit in _worth_telling(found, message.text):
            if len(chosen) < MOST_MEMORIES and (not chosen or cost([*chosen, hit]) <= budget):
                chosen.append(hit)

        # What the model read while the message was typed keeps its place, and the rest follows it.
        is_draft = message.id == UNSENT
        current = {hit.passage_id: hit for hit in found if hit.relevant or not is_draft}
        kept = [current[hit.passage_id] for hit in already_read if hit.passage_id in current]
        added = sorted((hit for hit in chosen if hit not in kept), key=lambda h: (h.time, h.id))
        for spare in reversed([hit for hit in kept if hit not in chosen]):
            if is_draft and cost(kept + added) > 2 * budget:
                kept.remove(spare)
        return (*kept, *added)

    def _budget(self, layout: Layout) -> int:
        affordable = int(self._engine.speed.tokens_per_second * SECONDS_TO_READ_MEMORIES)
        # In steps, so that a small change in speed does not change what a draft recalls.
        stepped = max(FEWEST_MEMORY_TOKENS, affordable // 80 * 80)
        return min(stepped, MOST_MEMORY_TOKENS, layout.longest_message // 2)


def _fitted(layout: Layout, history: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Makes room by dropping old turns, and only then the last message's memories and tools."""
    if layout.size(history) <= layout.limit:
        return list(history)
    *earlier, last = layout.cut_to(history, layout.share(SHARE_AFTER_CUT))
    while layout.size([*earlier, last]) > layout.limit and last.brief != Brief():
        memories = last.brief.memories
        last = replace(
            last, brief=replace(last.brief, memories=memories[:-1]) if memories else Brief()
        )
    return [*earlier, last]


def _worth_telling(found: Sequence[Hit], message: str) -> list[Hit]:
    """Relevant, near the best, and no repeat of the message or of each other."""
    said = [words_of(message)]
    worthy: list[Hit] = []
    for hit in found:
        near_best = not worthy or hit.score >= SHARE_OF_BEST_SCORE * worthy[0].score
        if hit.relevant and near_best and (words := words_of(hit.text)) not in said:
            said.append(words)
            worthy.append(hit)
    return worthy
