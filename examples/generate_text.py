"""Continue a text with GPT-2, from its published weights.

    python examples/generate_text.py "Once upon a time" [--model NAME] [--tokens N] [--temperature T --seed S]

The model is a name on the Hugging Face hub, or a folder with config.json, model.safetensors and
tokenizer.json. It needs `pip install "numr[gpt2]"`. Without a temperature, each token is the likeliest.
"""

import argparse
import json
import math
import sys
import time
from pathlib import Path

from safetensors import SafetensorError, safe_open
from tqdm import tqdm

import numr as nr
from numr import nn

FILES = "config.json", "tokenizer.json", "model.safetensors"
SIZES = "n_embd", "n_head", "n_layer", "n_positions", "vocab_size"
#: What a configuration may vary, and this model does not.
FIXED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class Projection(nn.Module):
    """As `nn.Linear`, but with no random values, and the weight's shape as in GPT-2's files: (in, out)."""

    def __init__(self, inputs, outputs, device):
        # Each output's weights lie together, so that each thread reads one stretch of memory.
        self.weight = nr.empty((outputs, inputs), "float32", device=device).T
        self.bias = nr.empty(outputs, "float32", device=device)

    def forward(self, x):
        return nr.matmul_bias(x, self.weight, self.bias)


class Table(nn.Module):
    """As `nn.Embedding`, but with no random values, so that it takes no memory until it is loaded."""

    def __init__(self, rows, width, device):
        self.weight = nr.empty((rows, width), "float32", device=device)

    def forward(self, tokens):
        return nn.embedding(tokens, self.weight)


class Block(nn.Module):
    def __init__(self, config, device):
        width, self.heads = config["n_embd"], config["n_head"]
        hidden, eps = config.get("n_inner") or 4 * width, config.get("layer_norm_epsilon", 1e-5)
        self.ln_1, self.ln_2 = (nn.LayerNorm(width, eps, device=device) for _ in range(2))
        self.attn = {
            "c_attn": Projection(width, 3 * width, device),
            "c_proj": Projection(width, width, device),
        }
        self.mlp = {"c_fc": Projection(width, hidden, device), "c_proj": Projection(hidden, width, device)}

    def forward(self, x, cache, wanted):
        """Return the results for the last `wanted` positions. The others give only keys and values."""
        joined = self.attn["c_attn"](self.ln_1(x))
        query, key, value = joined.reshape(len(x), 3, self.heads, -1).transpose(1, 2, 0, 3)
        if cache is not None:
            key, value = cache.append(key, value)
        mask = nn.causal_mask(wanted, key.shape[1], device=x.device) if wanted > 1 else None
        mixed = nn.scaled_dot_product_attention(query[:, -wanted:], key, value, mask)
        merge, up, down = self.attn["c_proj"], self.mlp["c_fc"], self.mlp["c_proj"]
        mixed = mixed.swapaxes(0, 1).reshape(wanted, -1)
        x = nr.matmul_bias_residual(mixed, merge.weight, merge.bias, x[-wanted:])
        hidden = nr.matmul_bias_activation(self.ln_2(x), up.weight, up.bias, "gelu_tanh")
        return nr.matmul_bias_residual(hidden, down.weight, down.bias, x)


class GPT2(nn.Module):
    """Its parameters have the names of the published files, and no values until `load_model` gives some."""

    def __init__(self, config, device=None):
        width, eps = config["n_embd"], config.get("layer_norm_epsilon", 1e-5)
        self.config = config
        self.wte = Table(config["vocab_size"], width, device)
        self.wpe = Table(config["n_positions"], width, device)
        self.h = [Block(config, device) for _ in range(config["n_layer"])]
        self.ln_f = nn.LayerNorm(width, eps, device=device)

    def new_caches(self, capacity):
        heads, device = self.config["n_head"], self.wte.weight.device
        shape = heads, capacity, self.config["n_embd"] // heads
        return [nn.KeyValueCache(shape, device=device) for _ in self.h]

    def forward(self, tokens, caches=None, last_only=False):
        """Return the logits of what follows each token, or only the last. Caches hold what came before."""
        start = len(caches[0]) if caches else 0
        x = self.wte(tokens) + self.wpe(list(range(start, start + len(tokens))))
        for block, cache in zip(self.h, caches or [None] * len(self.h), strict=True):
            x = block(x, cache, 1 if last_only and block is self.h[-1] else len(x))
        return nn.linear(self.ln_f(x), self.wte.weight)


def read_config(path):
    try:
        config = dict(json.loads(Path(path).read_bytes()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is no configuration in JSON: {error}") from None
    for name, usual in FIXED.items():
        if config.get(name, usual) != usual:
            raise ValueError(
                f"this runs only GPT-2, whose {name} is {usual!r}, but {path} has {config[name]!r}"
            )
    for name in SIZES:
        if type(config.get(name)) is not int or config[name] < 1:
            raise ValueError(f"{path} must give {name} as a positive integer, not {config.get(name)!r}")
    if config["n_embd"] % config["n_head"]:
        raise ValueError(f"in {path}, n_embd is no multiple of n_head")
    return config


def load_model(config, path, device=None):
    """Read one array at a time, the largest first, so that its copy is gone before the model fills memory."""
    model = GPT2(config, device)
    with safe_open(path, "numpy", backend="pread") as file:
        names = {name.removeprefix("transformer."): name for name in file.offset_keys()}
        for name, parameter in sorted(model.named_parameters(), key=lambda pair: -pair[1].size):
            shape = tuple(file.get_slice(names[name]).get_shape()) if name in names else "missing"
            if shape != parameter.shape:
                raise ValueError(f"{name} should be {parameter.shape}, but in {path} it is {shape}")
            parameter[...] = nr.asarray(file.get_tensor(names[name]), device=device)
    return model


def choose(logits, temperature, top_k, rng):
    if temperature == 0:
        return int(logits.argmax())
    if top_k and top_k < len(logits):
        logits = nr.where(logits < nr.partition(logits, -top_k)[-top_k], -nr.inf, logits)
    shares = nn.softmax((logits - logits.max()).to_device("cpu").astype(float) / temperature, -1)
    return int(rng.choice(len(shares), p=shares))


def check_length(config, prompt, count):
    if not prompt:
        raise ValueError("the prompt is empty")
    if len(prompt) + count - 1 > (most := config["n_positions"]):
        remedy = f"ask for at most {most + 1 - len(prompt)}" if len(prompt) <= most else "shorten the prompt"
        raise ValueError(
            f"the prompt's {len(prompt)} tokens and {count} more are too long for the model, which sees "
            f"{most}; {remedy}"
        )


def generate(model, prompt, count, temperature=0.0, top_k=None, seed=None):
    """Give `count` tokens that follow the prompt's."""
    check_length(model.config, prompt, count)
    caches, rng = model.new_caches(len(prompt) + count - 1), nr.random.default_rng(seed)
    for _ in range(count):
        token = choose(model(prompt, caches, last_only=True)[0], temperature, top_k, rng)
        prompt = [token]
        yield token


def find_files(model):
    """Return the paths of `FILES`, in a folder or else from the hub."""
    if Path(model).is_dir():
        if missing := [name for name in FILES if not Path(model, name).is_file()]:
            raise ValueError(f"the folder {model} lacks {' and '.join(missing)}")
        return [str(Path(model, name)) for name in FILES]
    from huggingface_hub import hf_hub_download

    try:
        return [hf_hub_download(model, name) for name in FILES]
    except Exception as error:  # the hub's, and its HTTP client's
        raise ValueError(f"{model} is no folder, and could not be fetched from the hub: {error}") from None


def read_tokenizer(path):
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_file(path)
    except Exception as error:  # it raises no narrower class
        raise ValueError(f"{path} is no tokenizer: {error}") from None


def run_model(config, weights_path, prompt, options):
    check_length(config, prompt, options.tokens)
    model, made = load_model(config, weights_path, options.device), []
    tokens = generate(model, prompt, options.tokens, options.temperature, options.top_k, options.seed)
    start = time.perf_counter()
    for token in tqdm(tokens, total=options.tokens, unit="token", leave=False, disable=None):
        if token == config.get("eos_token_id"):
            break
        made.append(token)
    print(f"{len(made)} tokens in {time.perf_counter() - start:.2f} s", file=sys.stderr)
    return made


def continue_text(options):
    """The tokenizer is read twice, so that it takes no memory while the model does."""
    config_path, tokenizer_path, weights_path = find_files(options.model)
    prompt = read_tokenizer(tokenizer_path).encode(options.prompt).ids
    made = run_model(read_config(config_path), weights_path, prompt, options)
    return read_tokenizer(tokenizer_path).decode(prompt + made)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The meaning of life is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on the hub, or a folder")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add")
    parser.add_argument("--temperature", type=float, default=0.0, help="above 0, tokens are drawn at random")
    parser.add_argument(
        "--top-k", type=int, default=50, help="draw among so many of the likeliest; 0 for all"
    )
    parser.add_argument("--seed", type=int, help="makes the draws repeatable")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if options.tokens < 1 or options.top_k < 0 or not 0 <= options.temperature < math.inf:
        parser.error("--tokens must be positive, and --top-k and --temperature finite and not negative")
    try:
        options.prompt.encode()
    except UnicodeError:
        parser.error("the prompt is not in this terminal's encoding")
    try:
        print(continue_text(options))
    except ImportError as error:
        sys.exit(f'{error}. This example needs: pip install "numr[gpt2]"')
    except SafetensorError as error:
        sys.exit(f"the model.safetensors of {options.model} cannot be read: {error}")
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
