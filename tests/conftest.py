import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from nestdesktop.models.machine import Machine
from nestdesktop.models.native import LlamaBackend
from tests.support import real_models
from tests.support.hub import LoopbackHub
from tests.support.processes import Command
from tests.support.scripted import ScriptedBackend, chat_model_bytes, embedder_bytes
from tests.support.world import World

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "models" in item.fixturenames:
            item.add_marker("real_model")


@pytest.fixture(scope="session")
def models():
    return real_models.install("smollm2-135m", "smollm2-360m", "minilm")


@pytest.fixture
def hub():
    with closing(LoopbackHub()) as server:
        yield server


@pytest.fixture
def unborn(tmp_path):
    """A folder with no companion yet, and scripted models installed."""
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "smollm2-360m.gguf").write_bytes(chat_model_bytes())
    (folder / "minilm.gguf").write_bytes(embedder_bytes())
    with closing(
        World(tmp_path, folder, ScriptedBackend(), machine=Machine(3 * 10**9, 2))
    ) as world:
        yield world


@pytest.fixture
def world(unborn):
    return unborn.open().set_up()


@pytest.fixture
def real_world(tmp_path, models):
    with closing(World(tmp_path, models, LlamaBackend()).open()) as world:
        yield world.set_up()


@pytest.fixture
def recalling(unborn, models):
    """A scripted talker with the real embedder."""
    real, scripted = LlamaBackend(), unborn.model.vocabulary
    unborn.model.encoder, unborn.routes_to_tools = real.encoder, True
    unborn.model.vocabulary = lambda path: (real.vocabulary if path.parent == models else scripted)(
        path
    )
    return unborn.open().set_up(embedder=str(models / "minilm.gguf"))


@pytest.fixture
def command(tmp_path, models):
    return Command(tmp_path, models)
