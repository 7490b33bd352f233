"""The `rfms` command."""

import os
import signal
import sys

from ._ffi import ffi, lib


def main() -> int:
    # The command handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = [ffi.new("char[]", os.fsencode(argument)) for argument in sys.argv]
    return int(lib.rfms_cli_main(len(arguments), arguments))


if __name__ == "__main__":
    sys.exit(main())
