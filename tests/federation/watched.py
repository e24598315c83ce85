"""Runs `fedrak` and records what it does to the outside: `python watched.py LOG_FOLDER ARGUMENT...`.

`sent` gets every byte before TLS encrypts it, and `events` every connection, child process and unpickled class.
"""

import json
import os
import signal
import ssl
import sys
from pathlib import Path

WATCHED = ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.sendto", "subprocess.Popen", "pickle.find")


def watch(folder):
    folder.mkdir(parents=True, exist_ok=True)
    sent, events = (open(folder / name, "ab", buffering=0) for name in ("sent", "events"))  # noqa: SIM115
    send = ssl.SSLSocket.send

    def record(self, data, *flags):
        sent.write(bytes(data))
        return send(self, data, *flags)

    def audit(event, arguments):
        if event.startswith(WATCHED):
            events.write(json.dumps([event, arguments], default=lambda value: None).encode() + b"\n")

    ssl.SSLSocket.send = record
    sys.addaudithook(audit)


def die_in_server(moment):
    """Kills the server with an update's transaction open, or committed and not yet acknowledged."""
    from sbfl_fed.federation.server.team import Team

    method = {"granted": "grant", "uncommitted": "_combine", "unacknowledged": "accept"}[moment]
    original = getattr(Team, method)

    def fatal(*arguments):
        result = original(*arguments)
        subject = arguments[-1]  # a claim, an update, or the name of a model
        if getattr(subject, "model", subject) == "defect":
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(Team, method, fatal)
    Team.catch_up = lambda self: None


if __name__ == "__main__":
    watch(Path(sys.argv.pop(1)))
    if moment := os.environ.get("DIE_WHEN"):
        die_in_server(moment)
    from sbfl_fed_cli.app import main

    main()
