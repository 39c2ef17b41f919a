"""A program that reads the texts of each HDF5 file named on its input, and answers with an empty line.

The system ends it if that takes too much processor time. It imports nothing of tadloom, so that it starts quickly.
"""

import json
import signal
import sys
from contextlib import suppress

import h5py

CPU_SECONDS = 2
"""For the attributes of one group, which take under a millisecond."""


def read_texts(group: h5py.Group, depth: int) -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    for name in group.attrs:
        with suppress(OSError):
            group.attrs[name]
    for name in ("chroms/name", "intervals/chr_list"):
        if name in group and group[name].dtype.hasobject:
            group[name][: 2**16]
    for name in set(group) - {"bins", "chroms", "indexes", "pixels"} if depth else ():
        if isinstance(inner := group.get(name), h5py.Group):
            read_texts(inner, depth - 1)


if __name__ == "__main__":
    for line in sys.stdin:
        with suppress(Exception), h5py.File(json.loads(line), "r") as file:  # Other damage is for the reader to name.
            read_texts(file, depth=4)
        print(flush=True)
