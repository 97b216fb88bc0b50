"""Tiny random models, converted and then checked against the arithmetic that they stand for."""

import json

import llama_cpp
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.embedder import Embedder
from nestdesktop.models.library import Library
from nestdesktop.models.native import LlamaBackend
from tests.support.scripted import CHATML

WIDTH, HEADS, SHARED_HEADS, HEAD = 64, 4, 2, 16
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
TOKENS += ["▁", "a", "b", "c", "ab", "bc", "▁a", "▁ab"]
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


def write_llama(folder, **config):
    """One layer whose feed-forward part does nothing, saved in two shards."""
    random = np.random.default_rng(3)
    shapes = {
        "model.embed_tokens": (len(TOKENS), WIDTH),
        "lm_head": (len(TOKENS), WIDTH),
        "model.layers.0.self_attn.q_proj": (WIDTH, WIDTH),
        "model.layers.0.self_attn.k_proj": (SHARED_HEADS * HEAD, WIDTH),
        "model.layers.0.self_attn.v_proj": (SHARED_HEADS * HEAD, WIDTH),
        "model.layers.0.self_attn.o_proj": (WIDTH, WIDTH),
    }
    weights = {name: random.normal(0, 0.2, shape) for name, shape in shapes.items()}
    weights |= {
        f"model.layers.0.mlp.{n}_proj": np.zeros((WIDTH, WIDTH)) for n in ("up", "gate", "down")
    }
    norms = ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")
    weights |= {f"model.{name}": np.ones(WIDTH) for name in norms}
    stored = [
        (f"{name}.weight", value.astype(ml_dtypes.bfloat16)) for name, value in weights.items()
    ]
    folder.mkdir()
    save_file(dict(stored[:4]), folder / "model-1.safetensors")
    save_file(dict(stored[4:]), folder / "model-2.safetensors")
    files = {
        "config": {
            "model_type": "llama",
            "vocab_size": len(TOKENS),
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": HEADS,
            "num_key_value_heads": SHARED_HEADS,
            "max_position_embeddings": 2048,
            "rms_norm_eps": 1e-5,
            "bos_token_id": 1,
            "eos_token_id": 2,
        }
        | config,
        "tokenizer": {
            "added_tokens": [{"id": n, "content": TOKENS[n], "special": True} for n in range(3)],
            "model": {
                "type": "BPE",
                "byte_fallback": True,
                "vocab": {text: token for token, text in enumerate(TOKENS)},
                "merges": ["b c", "a b", "▁ ab", "▁ a"],
            },
        },
        "tokenizer_config": {"chat_template": CHATML},
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return {name.split(".")[-2]: value.astype(float) for name, value in stored}


def expected_logits(weights, tokens, scaled):
    def normal(x):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5)

    speeds = 10_000.0 ** -(np.arange(0, HEAD, 2) / HEAD)
    if scaled:
        blend = np.clip((32 * speeds / (2 * np.pi) - 1) / 3, 0, 1)
        speeds = speeds * (blend + (1 - blend) / 8)
    turn = np.exp(1j * np.outer(np.arange(len(tokens)), speeds))[:, None]

    def heads(name):
        return (normal(x) @ weights[name].T).reshape(len(tokens), -1, HEAD)

    def rotated(values):
        return (values[..., : HEAD // 2] + 1j * values[..., HEAD // 2 :]) * turn

    x = weights["embed_tokens"][tokens]
    keys, values = rotated(heads("k_proj")).repeat(2, axis=1), heads("v_proj").repeat(2, axis=1)
    attention = np.exp((rotated(heads("q_proj"))[-1] * keys.conj()).real.sum(-1) / HEAD**0.5)
    mixed = (attention[..., None] * values).sum(0) / attention.sum(0)[:, None]
    return normal(x[-1] + mixed.reshape(-1) @ weights["o_proj"].T) @ weights["lm_head"].T


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "Абв d'été", LlamaBackend())


def convert(library, source, kind=Kind.CHAT):
    return library.path_of(library.install(str(source), kind, 2048, lambda _p: None, Cancel()))


@pytest.mark.parametrize("scaled", [False, True], ids=["plain positions", "Llama 3 positions"])
def test_a_converted_llama_computes_what_its_weights_say(tmp_path, library, scaled):
    source = tmp_path / "tiny"
    weights = write_llama(source, rope_scaling=LLAMA3_ROPE if scaled else None)
    loaded = library.backend.weights(
        convert(library, source / "model-1.safetensors"), 256, Cancel()
    )
    context, tokens = loaded.new_context(256), list(range(10, 200, 5))
    context.feed(tokens, 0)
    logits = llama_cpp.llama_get_logits_ith(context.handle, -1)[: len(TOKENS)]
    context.close()
    loaded.close()
    assert np.corrcoef(logits, expected_logits(weights, tokens, scaled))[0, 1] > 0.995
    assert np.corrcoef(logits, expected_logits(weights, tokens, not scaled))[0, 1] < 0.95


def test_the_tokenizer_merges_in_the_same_order_and_conversion_happens_once(tmp_path, library):
    write_llama(tmp_path / "tiny")
    path = convert(library, tmp_path / "tiny")
    tokens = library.backend.vocabulary(path).tokenize("abc abé")
    assert [TOKENS[token] for token in tokens] == ["▁a", "bc", "▁ab", "<0xC3>", "<0xA9>"]
    written = path.stat().st_mtime_ns
    assert convert(library, tmp_path / "tiny").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model-2.safetensors", None, "files are missing"),
        ("model-2.safetensors", slice(-100), "incomplete, damaged or not a model"),
        ("config.json", None, "config.json is missing"),
        ("config.json", b"{", "damaged"),
        ("config.json", b'{"model_type": "llama"}', "settings files are incomplete"),
        ("config.json", b'{"model_type": "t5"}', "not Llama or BERT"),
        ("config.json", b'{"model_type": "bert"}', "cannot talk"),
        ("tokenizer_config.json", b"{}", "no chat template"),
    ],
)
def test_a_broken_folder_gets_a_message_and_leaves_no_model(
    tmp_path, library, name, content, message
):
    write_llama(tmp_path / "tiny")
    path = tmp_path / "tiny" / name
    if content is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[content] if isinstance(content, slice) else content)
    with pytest.raises(NestError, match=message):
        convert(library, tmp_path / "tiny")
    assert not list(library.folder.rglob("*.gguf"))


def test_converted_minilm_knows_meaning_alone_or_in_a_batch(models):
    embedder = Embedder(Library(models, LlamaBackend()), "minilm")
    texts = ["The kitten is asleep.", "Interest rates rose.", "word " * 2000, ""]
    together, question = embedder.passages(texts), embedder.query("A cat is having a nap.")
    alone = embedder.query(texts[1])
    embedder.close()
    assert together.shape == (4, 384)
    assert together[0] @ question > 0.5 > 0.15 > together[1] @ question
    assert together[1] @ alone == pytest.approx(1, abs=1e-3)
