import json
import runpy
import sys
import warnings

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support.attention import attention
from tests.support.processes import ROOT

SCRIPT = ROOT / "examples" / "generate_text.py"
EXAMPLE = runpy.run_path(str(SCRIPT))
CONFIG = {"n_embd": 12, "n_head": 3, "n_layer": 2, "n_positions": 16, "vocab_size": 26}
LETTERS = "abcdefghijklmnopqrstuvwxyz"
PROMPT = [3, 25, 0, 3, 7]


def random_weights():
    rng, width = np.random.default_rng(0), CONFIG["n_embd"]
    shapes = {"wte.weight": (26, width), "wpe.weight": (16, width)}
    inner = {"attn.c_attn": (12, 36), "attn.c_proj": (12, 12), "mlp.c_fc": (12, 48), "mlp.c_proj": (48, 12)}
    layers = {f"h.{at}.{name}": x for at in range(2) for name, x in inner.items()}
    layers |= dict.fromkeys(["ln_f", "h.0.ln_1", "h.0.ln_2", "h.1.ln_1", "h.1.ln_2"], (width,))
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return {name: rng.standard_normal(shape, "float32") for name, shape in shapes.items()}


WEIGHTS = random_weights()


def reference_logits(tokens):
    def project(name, x):
        return x @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    def normalise(name, x):
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return standard * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    x = WEIGHTS["wte.weight"][tokens].astype(float) + WEIGHTS["wpe.weight"][: len(tokens)]
    for block in ("h.0", "h.1"):
        parts = np.hsplit(project(f"{block}.attn.c_attn", normalise(f"{block}.ln_1", x)), 9)
        heads = [attention(*parts[head::3], is_causal=True) for head in range(3)]
        x = x + project(f"{block}.attn.c_proj", np.hstack(heads))
        y = project(f"{block}.mlp.c_fc", normalise(f"{block}.ln_2", x))
        x = x + project(
            f"{block}.mlp.c_proj", y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        )
    return normalise("ln_f", x) @ WEIGHTS["wte.weight"].T


def reference_text(count):
    tokens = list(PROMPT)
    for _ in range(count):
        tokens.append(int(reference_logits(tokens)[-1].argmax()))
    return tokens


@pytest.fixture
def folder(tmp_path):
    """Like the published files, it has a prefix and a mask that is no parameter."""
    entries = WEIGHTS | {"h.0.attn.bias": np.ones((1, 1, 16, 16), "float32")}
    save_file({f"transformer.{name}": x for name, x in entries.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    letters = {"type": "BPE", "vocab": {x: at for at, x in enumerate(LETTERS)}, "merges": []}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": letters, "decoder": {"type": "Fuse"}}))
    return tmp_path


@pytest.fixture
def model(folder):
    return EXAMPLE["load_model"](CONFIG, folder / "model.safetensors")


@pytest.fixture
def main(folder, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--model", str(folder), *map(str, arguments)])
        EXAMPLE["main"]()

    return run


def test_the_logits_match_numpy_with_and_without_the_cache(model):
    tokens, caches = [*PROMPT, 1, 2, 9, 4], model.new_caches(9)
    expected, pieces = reference_logits(tokens), [model(x, caches) for x in (tokens[:5], [1], tokens[6:])]
    for found in (np.asarray(model(tokens)), np.vstack([np.asarray(x) for x in pieces])):
        np.testing.assert_allclose(found, expected, rtol=0, atol=2e-4)
    np.testing.assert_allclose(np.asarray(model(tokens, last_only=True)), expected[-1:], rtol=0, atol=2e-4)


@pytest.mark.full
def test_the_model_runs_on_a_gpu(folder, gpu):
    model = EXAMPLE["load_model"](CONFIG, folder / "model.safetensors", gpu)
    assert PROMPT + list(EXAMPLE["generate"](model, PROMPT, 3)) == reference_text(3)


def test_greedy_text_fills_the_context(model):
    assert PROMPT + list(EXAMPLE["generate"](model, PROMPT, 12)) == reference_text(12)


def test_a_seed_repeats_the_draws_which_are_among_the_likeliest(model):
    first, again, other = (list(EXAMPLE["generate"](model, PROMPT, 10, 50.0, 3, seed)) for seed in (0, 0, 1))
    assert first == again != other
    likeliest = reference_logits(PROMPT + first)[len(PROMPT) - 1 : -1].argsort()[:, -3:]
    assert all(token in three for token, three in zip(first, likeliest, strict=True))


def test_a_tiny_temperature_gives_the_likeliest(model):
    assert list(EXAMPLE["generate"](model, PROMPT, 3, 1e-320, 0, 0)) == reference_text(3)[len(PROMPT) :]


def test_a_prompt_in_another_encoding_is_explained(main, capsys):
    with pytest.raises(SystemExit):
        main("caf\udce9")
    assert "not in this terminal's encoding" in capsys.readouterr().err


def test_the_script_continues_a_text_from_a_folder(main, capsys):
    pytest.importorskip("tokenizers")
    main("dzadh", "--tokens", 6)
    assert capsys.readouterr().out.strip() == "".join(LETTERS[x] for x in reference_text(6))


@pytest.mark.parametrize(
    ("arguments", "name", "contents", "message"),
    [
        (["a" * 10, "--tokens", 8], "", "", "10 tokens and 8 more are too long.*at most 7"),
        (["a" * 17], "", "", "shorten the prompt"),
        ([""], "", "", "empty"),
        ([], "config.json", "[1", "no configuration in JSON"),
        ([], "config.json", '{"model_type": "bert"}', "only GPT-2"),
        ([], "config.json", json.dumps(CONFIG | {"n_layer": 3}), "h.2.* it is missing"),
        ([], "config.json", json.dumps(CONFIG | {"vocab_size": 30}), r"wte.weight should be \(30, 12\)"),
        ([], "tokenizer.json", "{}", "is no tokenizer"),
        ([], "model.safetensors", "text", "cannot be read"),
    ],
)
def test_bad_input_ends_with_a_message(main, folder, arguments, name, contents, message):
    pytest.importorskip("tokenizers")
    if name:
        (folder / name).write_text(contents)
    with pytest.raises(SystemExit, match=message):
        main(*(arguments or ["abc", "--tokens", 1]))


def test_a_missing_extra_is_named(main, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(SystemExit, match=r"numr\[gpt2\]"):
        main()


@pytest.mark.download
def test_distilgpt2_agrees_with_transformers(capsys):
    name, count = "distilbert/distilgpt2", 40
    config, tokenizer, weights = EXAMPLE["find_files"](name)
    ours = EXAMPLE["load_model"](EXAMPLE["read_config"](config), weights)
    tokenizer = EXAMPLE["read_tokenizer"](tokenizer)
    prompt = tokenizer.encode("Alan Turing theorized that computers would one day become").ids
    tokens = prompt + list(EXAMPLE["generate"](ours, prompt, count))
    with warnings.catch_warnings(action="ignore"):
        import torch
        import transformers

        theirs = transformers.GPT2LMHeadModel.from_pretrained(name).eval()
        expected_tokens = theirs.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)
        expected = theirs(expected_tokens).logits[0].detach().numpy()
    caches = ours.new_caches(len(tokens))
    stepwise = np.vstack([np.asarray(ours([token], caches)) for token in tokens])
    errors = [abs(found - expected).max() for found in (np.asarray(ours(tokens)), stepwise)]
    with capsys.disabled():
        print(f"\n{name} beside transformers {transformers.__version__}, on {expected.shape} logits")
        print("greatest difference: {:.1e} at once, {:.1e} token by token".format(*errors))
        print(f"same greedy text: {tokens == expected_tokens[0].tolist()}: {tokenizer.decode(tokens)!r}")
    assert tokens == expected_tokens[0].tolist()
    assert max(errors) <= 1e-3
