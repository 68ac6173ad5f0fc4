"""Train a small convolutional network to read handwritten digits.

    python examples/train_digits.py [TRAIN [TEST]] [--epochs 12] [--save model.safetensors]

A file is a table with a square image's pixels and its label in each row, or one of MNIST's IDX files of
images, gzipped or not, with its file of labels beside it. Without TEST, a fifth of the images is held out.
Without TRAIN, they are scikit-learn's.
"""

import argparse
import gzip
import math
import struct
import sys
import zlib
from pathlib import Path

from tqdm import tqdm

import numr as nr
from numr import nn

BATCH, PEAK_RATE = 64, 5e-3
#: A greater label is surely a pixel or a row's number.
MOST_CLASSES = 100
LABEL_NAMES = "label", "labels", "class", "digit", "target"


class Network(nn.Module):
    def __init__(self, height, width, classes, rng):
        self.first, self.second = (Stage(*channels, rng) for channels in ((1, 32), (32, 64)))
        self.head = nn.MLP([64 * (height // 4) * (width // 4), 128, classes], dropout=0.25, rng=rng)

    def forward(self, images):
        return self.head(self.second(self.first(images)).reshape(len(images), -1))


class Stage(nn.Module):
    """It halves the image each way."""

    def __init__(self, before, after, rng):
        self.convolution = nn.Conv2d(before, after, 3, padding=1, bias=False, rng=rng)
        self.norm = nn.BatchNorm(after)

    def forward(self, x):
        return nn.max_pool2d(nn.relu(self.norm(self.convolution(x))), 2)


def loss_of(model, images, labels):
    return nn.cross_entropy(model(images), labels)


def read_idx(path, axes):
    data = path.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    start = 4 + 4 * axes
    if data[:4] != bytes([0, 0, 8, axes]) or len(data) < start:
        raise ValueError(f"{path.name} is no IDX file of {'images' if axes == 3 else 'labels'}")
    shape = struct.unpack(f">{axes}I", data[4:start])
    if len(data) - start != math.prod(shape):
        raise ValueError(f"{path.name} should hold {math.prod(shape)} values, but has {len(data) - start}")
    return nr.asarray(memoryview(data)[start:]).reshape(shape)


def read_idx_pair(path):
    partner = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    images, labels = read_idx(path, 3), read_idx(partner, 1)
    if len(images) != len(labels):
        raise ValueError(f"there are {len(images)} images, but {partner.name} has {len(labels)} labels")
    return images, labels


def place_of_labels(table):
    names = [name.strip().lower() for name in table.names or ()]
    if len(named := [at for at, name in enumerate(names) if name in LABEL_NAMES]) == 1:
        return named[0]
    # A corner of the image is nearly always blank, and a label is not.
    first, last = (float((x != nr.median(x)).mean()) for x in (table.values[:, 0], table.values[:, -1]))
    if min(first, last) > 0.25 or max(first, last) < 0.25:
        raise ValueError("it is unclear which column has the labels; give --label-column")
    return 0 if first > last else -1


def read_rows(path, label_column):
    table = nr.io.read_table(path)
    values = table.values
    side = math.isqrt(values.shape[1] - 1)
    if side * side != values.shape[1] - 1:
        raise ValueError(f"a row must be a square image's pixels and a label, not {values.shape[1]} numbers")
    if len(gaps := nr.argwhere(~nr.isfinite(values))):
        row, column = gaps[0].tolist()
        raise ValueError(f"row {row + 1} of the data lacks a number in column {table.positions[column] + 1}")
    at = place_of_labels(table) if label_column is None else {"first": 0, "last": -1}[label_column]
    return nr.delete(values, at, axis=1).reshape(len(values), side, side), values[:, at]


def read_digits(path, label_column):
    try:
        is_idx = "idx" in path.name.lower() and "ubyte" in path.name.lower()
        images, labels = read_idx_pair(path) if is_idx else read_rows(path, label_column)
        if not len(images) or min(images.shape[1:]) < 4:
            raise ValueError(f"it needs images of 4 x 4 or more, and the shape is {images.shape}")
        if (wrong := labels[(labels != labels // 1) | (labels < 0) | (labels >= MOST_CLASSES)]).size:
            raise ValueError(f"a label is a whole number from 0 to {MOST_CLASSES - 1}, not {wrong[0]}")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        sys.exit(f"error: {path}: {error}")
    return images, labels


def default_digits():
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        sys.exit("error: name a file of digits, or install scikit-learn for its own")
    digits = load_digits()
    return nr.asarray(digits.images), nr.asarray(digits.target)


def prepared(options, rng):
    """Return the images and labels for training, and those for testing, as the network takes them."""
    images, labels = read_digits(options.train, options.label_column) if options.train else default_digits()
    if options.test:
        sets = [(images, labels), read_digits(options.test, options.label_column)]
    else:
        sets = [
            (images[x], labels[x]) for x in nr.split(rng.permutation(len(labels)), [len(labels) * 4 // 5])
        ]
    if sets[0][0].shape[1:] != sets[1][0].shape[1:]:
        sys.exit(
            f"error: the images are {' and '.join(str(x.shape[1:]) for x, _ in sets)}; they must be alike"
        )
    if len(sets[0][1]) < 2:
        sys.exit("error: training needs at least two images")
    brightest = float(abs(images).max()) or 1
    return [
        (
            (x.astype("float32")[:, None] / brightest).to_device(options.device),
            y.astype("int64").to_device(options.device),
        )
        for x, y in sets
    ]


def train(model, images, labels, epochs, rng):
    optimizer = nn.optim.AdamW(model.parameters(), weight_decay=0.05)

    @nr.compile
    def step(images, labels):
        loss, gradients = nr.value_and_grad(loss_of)(model, images, labels)
        optimizer.step(gradients)
        return loss

    size = min(BATCH, len(labels))
    batches = len(labels) // size
    with tqdm(total=epochs * batches, desc="training", unit="step", disable=None) as bar:
        for epoch in range(epochs):
            order = rng.permutation(len(labels))[: batches * size].to_device(images.device)
            for at, chosen in enumerate(order.reshape(batches, size), epoch * batches):
                optimizer.param_groups[0].lr = (
                    PEAK_RATE * (1 + math.cos(math.pi * at / (epochs * batches))) / 2
                )
                loss = step(images[chosen], labels[chosen])
                bar.update()
            bar.set_postfix(loss=f"{float(loss):.4f}")


def accuracy(model, images, labels):
    model.eval()
    guesses = [model(images[at : at + 256]).argmax(axis=1) for at in range(0, len(labels), 256)]
    return int((nr.concatenate(guesses) == labels).sum()) / len(labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", nargs="?", type=Path)
    parser.add_argument("test", nargs="?", type=Path)
    parser.add_argument("--label-column", choices=["first", "last"], help="of a table (default: found)")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--save", metavar="OUT.safetensors", help="where to keep the trained network")
    options = parser.parse_args()
    if min(options.epochs, options.seed) < 0:
        parser.error("--epochs and --seed must not be negative")
    try:
        nr.zeros(1, "float32", device=options.device)
    except (ValueError, nr.DeviceUnavailableError) as error:
        parser.error(str(error))

    rng = nr.random.default_rng(options.seed)
    (images, labels), tests = prepared(options, rng)
    print(f"{len(labels)} images to train on, and {len(tests[1])} to test on")
    model = Network(*images.shape[2:], int(labels.max()) + 1, rng).to(options.device)
    train(model, images, labels, options.epochs, rng)
    print(f"accuracy: {accuracy(model, *tests):.2%}")
    try:
        if options.save:
            nn.save_checkpoint(options.save, model)
    except OSError as error:
        sys.exit(f"error: cannot write {options.save}: {error}")


if __name__ == "__main__":
    main()
