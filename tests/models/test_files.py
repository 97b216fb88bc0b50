"""Files that a user might pick, opened by the real llama.cpp."""

import random

import llama_cpp
import pytest

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.library import Library
from nestdesktop.models.machine import Machine
from nestdesktop.models.native import LlamaBackend, runtime


def install(folder, choice, kind=Kind.CHAT, memory=8 * 10**9):
    library = Library(folder, LlamaBackend(), machine=Machine(memory, 2))
    return library.install(str(choice), kind, 4096, lambda _progress: None, Cancel())


def test_a_file_is_used_where_it_lies_whatever_its_folder_is_called(tmp_path, models):
    own = tmp_path / "Абв d'été" / "mine.gguf"
    own.parent.mkdir()
    own.symlink_to(models / "smollm2-135m.gguf")
    assert install(tmp_path, own) == str(own)


def test_a_file_cut_at_any_point_is_refused(tmp_path, models):
    whole = (models / "minilm.gguf").read_bytes()
    lengths = [4, 20, 500, len(whole) - 64, *random.Random(7).sample(range(900_000), 12)]
    for length in lengths:
        (tmp_path / "cut.gguf").write_bytes(whole[:length])
        with pytest.raises(NestError, match="incomplete or damaged"):
            install(tmp_path, tmp_path / "cut.gguf", Kind.EMBEDDER)
    assert (tmp_path / "cut.gguf").exists()


@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>", bytes(range(256)) * 100])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "model.gguf").write_bytes(content)
    with pytest.raises(NestError, match="is not a model"):
        install(tmp_path, tmp_path / "model.gguf")


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(NestError, match=r"neither a file nor .* smollm2-1\.7b"):
        install(tmp_path, "gpt-9")


def test_each_kind_is_refused_for_the_other_job(tmp_path, models):
    for choice in ("minilm", models / "minilm.gguf"):
        with pytest.raises(NestError, match="cannot talk"):
            install(tmp_path, choice)
    with pytest.raises(NestError, match="not an embedding model"):
        install(tmp_path, models / "smollm2-135m.gguf", Kind.EMBEDDER)


def test_a_model_too_large_is_refused_before_it_is_fetched_or_loaded(tmp_path, models):
    with pytest.raises(NestError, match=r"needs about 3\.0 GB of memory"):
        install(tmp_path, "smollm2-1.7b", memory=2 * 10**9)
    # The file alone would fit; its context would not.
    with pytest.raises(NestError, match="Choose a smaller model"):
        install(tmp_path, models / "smollm2-135m.gguf", memory=700 * 10**6)


@pytest.mark.parametrize("card_is_big_enough", [True, False])
def test_a_gpu_is_tried_first_and_the_processor_is_the_fallback(
    models, monkeypatch, card_is_big_enough
):
    load, asked = llama_cpp.llama_model_load_from_file, []

    def load_on_card(path, params):
        asked.append(params.n_gpu_layers)
        return load(path, params) if card_is_big_enough or not params.n_gpu_layers else None

    monkeypatch.setattr(runtime, "has_gpu", lambda: True)
    monkeypatch.setattr(llama_cpp, "llama_model_load_from_file", load_on_card)
    weights = LlamaBackend().weights(models / "smollm2-135m.gguf", 256, Cancel())
    context = weights.new_context(256)
    assert context.feed([1, 2, 3], 0)
    context.close()
    weights.close()
    assert asked == ([-1] if card_is_big_enough else [-1, 0])
