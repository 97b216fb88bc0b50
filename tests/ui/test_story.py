"""From a first launch to a companion that remembers, on real models and through real widgets."""

import socket
from contextlib import closing
from dataclasses import replace

from nestdesktop.models.catalogue import Kind
from nestdesktop.models.native import LlamaBackend
from nestdesktop.models.native.chat import NativeContext
from nestdesktop.ui.chat.live_reply import LiveReply
from nestdesktop.ui.text_view import TextView
from tests.support.desk import eventually, play, press, type_into
from tests.support.world import World

FACT = "My sister Ingrid just moved to Tromsø to study glaciers."


def test_a_newcomer_is_remembered_after_a_restart_with_no_network(tmp_path, models, monkeypatch):
    sampler = NativeContext.sampler
    monkeypatch.setattr(NativeContext, "sampler", lambda c, s: sampler(c, replace(s, seed=1)))

    async def first_day(desk):
        wizard = desk.rooms.wizard
        await press(wizard, "Get started")
        await eventually(lambda: wizard.identity.facts)
        type_into(wizard.identity.carrier, "Sam")
        type_into(wizard.identity.companion, "Ember")
        await press(wizard, "Continue")
        await eventually(wizard.models.isVisible)
        wizard.models.choices[Kind.CHAT].select("smollm2-360m")
        wizard.models.choices[Kind.EMBEDDER].select("minilm")
        await press(wizard, "Continue")
        await press(wizard, "Say hello")
        await eventually(lambda: desk.home and desk.chat.is_open)

        growing = []
        show = LiveReply.show_update
        monkeypatch.setattr(
            LiveReply,
            "show_update",
            lambda live, u: (show(live, u), growing.append(getattr(u, "speech", ""))),
        )
        await desk.talk(FACT)
        assert len(set(growing) - {""}) > 1
        assert desk.shown()[1].startswith(growing[-1])

    async def next_day(desk):
        assert desk.shown()[0] == FACT
        await press(desk.chat, "New conversation")
        await eventually(desk.chat.greeting.isVisible)
        await desk.talk("Where does my sister live?")
        reply = desk.chat.transcript.views[-1]
        assert "Tromsø" in reply.message.text
        await eventually(reply.isVisible)
        lines = reply.memories.findChildren(TextView)
        assert any(FACT in line.toPlainText() and line.isVisible() for line in lines)

    with closing(World(tmp_path, models, LlamaBackend())) as world:
        play(world, first_day)
        attempts = []
        monkeypatch.setattr(socket.socket, "connect", lambda _socket, to: attempts.append(to))
        play(world, next_day)
        assert attempts == []
