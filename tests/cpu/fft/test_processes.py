"""What only a fresh interpreter can show."""

import pytest

from numr.store.target import LEVELS, host_target
from tests.fft.signals import ours
from tests.support.processes import output_of, run


@pytest.mark.parametrize(
    "level", [name for name, level in LEVELS.items() if level is not host_target().level]
)
def test_every_other_simd_level(level):
    finished = run(
        "-m", "pytest", "-qx", "-p", "no:cacheprovider", "tests/cpu/fft/test_routes.py", NUMR_SIMD=level
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_no_new_length_kind_or_layout_compiles_anything():
    ours("rfft", [1.0, 2.0])
    code = """
        import sys, numpy as np, numr as nr
        for shape in (30, 997, 4096, (50, 20), 300_000):
            x = nr.asarray(np.ones(shape))
            nr.fft.irfft(nr.fft.rfft(x, axis=0), axis=0), nr.fft.ifft(nr.fft.fft(x))
        print("numba" in sys.modules)
    """
    assert output_of(code) == "False"


def test_a_signal_handler_can_stop_a_long_batch():
    code = """
        import signal, numpy as np, numr as nr
        from numr.cpu.fft.launch import prepare_fft
        from numr.cpu.fft.kinds import COMPLEX

        # Every line is the same memory, so that hours of work take no room.
        as_strided = np.lib.stride_tricks.as_strided
        source, target = (as_strided(np.ones(4096, complex), (10**10, 4096), (0, 16)) for _ in range(2))
        launch = prepare_fft(COMPLEX, 4096, 1, False, 1.0, nr.asarray(target)._spec)
        launch(source[:16], target[:16])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            launch(source, target)
        except KeyboardInterrupt:
            print("stopped", nr.fft.fft(np.ones(2)).tolist())
    """
    assert output_of(code) == "stopped [(2+0j), 0j]"


@pytest.mark.parametrize("call", ["fft(z, 9 << 20)", "fft(z, 4_500_007)", "dct(x, n=18 << 20)"])
def test_a_signal_handler_can_stop_one_long_line(call):
    """A result that is left unfinished shows that the kernel stopped."""
    code = f"""
        import signal, numpy as np, numr as nr
        from numr.fft import dct, fft

        x, z = nr.asarray([1.0, 2.0]), nr.asarray([1j, 2.0])
        out = np.asarray({call})
        wanted, out[:] = out.copy(), 7
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        try:
            {call[:-1]}, out=out)
        except KeyboardInterrupt:
            print(not np.array_equal(out, wanted), np.array_equal(np.asarray({call}), wanted))
    """
    assert output_of(code) == "True True"
