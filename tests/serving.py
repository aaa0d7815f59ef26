"""`daypack serve` as a real process on loopback."""

import contextlib
import re
import subprocess
import sys
import time

import httpx

# Client and server both drop a connection after five idle seconds, so one that is used again just then breaks.
NO_REUSE = {"max_keepalive_connections": 0}


@contextlib.contextmanager
def serving(arguments, env, log, command=(sys.executable, "-m", "daypack")):
    """An httpx client, with the server's `process`, `log` and `url`."""
    with log.open("w") as sink:
        line = [*command, "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(line, stdout=sink, stderr=sink, env=env)
    try:
        while not (url := re.search(r"http://\S+:\d+(?= )", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        with httpx.Client(base_url=url[0], timeout=120, limits=httpx.Limits(**NO_REUSE), trust_env=False) as client:
            client.process, client.log, client.url = process, log, url[0]
            yield client
    finally:
        process.terminate()
        process.wait(60)
