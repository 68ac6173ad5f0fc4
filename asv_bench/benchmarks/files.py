"""Files in memory, so that the disk plays no part, each beside NumPy's."""

import io

from ._table import _Table


def _round_trip(write, read):
    def call(xp, a):
        file = io.BytesIO()
        getattr(xp, write)(file, a)
        file.seek(0)
        result = getattr(xp, read)(file)
        return result["arr_0"] if write.startswith("savez") else result

    return call


class Files(_Table):
    cases = {
        "save load 1e6": (_round_trip("save", "load"), "f8", 10**6),
        "savez load 1e6": (_round_trip("savez", "load"), "f8", 10**6),
        "savez_compressed load 1e5": (_round_trip("savez_compressed", "load"), "f8", 10**5),
        "savetxt loadtxt 1e3x10": (_round_trip("savetxt", "loadtxt"), "f8", (1000, 10)),
        "savetxt genfromtxt 1e3x10": (_round_trip("savetxt", "genfromtxt"), "f8", (1000, 10)),
    }
