import signal
import subprocess
import sys

import pytest

ENDLESS = """
import signal, time
from frontierfit.inference.parallel import run

def task(item):
    print("working", flush=True)
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    run(task, range(8), {jobs}, "test")
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_the_work_and_the_workers(jobs):
    command = [sys.executable, "-c", ENDLESS.format(jobs=jobs)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            assert "working" in child.stdout.readline()
            child.send_signal(signal.SIGINT)
            # The pipes close only once the workers, which share them, have gone too.
            printed, errors = child.communicate(timeout=120)
        finally:
            child.kill()
    assert printed.endswith("stopped\n")
    assert "%|" not in errors  # no progress bar outside a terminal
