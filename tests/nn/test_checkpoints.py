import os
import signal
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import numr as nr
from numr import nn
from numr.contract import ALL_DTYPES
from numr.nn import checkpoints
from tests.support.processes import output_of

#: Written by the first release. It must never be made again.
VERSION_1 = Path(__file__).with_name("data") / "checkpoint_1.safetensors"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def holding(**arrays):
    model = nn.Module()
    for name, x in arrays.items():
        setattr(model, name, x)
    return model


def bits_of(model, optimizer=None):
    state = model.state_dict() | (optimizer.named_state(model) if optimizer else {})
    return {name: x.to_device("cpu").tobytes() for name, x in state.items()}


def trainee(seed, lr=0.01):
    layers = nn.Linear(3, 4, rng=seed), nn.BatchNorm(4), nn.Dropout(0.3, rng=seed)
    model = nn.Sequential(*layers)
    return model, nn.optim.Adam(model, lr=lr)


@pytest.mark.parametrize("prepare", [lambda step: step, nr.compile], ids=["eager", "compiled"])
def test_resuming_continues_bit_for_bit(path, prepare):
    batches = list(nr.asarray(np.random.default_rng(0).standard_normal((6, 8, 3), "float32")))

    def stepper(model, optimizer):
        return prepare(lambda x: optimizer.step(nr.grad(lambda model: (model(x) * x[:, :1]).sum())(model)))

    first, second = trainee(0), trainee(1, lr=0.5)
    step, resumed = stepper(*first), stepper(*second)
    for x in batches[:3]:
        step(x)
    resumed(batches[0])  # so that a plan made before the load must see it
    nn.save_checkpoint(path, *first)
    saved = bits_of(*first)
    nn.load_checkpoint(path, *second)
    for x in batches[3:]:
        step(x)
        resumed(x)
    assert bits_of(*second) == bits_of(*first) != saved


def test_the_first_format_still_opens():
    model, optimizer = trainee(1)
    assert nn.load_checkpoint(VERSION_1, model, optimizer) == {"epoch": 3, "losses": [0.5, None]}
    state = model.state_dict() | optimizer.named_state(model)
    for at, name in enumerate(sorted(state)):
        assert state[name].ravel().tolist() == list(range(at, at + state[name].size)), name


def assert_round_trip(path, dtypes, device="cpu"):
    rng, arrays = np.random.default_rng(0), {}
    for dtype in dtypes:
        noise = rng.integers(0, 2 if dtype.kind == "b" else 256, (3, 5 * dtype.itemsize), "uint8")
        x = nr.asarray(noise.view(dtype.dtype), device=device)
        arrays[dtype.name] = [x, x[0, 0, ...].copy(), x[:0].copy()]
    saved = holding(**arrays)
    blank = holding(**{name: [nr.zeros_like(x) for x in each] for name, each in arrays.items()})
    nn.save_checkpoint(path, saved)
    nn.load_checkpoint(path, blank)
    assert bits_of(blank) == bits_of(saved)


def test_narrow_and_complex_dtypes_keep_every_bit(path):
    assert_round_trip(path, [nr.bfloat16, nr.float8_e4m3fn, nr.complex128])


@pytest.mark.full
def test_all_dtypes_keep_every_bit(path):
    assert_round_trip(path, ALL_DTYPES)


def test_arrays_on_a_gpu(path, gpu):
    assert_round_trip(path, [nr.float32], gpu)


def test_settings_pass_between_devices_of_other_default_floats(path, metal_gpu):
    here, there, back = (
        (model := nn.Linear(2, 1, rng=0, device=device), nn.optim.Adam(model, lr, (lr, 0.75)))
        for device, lr in (("cpu", 0.1), (metal_gpu, 0.5), ("cpu", 0.25))
    )
    for source, target in ((here, there), (there, back)):
        nn.save_checkpoint(path, *source)
        nn.load_checkpoint(path, *target)
        group = target[1].param_groups[0]
        assert (group.lr, group.betas) == (tenth := float(np.float32(0.1)), (tenth, 0.75))


def test_strided_and_tied_arrays_in_pieces(path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_PIECE_BYTES", 24)
    values, target = nr.array(np.arange(90, dtype="float32")), nr.zeros((3, 5, 6), "float32").T
    x = values.reshape(6, 3, 5)[::-1].mT
    nn.save_checkpoint(path, holding(a=x, b=x))
    nn.load_checkpoint(path, holding(a=target, b=target))
    assert target.tolist() == x.tolist() == safetensors.numpy.load_file(path)["a"].tolist()


def test_another_programs_file_loads(path):
    model, values = nn.Linear(2, 1), {"weight": np.float32([[1, 2]]), "bias": np.float32([3])}
    safetensors.numpy.save_file(values, path, {"format": "pt"})
    assert nn.load_checkpoint(path, model) == {"format": "pt"}
    assert (model.weight.tolist(), model.bias.tolist()) == ([[1, 2]], [3])
    with pytest.raises(ValueError, match="holds no optimiser's state"):
        nn.load_checkpoint(path, model, nn.optim.Adam(model))


def test_a_tied_array_loads_under_any_of_its_names(path):
    model = holding(table=(x := nr.zeros(1)), head=x)
    for value, names in enumerate((["head"], ["head", "table"]), 1):
        safetensors.numpy.save_file({name: np.float64([value]) for name in names}, path)
        nn.load_checkpoint(path, model)
        assert x.tolist() == [value]
    safetensors.numpy.save_file({"head": np.float64([3]), "table": np.float64([4])}, path)
    with pytest.raises(ValueError, match="different values for table"):
        nn.load_checkpoint(path, model)
    assert x.tolist() == [2]


def test_a_model_loads_without_its_optimiser(path):
    (model, optimizer), (fresh, _) = trainee(0), trainee(1)
    nn.save_checkpoint(path, model, optimizer, metadata={"loss": nr.asarray(0.5), "sizes": (np.int8(1), 2)})
    assert nn.load_checkpoint(path, fresh) == {"loss": 0.5, "sizes": [1, 2]}
    assert bits_of(fresh) == bits_of(model)


def edited(change):
    def edit(path):
        with safetensors.safe_open(path, "numpy") as file:
            arrays, notes = file.get_tensors(), file.metadata()
        change(arrays, notes)
        safetensors.numpy.save_file(arrays, path, notes)

    return edit


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (edited(lambda x, _: x.pop("1.bias")), ValueError, "missing: 1.bias"),
        (edited(lambda x, _: x.pop("optimizer/0.steps")), ValueError, "missing: optimizer/0.steps"),
        (edited(lambda x, _: x.update(stray=np.ones(1))), ValueError, "unexpected: stray"),
        (edited(lambda x, _: x.update({"1.bias": np.ones(5)})), ValueError, r"1.bias is \(5,\), not \(4,\)"),
        (
            edited(lambda x, _: x.update({"1.bias": np.ones(4)})),
            TypeError,
            "1.bias as float64, not as float32",
        ),
        (
            edited(lambda x, _: x.update({"optimizer/0.exp_avg.1.bias": np.ones(4)})),
            TypeError,
            "exp_avg.1.bias as float64",
        ),
        (edited(lambda x, _: x["1.weight"].fill(2)), ValueError, "damaged: the values of 1.weight"),
        (edited(lambda _, x: x.update({"numr.version": "2"})), ValueError, "format 2, by a later numr"),
        (edited(lambda _, x: x.update({"numr.version": "x"})), ValueError, "damaged: its metadata"),
        (edited(lambda _, x: x.update({"numr.checksums": "[]"})), ValueError, "damaged: its metadata"),
        (rewritten(lambda x: x.replace(b"epoch", b"epock")), ValueError, "damaged: its metadata"),
        (rewritten(lambda x: x[:-1] + bytes([x[-1] ^ 1])), ValueError, "damaged: the values of"),
        (rewritten(lambda x: x[:-1]), ValueError, "model.safetensors is damaged"),
        (rewritten(lambda x: b"\xff" * 8 + x[8:]), ValueError, "is no safetensors file"),
        (rewritten(lambda x: b""), ValueError, "is no safetensors file"),
        (Path.unlink, FileNotFoundError, "model.safetensors"),
    ],
)
def test_a_failed_load_names_the_culprit_and_changes_nothing(path, spoil, error, message):
    nn.save_checkpoint(path, *trainee(0), metadata={"epoch": 1})
    spoil(path)
    before = bits_of(*(both := trainee(1, lr=0.5)))
    with pytest.raises(error, match=message):
        nn.load_checkpoint(path, *both)
    assert bits_of(*both) == before


def test_bad_arguments_are_refused(path):
    model = nn.Linear(2, 2)
    with pytest.raises(TypeError, match="must be a path, not a Linear"):
        nn.save_checkpoint(model, path)
    with pytest.raises(TypeError, match=r"nn\.Module, not a dict"):
        nn.save_checkpoint(path, model.state_dict())
    with pytest.raises(TypeError, match=r"metadata\['a'\]\[0\] is a set"):
        nn.save_checkpoint(path, model, metadata={"a": [set()]})
    with pytest.raises(TypeError, match="must be strings, but one is 1"):
        nn.save_checkpoint(path, model, metadata={"a": {1: 2}})
    with pytest.raises(TypeError, match="recorded"):
        nr.compile(lambda x: nn.save_checkpoint(path, model))(1.0)
    assert not path.exists()
    nn.save_checkpoint(path, model)
    with pytest.raises(ValueError, match="bias is read-only"):
        nn.load_checkpoint(path, holding(weight=model.weight, bias=nr.broadcast_to(model.bias[:1], 2)))


def test_ctrl_c_waits_for_a_load_that_has_begun_to_write(path, monkeypatch, request):
    saved, fresh, read = trainee(0), trainee(1), checkpoints.read_values
    nn.save_checkpoint(path, *saved)
    monkeypatch.setattr(checkpoints, "read_values", lambda *x: signal.raise_signal(signal.SIGINT) or read(*x))
    # A shell's background job inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        nn.load_checkpoint(path, *fresh)
    assert bits_of(*fresh) == bits_of(*saved)


def test_a_file_that_changes_during_the_load_is_reported(path, monkeypatch):
    model, read = nn.Linear(2, 2), checkpoints.read_values
    nn.save_checkpoint(path, model)
    monkeypatch.setattr(checkpoints, "read_values", lambda *x: os.utime(path, (0, 0)) or read(*x))
    with pytest.raises(OSError, match="may be partly loaded"):
        nn.load_checkpoint(path, model)


def test_an_interrupted_save_leaves_the_old_file(path, monkeypatch):
    def half_save(arrays, name, notes):
        Path(name).write_bytes(b"half")
        raise KeyboardInterrupt

    path.write_bytes(b"old")
    monkeypatch.setattr(safetensors.numpy, "save_file", half_save)
    with pytest.raises(KeyboardInterrupt):
        nn.save_checkpoint(path, nn.Linear(2, 2))
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", [path.name])


def test_a_full_disk_leaves_the_old_file(path):
    path.write_bytes(b"old")
    code = f"""
        import resource, numpy, numr
        model = numr.nn.Module()
        model.x = numr.asarray(numpy.ones(10_000))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            numr.nn.save_checkpoint({str(path)!r}, model)
        except OSError as error:
            print(error)
    """
    assert "could not be written, and is as it was" in output_of(code)
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", [path.name])


def test_a_save_keeps_links_permissions_and_pipes(path):
    model, link, pipe, received = nn.Linear(2, 2), path.with_name("link"), path.with_name("pipe"), []
    path.touch()
    path.chmod(0o640)
    link.symlink_to(path)
    nn.save_checkpoint(link, model)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    nn.save_checkpoint(pipe, model)
    reader.join(60)
    assert pipe.is_fifo()
    assert safetensors.numpy.load(received[0])["weight"].tolist() == model.weight.tolist()


def test_neither_direction_copies_the_weights(path, monkeypatch):
    model, sizes, read = holding(x=nr.zeros((2, 2 << 20), "float32")), [], checkpoints.read_values
    nn.save_checkpoint(path, model)
    nn.load_checkpoint(path, model)
    monkeypatch.setattr(checkpoints, "read_values", lambda *x: sizes.append(x[1].nbytes) or read(*x))
    monkeypatch.setattr(nr.cpu.memory, "SMALLEST_POOLED_BYTES", 1 << 40)  # tracemalloc cannot see the pool
    tracemalloc.start()
    try:
        nn.save_checkpoint(path, model)
        nn.load_checkpoint(path, model)
        assert max(tracemalloc.get_traced_memory()[1], *sizes) < model.x.nbytes / 4
    finally:
        tracemalloc.stop()
