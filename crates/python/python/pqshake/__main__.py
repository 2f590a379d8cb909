"""The pqshake command."""

import os
import signal
import sys

from . import _installation, _native


def main() -> int:
    # Python's handler would never get its turn.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    is_script = os.path.basename(sys.argv[0]) == "pqshake"
    command = os.path.abspath(sys.argv[0]) if is_script else _installation.command()
    return _native.main(["pqshake", *sys.argv[1:]], (command, _installation.PROVIDER))


if __name__ == "__main__":
    sys.exit(main())
