"""Open the live page's socket, and then become another command that inherits it."""

import argparse
import os
import sys

from surg_assist.errors import InputError
from surg_assist.web.listening import LIVE_PORT, LOOPBACK, hand_over, listen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default=LOOPBACK)
    parser.add_argument("--port", type=int, default=LIVE_PORT)
    parser.add_argument("--port-setting", default="--port", help="How users choose the port.")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    try:
        listener = listen(arguments.host, arguments.port, arguments.port_setting)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    hand_over(listener)
    os.execvp(arguments.command[0], arguments.command)


if __name__ == "__main__":
    main()
