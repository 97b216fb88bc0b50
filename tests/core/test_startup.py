import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nestdesktop.base.errors import NestError
from nestdesktop.base.events import EventBus
from nestdesktop.base.startup import StepState, StepStatus
from nestdesktop.daemon.heartbeat import Beat, Heartbeat
from tests.support.scripted import Hold
from tests.support.world import FakeClock


def test_parts_start_in_deploy_order_and_a_retry_goes_on_from_the_failure(unborn):
    nest, started = unborn.open().nest, []
    nest.events.subscribe(
        lambda event: (
            isinstance(event, StepStatus)
            and event.state == StepState.STARTING
            and started.append(event.part)
        )
    )
    unborn.model.load_failure = NestError("No room for the model.")
    with pytest.raises(NestError, match="No room"):
        unborn.set_up()
    assert nest.startup.statuses["Gateway"].state == StepState.FAILED
    assert nest.startup.statuses["NESTcode"].detail == "Waits for Voice"
    assert (nest.settings().setup_complete, nest.heartbeat.last_beat) == (False, None)

    unborn.model.load_failure = None
    nest.start()
    assert started == ["NESTeq", "Gateway", "Gateway", "NESTcode", "NESTchat", "NESTsoul"]
    assert nest.settings().setup_complete
    assert unborn.model.fed
    assert nest.call("daemon_status").data["last_beat"] == unborn.clock.now


def test_a_missing_model_is_reported_and_never_fetched_unasked(world, hub):
    world.close()
    world.library._hub = hub.client()
    world.library.path_of("smollm2-360m").unlink()
    with pytest.raises(NestError, match="no longer at"):
        world.open().nest.start()
    assert not hub.requests


def test_forgetting_during_a_launch_does_not_end_it(world):
    feeling = world.note("Soon gone.")
    world.nest.call("nesteq_identity", action="write", content="A new head, still to be read.")
    world.restart().model.hold_reading = hold = Hold()
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(world.nest.start)
        hold.wait()
        world.nest.call("memory_forget", feeling_ids=[feeling])
        hold.release()
        starting.result()
    assert world.nest.heartbeat.last_beat


def test_closing_leaves_no_thread_running(unborn):
    before = set(threading.enumerate())
    unborn.open().set_up().chat("Hello")
    unborn.close()
    assert set(threading.enumerate()) <= before


def test_beats_follow_the_clock_with_one_catch_up_and_survive_a_failing_chore():
    clock, events, beats, done = FakeClock(), EventBus(), [], []
    events.subscribe(beats.append)
    chores = {"fails": lambda: 1 / 0, "works": lambda: done.append(1)}
    heartbeat = Heartbeat(clock, events, each_beat=chores, each_pulse={})
    counts = []
    for minutes in (0, 14, 1, 10_000, 1, -600):
        clock.advance(minutes=minutes)
        heartbeat.pulse()
        counts.append(len(done))
    assert counts == [1, 1, 2, 3, 3, 4]
    assert beats[-1] == Beat(clock.now)
