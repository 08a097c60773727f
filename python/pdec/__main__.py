"""The `pdec` command."""

import signal
import sys

from . import _native


def main() -> None:
    # The command saves a checkpoint on Ctrl-C. Python's handler would then raise as well.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command([sys.executable, "-P", "-m", "pdec"], sys.argv[1:]))


if __name__ == "__main__":
    main()
