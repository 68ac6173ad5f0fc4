"""The command line, `python -m numr`."""

import argparse
import sys

from numr.core.device import Device
from numr.core.errors import DeviceUnavailableError

_MOST_ORDER = 8192


def _order(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_ORDER):
        raise argparse.ArgumentTypeError(f"must be from 1 to {_MOST_ORDER}, not {text!r}")
    return int(text)


def _info(_: argparse.Namespace) -> None:
    from numr._config import show_config

    show_config()


def _selftest(options: argparse.Namespace) -> None:
    from numr._selftest import selftest

    if not selftest(Device(options.device), options.order):
        sys.exit(1)


def _warm(options: argparse.Namespace) -> None:
    from numr._warming import warm

    warm(options.areas, options.dtype or ["float64"])


def _cache(options: argparse.Namespace) -> None:
    from numr._config import print_section, store_facts
    from numr.store import disk, upkeep

    if options.action == "info":
        print_section("store", store_facts())
    elif (folder := disk.folder()) is None:
        print("There is no store to clear.")
    elif not disk.is_writable():
        sys.exit(f"numr: the store {folder} is read-only")
    else:
        removed = upkeep.trim(folder, 0)
        print(
            f"Removed {len(removed)} kernels ({sum(x.size for x in removed) / 2**20:.1f} MiB) from {folder}"
        )


def _parser() -> argparse.ArgumentParser:
    from numr._warming import AREAS, DTYPES

    parser = argparse.ArgumentParser("python -m numr")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser(
        "info", help="show the CPU level, the threads, the kernel store and the backends"
    )
    info.set_defaults(run=_info)

    warm = commands.add_parser("warm", help="compile the common kernels ahead of time, on all cores")
    warm.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)} (default: all)")
    warm.add_argument("--dtype", action="append", choices=DTYPES, help="may be repeated (default: float64)")
    warm.set_defaults(run=_warm)

    cache = commands.add_parser("cache", help="describe the kernel store, or empty it")
    cache.add_argument("action", choices=["info", "clear"])
    cache.set_defaults(run=_cache)

    selftest = commands.add_parser("selftest", help="check a device against the CPU, and time it")
    selftest.add_argument("device", help="such as cuda or cuda:1")
    selftest.add_argument("--order", type=_order, default=1024, help="of the timed matrices (default: 1024)")
    selftest.set_defaults(run=_selftest)
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (ValueError, DeviceUnavailableError) as error:  # a bad setting, or a missing device
        sys.exit(f"numr: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
