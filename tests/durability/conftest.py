import os
import random
import subprocess
import sys
import time

import pytest

# A few in CI. docs/benchmarks.md gives the command for the long run.
KILLS = int(os.environ.get("DAYPACK_TEST_KILLS", "3"))


@pytest.fixture
def kill_at_random():
    """Yields once after each run of `script`, which prints "ready" and is then killed at a seeded random moment.

    The first run is left to finish, to learn how long the work takes. `arguments(round)` prepares each run.
    """

    def runs(script, arguments):
        generator, seconds = random.Random(script), None
        for number in range(KILLS + 1):
            command = [sys.executable, "-u", "-c", script, *map(str, arguments(number))]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
                assert child.stdout.readline() == "ready\n"
                began = time.monotonic()
                if seconds is None:
                    assert child.wait() == 0
                    seconds = time.monotonic() - began
                else:
                    time.sleep(generator.uniform(0, seconds))
                    child.kill()
                yield number, child.stdout.read().splitlines()

    return runs
