"""The command line: `python -m numr info`, and `python -m numr selftest DEVICE`."""

import argparse
import sys

from numr.core.device import Device
from numr.core.errors import DeviceUnavailableError

_MOST_ORDER = 8192


def _order(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_ORDER):
        raise argparse.ArgumentTypeError(f"must be from 1 to {_MOST_ORDER}, not {text!r}")
    return int(text)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m numr")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the CPU level, the threads, the kernel store and the backends")
    checking = commands.add_parser("selftest", help="check a device against the CPU, and time it")
    checking.add_argument("device", help="such as cuda or cuda:1")
    checking.add_argument("--order", type=_order, default=1024, help="of the timed matrices (default: 1024)")
    options = parser.parse_args(arguments)
    try:
        if options.command == "info":
            from numr._config import show_config

            show_config()
        else:
            from numr._selftest import selftest

            if not selftest(Device(options.device), options.order):
                sys.exit(1)
    except (ValueError, DeviceUnavailableError) as error:  # a bad setting, or a missing device
        sys.exit(f"numr: {error}")


if __name__ == "__main__":
    main()
