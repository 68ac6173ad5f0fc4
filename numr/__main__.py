"""The command line: `python -m numr info`."""

import argparse
import sys


def main() -> None:
    parser = argparse.ArgumentParser("python -m numr")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the CPU level, the threads, the kernel store and the backends")
    parser.parse_args()
    from numr._config import show_config

    try:
        show_config()
    except ValueError as error:  # a bad setting
        sys.exit(f"numr: {error}")


if __name__ == "__main__":
    main()
