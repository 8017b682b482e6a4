"""On PYTHONPATH, this notes and stops every attempt to reach or listen beyond loopback."""

import os
import sys
from pathlib import Path

LOOPBACK = {"127.0.0.1", "::1", "localhost", b"127.0.0.1", b"localhost"}


def guard(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"):
        if not isinstance(arguments[1], tuple):  # a Unix socket
            return
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host not in LOOPBACK:
        with Path(os.environ["ATTEMPTS"]).open("a") as attempts:
            print(event, repr(host), *sys.orig_argv[1:], file=attempts)
        raise OSError("Only loopback may be used.")


sys.addaudithook(guard)
