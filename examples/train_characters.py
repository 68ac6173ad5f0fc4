"""Train a small transformer to continue a text, a character at a time.

    python examples/train_characters.py [FILE.txt] [--steps 600] [--checkpoint FILE] [--prompt TEXT]

Without a file, the text is that of Python's own help topics. A checkpoint is written as the training goes,
and a run that finds one continues from it, exactly as if it had never stopped.
"""

import argparse
import math
import sys
import unicodedata
import zlib
from pathlib import Path

from tqdm import tqdm

import numr as nr
from numr import nn

BATCH, CONTEXT, WIDTH, HEADS, DEPTH = 32, 64, 128, 4, 2
PEAK_RATE, WARM_STEPS, STEPS_PER_SAVE = 3e-3, 100, 200


class Block(nn.Module):
    def __init__(self, rng):
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.project, self.merge = nn.Linear(WIDTH, 3 * WIDTH, rng=rng), nn.Linear(WIDTH, WIDTH, rng=rng)
        self.mlp, self.dropout = nn.MLP([WIDTH, 4 * WIDTH, WIDTH], nn.gelu, rng=rng), nn.Dropout(0.1, rng=rng)

    def forward(self, x):
        heads = self.project(self.attention_norm(x)).reshape(*x.shape[:2], 3, HEADS, -1)
        attended = nn.scaled_dot_product_attention(*heads.transpose(2, 0, 3, 1, 4), is_causal=True)
        x = x + self.dropout(self.merge(attended.transpose(0, 2, 1, 3).reshape(x.shape)))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))


class Transformer(nn.Module):
    def __init__(self, characters, rng):
        self.characters, self.places = (
            nn.Embedding(count, WIDTH, rng=rng) for count in (characters, CONTEXT)
        )
        self.blocks = nn.Sequential(*(Block(rng) for _ in range(DEPTH)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, characters, rng=rng)

    def forward(self, tokens):
        """Return the scores of what follows each token."""
        return self.head(
            self.norm(self.blocks(self.characters(tokens) + self.places.weight[: tokens.shape[1]]))
        )


def loss_of(model, windows):
    scores = model(windows[:, :-1])
    return nn.cross_entropy(scores.reshape(-1, scores.shape[-1]), windows[:, 1:].reshape(-1))


def composed(text):
    """An accented letter is one character, however a file or a terminal spells it."""
    return unicodedata.normalize("NFC", text)


def read_text(path, encoding):
    if path is None:
        from pydoc_data.topics import topics

        return "\n".join(topics.values())
    try:
        text = composed(path.read_text(encoding))
    except UnicodeError as error:
        sys.exit(f"error: {path} is not in {encoding} ({error}); give --encoding")
    except (OSError, LookupError) as error:
        sys.exit(f"error: {error}")
    if len(text) < (least := 10 * (CONTEXT + 1)):
        sys.exit(f"error: {path} has {len(text)} characters, and training needs {least}")
    return text


def windows_of(tokens, rng):
    starts = rng.integers(len(tokens) - CONTEXT, size=(BATCH, 1))
    return tokens[(starts + nr.arange(CONTEXT + 1)).to_device(tokens.device)]


def train(model, tokens, options, run):
    """`run` says what a checkpoint must have been made from."""
    # Only matrices decay.
    matrices, others = ([x for x in model.parameters() if (x.ndim > 1) == kind] for kind in (True, False))
    optimizer = nn.optim.AdamW([nn.optim.ParamGroup(matrices), nn.optim.ParamGroup(others, weight_decay=0)])
    is_resumed = options.checkpoint and options.checkpoint.exists()
    if is_resumed and nn.load_checkpoint(options.checkpoint, model, optimizer) != run:
        raise ValueError("it was made from another text or seed")

    @nr.compile
    def step(windows):
        loss, gradients = nr.value_and_grad(loss_of)(model, windows)
        optimizer.step(nn.optim.clip_grad_norm(gradients, 1.0)[0])
        return loss

    done = optimizer.param_groups[0].steps
    steps = range(done + 1, options.steps + 1)
    for count in (
        bar := tqdm(steps, "training", max(options.steps, done), initial=done, unit="step", disable=None)
    ):
        for group in optimizer.param_groups:
            group.lr = PEAK_RATE * min(count / WARM_STEPS, math.sqrt(WARM_STEPS / count))
        loss = step(windows_of(tokens, nr.random.default_rng([options.seed, count])))
        if count % 10 == 0:
            bar.set_postfix(loss=f"{float(loss):.3f}", refresh=False)
        if options.checkpoint and (count % STEPS_PER_SAVE == 0 or count == options.steps):
            nn.save_checkpoint(options.checkpoint, model, optimizer, metadata=run)


def continued(model, tokens, length, device, rng):
    for _ in tqdm(range(length), "writing", unit="character", leave=False, disable=None):
        scores = model(nr.asarray([tokens[-CONTEXT:]], device=device))[0, -1].to_device("cpu")
        # The greatest of the scores plus Gumbel noise is a draw from their softmax.
        tokens = [*tokens, int((scores / 0.8 + rng.gumbel(size=len(scores))).argmax())]
    return tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--encoding", default="utf-8-sig")
    parser.add_argument("--steps", type=int, default=600, help="in all, with those of the checkpoint")
    parser.add_argument("--checkpoint", type=Path, metavar="RUN.safetensors")
    parser.add_argument("--prompt", help="what to continue (default: the text's first words)")
    parser.add_argument("--length", type=int, default=400, help="how many characters to write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if min(options.steps, options.length, options.seed) < 0:
        parser.error("--steps, --length and --seed must not be negative")
    text = read_text(options.file, options.encoding)
    alphabet, prompt = sorted(set(text)), composed(options.prompt or text[:16])
    numbers = {character: at for at, character in enumerate(alphabet)}
    if unknown := [x for x in prompt if x not in numbers]:
        parser.error(f"the prompt has {unknown[0]!r}, which is not in the text")
    try:
        tokens = nr.asarray([numbers[x] for x in text], device=options.device)
    except (ValueError, nr.DeviceUnavailableError) as error:
        parser.error(str(error))

    rng, split = nr.random.default_rng(options.seed), len(text) * 9 // 10
    model = Transformer(len(alphabet), rng).to(options.device)
    run = {"text": zlib.crc32(text.encode(errors="replace")), "seed": options.seed}
    try:
        train(model, tokens[:split], options, run)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {options.checkpoint}: {error}")
    model.eval()
    loss = sum(float(loss_of(model, windows_of(tokens[split:], rng))) for _ in range(4)) / 4
    print(f"bits per character, on the last tenth of the text: {loss / math.log(2):.3f}\n")
    written = continued(model, [numbers[x] for x in prompt], options.length, tokens.device, rng)
    print("".join(alphabet[x] for x in written))


if __name__ == "__main__":
    main()
