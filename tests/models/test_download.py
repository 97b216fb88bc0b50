import random
import shutil
import threading
from dataclasses import dataclass, field

import pytest

from nestdesktop.base.errors import Cancelled
from nestdesktop.base.work import Cancel, Progress
from nestdesktop.models.catalogue import Catalogue, Kind
from nestdesktop.models.failures import HubUnreachable, ModelUnavailable
from nestdesktop.models.library import Library
from nestdesktop.models.machine import Machine
from tests.support.scripted import ScriptedBackend, chat_model_bytes, embedder_bytes
from tests.support.world import until

MODEL = chat_model_bytes(weights=random.Random(1).randbytes(1_500_000).hex())
SHIPPED = Catalogue.shipped()


@dataclass
class Shop:
    hub: object
    folder: object
    progress: list = field(default_factory=list)

    def library(self, **settings):
        stand_ins = {
            "qwen3-30b": MODEL,
            "qwen3-4b": MODEL,
            "bge-base": embedder_bytes(768),
        }
        entries = [
            self.hub.offer(entry, stand_ins[entry.id]) if entry.id in stand_ins else entry
            for kind in Kind
            for entry in SHIPPED.of_kind(kind)
        ]
        machine = Machine(32 * 10**9, 8)
        client = self.hub.client(**settings)
        return Library(self.folder, ScriptedBackend(), Catalogue(entries), machine, client)

    def install(self, model_id="qwen3-4b", cancel=None, **settings):
        library, kind = self.library(**settings), SHIPPED.get(model_id).kind
        library.install(model_id, kind, 4096, self.progress.append, cancel or Cancel())
        return library.path_of(model_id).read_bytes()

    def partial_size(self):
        return sum(path.stat().st_size for path in self.folder.rglob("*.part"))


@pytest.fixture
def shop(hub, tmp_path):
    return Shop(hub, tmp_path / "Абв d'été")


def test_the_laptop_models_come_from_their_pinned_addresses(shop):
    assert shop.install("qwen3-4b") == MODEL
    assert shop.install("bge-base") == embedder_bytes(768)
    assert [path for path, _ in shop.hub.requests] == [
        "/unsloth/Qwen3-4B-Instruct-2507-GGUF/resolve/a06e946bb6b655725eafa393f4a9745d460374c9"
        "/Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        "/CompendiumLabs/bge-base-en-v1.5-gguf/resolve/24914efdfa9ee54e815c3fcaa78a617031251c5c"
        "/bge-base-en-v1.5-q8_0.gguf",
    ]
    assert any(
        step.total == len(MODEL) and step.bytes_per_second is not None for step in shop.progress
    )
    shop.install("qwen3-4b")
    assert len(shop.hub.requests) == 2


def test_a_cut_download_resumes_where_it_stopped(shop):
    shop.hub.faults += ["cut"]
    assert shop.install() == MODEL
    assert shop.hub.ranges == [None, f"bytes={len(MODEL) * 2 // 5}-"]


def test_a_resume_answered_with_the_whole_file_gives_a_correct_file(shop):
    shop.hub.faults += ["cut", "ignore range"]
    assert shop.install() == MODEL
    assert shop.hub.ranges[1]


def test_silence_times_out_is_retried_and_then_reported(shop):
    shop.hub.faults += ["silence"] * 9
    with pytest.raises(HubUnreachable, match="stopped answering"):
        shop.install(timeout=0.5)
    assert shop.hub.ranges[-2:] == ["bytes=1000000-"] * 2
    shop.hub.faults.clear()
    assert shop.install() == MODEL


@pytest.mark.parametrize("model_id", ["qwen3-4b", "qwen3-30b"], ids=["pinned", "the hub's hash"])
def test_one_wrong_byte_is_refused(shop, model_id):
    shop.hub.faults += ["wrong byte"]
    with pytest.raises(ModelUnavailable, match="checksum"):
        shop.install(model_id)
    assert not list(shop.folder.rglob("*.gguf*"))
    assert shop.install(model_id) == MODEL


def test_a_busy_hub_is_asked_again(shop):
    shop.hub.faults += [503, 429]
    assert shop.install() == MODEL


def test_cancel_works_during_silence_and_keeps_what_arrived(shop):
    shop.hub.faults += ["silence"]
    cancel = Cancel()
    canceller = threading.Thread(
        target=lambda: (until(lambda: shop.partial_size() > 900_000), cancel.request())
    )
    canceller.start()
    with pytest.raises(Cancelled):
        shop.install(cancel=cancel, timeout=600)
    canceller.join()
    kept = shop.partial_size()
    assert shop.library().suggestion(Kind.CHAT, "") == "qwen3-4b"
    assert shop.install() == MODEL
    assert shop.hub.ranges[-1] == f"bytes={kept}-"


def test_a_refusal_names_its_cause_and_has_a_next_model(shop):
    shop.hub.faults += [401]
    with pytest.raises(ModelUnavailable, match=r"sign-in .*401") as refusal:
        shop.install()
    assert shop.library().alternative("qwen3-4b", refusal.value).id == "smollm2-1.7b"


def test_with_no_network_only_an_installed_model_is_offered(shop):
    with pytest.raises(HubUnreachable, match="HF_HUB_OFFLINE") as failure:
        shop.install(offline=True)
    assert not shop.hub.requests
    assert shop.library().alternative("qwen3-4b", failure.value) is None
    (shop.folder / "smollm2-360m.gguf").write_bytes(MODEL)
    assert shop.library().alternative("qwen3-4b", failure.value).id == "smollm2-360m"


def test_the_disk_is_checked_before_anything_is_asked_for(shop, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage)
    with pytest.raises(ModelUnavailable, match="free disk space"):
        shop.install()
    assert not shop.hub.requests


def test_the_token_is_sent(shop):
    shop.install(token="hf_example")
    assert shop.hub.requests[0][1] == "Bearer hf_example"


def test_a_copy_in_the_hugging_face_cache_is_used_offline(shop, tmp_path):
    entry = SHIPPED.get("qwen3-4b")
    repository = tmp_path / "cache" / f"models--{entry.repository.replace('/', '--')}"
    snapshot = repository / "snapshots" / entry.revision
    snapshot.mkdir(parents=True)
    (snapshot / entry.files[0].name).write_bytes(MODEL)
    assert shop.install(cache=str(tmp_path / "cache"), offline=True) == MODEL


def test_progress_gives_size_speed_and_time_left():
    progress = Progress("Downloading", 500_000_000, 2_500_000_000, 10_000_000)
    assert progress.detail == "500 MB of 2.5 GB · 10 MB/s · 3 minutes left"


@pytest.mark.parametrize(
    ("gigabytes", "cores", "expected"),
    [
        (16, 8, ["qwen3-4b", "bge-base"]),
        (7.8, 4, ["qwen3-4b", "bge-base"]),
        (24, 2, ["smollm2-1.7b", "minilm"]),
        (4, 4, ["smollm2-1.7b", "minilm"]),
        (2, 1, ["smollm2-360m", "minilm"]),
    ],
)
def test_the_recommendation_follows_memory_and_cores(gigabytes, cores, expected):
    machine = Machine(int(gigabytes * 1e9), cores)
    assert [SHIPPED.recommend(kind, machine).id for kind in Kind] == expected
