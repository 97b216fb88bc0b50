from nestdesktop.base.errors import NestError
from nestdesktop.models.catalogue import Catalogue, Kind
from nestdesktop.models.library import Library
from nestdesktop.models.machine import Machine
from nestdesktop.ui.setup.wizard import Stage
from tests.support.desk import eventually, play, press, type_into
from tests.support.scripted import chat_model_bytes


def test_closing_half_way_resumes_with_what_was_typed(unborn):
    async def begin(desk):
        wizard = desk.rooms.wizard
        await press(wizard, "Get started")
        await eventually(lambda: wizard.identity.facts)
        type_into(wizard.identity.carrier, "Sam & <b>co</b>")
        type_into(next(iter(wizard.identity.facts)), "You are my friend.")
        assert not wizard.next.isEnabled()

    async def name(desk):
        wizard = desk.rooms.wizard
        await eventually(lambda: wizard.identity.carrier.text() == "Sam & <b>co</b>")
        assert wizard.stage == Stage.NAMES
        type_into(wizard.identity.companion, "Ember")
        await press(wizard, "Continue")
        await eventually(lambda: wizard.stage == Stage.MODELS)

    async def choose(desk):
        assert desk.rooms.wizard.stage == Stage.MODELS
        unborn.model.load_failure = NestError("No room for the model.")
        await press(desk.rooms.wizard, "Continue")
        await eventually(lambda: desk.rooms.wizard.stage == Stage.START)

    async def finish(desk):
        wizard = desk.rooms.wizard
        rows = wizard.checklist.rows
        await eventually(lambda: rows["Gateway"].detail.text() == "No room for the model.")
        assert rows["NESTcode"].detail.text() == "Waits for Voice"
        assert not wizard.next.isEnabled()
        unborn.model.load_failure = None
        await eventually(lambda: not wizard.checklist.is_running)
        await press(rows["Gateway"], "Try again")
        await press(wizard, "Say hello")
        await eventually(lambda: desk.home and desk.chat.is_open)
        assert desk.chat.greeting.title.text() == "Hello, Sam & <b>co</b>"
        await desk.talk("Hello")

    for scenario in (begin, name, choose, finish):
        play(unborn, scenario)
    assert unborn.model.prompts[-1].count("You are my friend.") == 1


def test_a_download_shows_progress_can_be_cancelled_and_a_refusal_takes_one_click(unborn, hub):
    shipped, model = Catalogue.shipped(), chat_model_bytes(weights="0" * 3_000_000)
    entries = [entry for kind in Kind for entry in shipped.of_kind(kind)]
    catalogue = Catalogue(hub.offer(e, model) if e.id == "qwen3-4b" else e for e in entries)
    machine = Machine(16 * 10**9, 8)
    unborn.library = Library(unborn.paths.models, unborn.model, catalogue, machine, hub.client())
    unborn.open().nest.call("settings_change", companion_name="Ember", carrier_name="Sam")
    hub.faults += ["silence"]

    async def scenario(desk):
        wizard = desk.rooms.wizard
        picker = wizard.models
        assert [each.choice for each in picker.choices.values()] == ["qwen3-4b", "bge-base"]
        await press(wizard, "Download")
        await eventually(lambda: "of 3 MB" in picker.progress.detail.text())
        await press(wizard, "Cancel")
        await press(wizard, "Carry on")
        await eventually(lambda: "refused BGE base" in picker.notice.message.text())
        await press(wizard, "Use MiniLM")
        await press(wizard, "Say hello")

    play(unborn, scenario)
    settings = unborn.open().nest.settings()
    assert (settings.chat_model, settings.embedder) == ("qwen3-4b", "minilm")
    assert hub.ranges[-1].startswith("bytes=")
