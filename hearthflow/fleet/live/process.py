"""What a worker's process runs. It obeys until its connection ends, as it does if the fleet's own process dies."""

import os
import signal
from contextlib import suppress

from hearthflow.fleet.live.worker import Worker
from hearthflow.fleet.processes import to_the_fleet

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to all. The fleet will ask for a proper stop.
    with suppress(EOFError, OSError), to_the_fleet() as fleet:
        worker = Worker(*fleet.recv())
        while True:
            fleet.send(worker.obey(fleet.recv()))
    os._exit(0)  # It does not wait for refits.
