"""The `bulkhead` command that the wheel installs."""

import os
import signal
import sys

from ._library import PROGRAM


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])
