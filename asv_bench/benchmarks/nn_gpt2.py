"""The GPT-2 example beside transformers on PyTorch, at equal threads. It downloads the weights."""

import itertools
import math
import runpy
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import numr as nr

SCRIPT = str(Path(__file__).parents[2] / "examples" / "generate_text.py")
MODELS = ["distilbert/distilgpt2", "openai-community/gpt2"]
#: getrusage would report the parent's peak if that were higher.
_MEASURED = """
import runpy, sys
runpy.run_path(sys.argv.pop(1), run_name="__main__")
sizes = [line.split()[1] for line in open("/proc/self/status") if line.startswith(("VmHWM", "RssFile"))]
print("numba" in sys.modules, *sizes)
"""


def _ours(name):
    example = runpy.run_path(SCRIPT)
    config, _, weights = example["find_files"](name)
    return example["load_model"](example["read_config"](config), weights), example["generate"]


def _torch():
    import torch

    torch.set_num_threads(nr.get_num_threads())
    return torch


def _generator(library, name):
    """Return a function from a prompt and a count to the greedy tokens."""
    if library == "numr":
        model, generate = _ours(name)
        return lambda prompt, count: list(generate(model, prompt, count))
    from transformers import GPT2LMHeadModel

    torch, model = _torch(), GPT2LMHeadModel.from_pretrained(name).eval()

    @torch.inference_mode()
    def generate(prompt, count):
        tokens = torch.tensor([prompt])
        settings = {"max_new_tokens": count, "do_sample": False, "pad_token_id": 0, "eos_token_id": None}
        return model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)

    return generate


class Generation:
    #: The tokens of the prompt, and those to add.
    cases = {"decoding": (8, 32), "prompt of 128": (128, 1), "prompt of 512": (512, 1)}
    params = (["numr", "transformers"], MODELS, list(cases))
    param_names = ("library", "model", "case")
    timeout = 600

    def setup(self, library, model, case):
        length, count = self.cases[case]
        self.tokens = max(length, count)
        self.call = partial(_generator(library, model), list(range(100, 100 + length)), count)
        self.call()

    def track_tokens_per_second(self, *_):
        best = math.inf
        for _ in range(3):
            start = time.perf_counter()
            self.call()
            best = min(best, time.perf_counter() - start)
        return self.tokens / best

    track_tokens_per_second.unit = "tokens/s"


class Memory:
    """The whole script, from start to finish, with its kernels already in the store."""

    params, param_names, timeout = MODELS, ("model",), 600

    def setup(self, model):
        if sys.platform != "linux":
            raise NotImplementedError
        weights = sum(x.nbytes for x in _ours(model)[0].parameters())
        for _ in range(2):
            output = subprocess.check_output([sys.executable, "-c", _MEASURED, SCRIPT, "--model", model])
        has_compiled, *sizes = output.splitlines()[-1].split()
        if has_compiled == b"True":
            raise RuntimeError("the store did not keep the kernels, so the compiler's memory would count")
        self.peak, self.libraries = (1024 * int(x) / weights for x in sizes)

    def track_peak_resident(self, _):
        return self.peak

    def track_peak_private(self, _):
        """Without the pages of shared libraries, which the system can drop."""
        return self.peak - self.libraries

    track_peak_resident.unit = track_peak_private.unit = "times the weights"


class FewRows:
    """A layer's product, with weights that come from memory as a whole model's do."""

    params = (["numr", "torch"], [1, 4, 16, 64, 128], ["in, out", "out, in"])
    param_names = ("library", "rows", "layout")

    def setup(self, library, rows, layout):
        convert = nr.array if library == "numr" else _torch().tensor
        values = np.random.default_rng(0).standard_normal((3072, 768), "float32")
        weights = [convert(values if layout == "out, in" else values.T.copy()) for _ in range(32)]
        self.weights = itertools.cycle([x.T if layout == "out, in" else x for x in weights])
        self.x = convert(values[:rows])
        self.time_product()

    def time_product(self, *_):
        self.x @ next(self.weights)
