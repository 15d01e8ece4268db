"""Serve the dashboard from several processes, at the same path as `panel serve apps/`."""

import gc
import os
import sys
import threading
import webbrowser
from collections.abc import Sequence

import tornado.netutil
from panel.io.server import get_server
from tornado.ioloop import PeriodicCallback
from tornado.process import task_id

from ampviz.ui.app import dashboard


def serve(
    port: int, address: str, hosts: Sequence[str], processes: int, prefix: str, browser: bool
) -> None:
    everywhere = address in ("0.0.0.0", "::", "")
    if everywhere and not hosts:
        raise ValueError("say with --host which name or address visitors will type")
    names = [*hosts, *([] if everywhere else [address]), "localhost", "127.0.0.1"]
    origins = [name if ":" in name else f"{name}:{port}" for name in names]
    # The event loop asks for the GIL many times in each message, and would wait 5 ms each time.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # the collector would walk every imported module, and stall all visitors
    # Accept one connection at a time, or the first process to wake takes the whole class.
    tornado.netutil._DEFAULT_BACKLOG = 1
    parent = os.getpid()
    server = get_server(
        {"apps": dashboard},
        port=port,
        address=address,
        websocket_origin=origins,
        num_procs=processes,
        prefix=prefix,
        location=False,
        check_unused_sessions_milliseconds=5000,
    )

    def follow_parent() -> None:
        if parent not in (os.getpid(), os.getppid()):
            server.io_loop.stop()

    server.start()
    PeriodicCallback(follow_parent, 500).start()
    if not task_id():
        url = f"http://{origins[0]}{server.prefix}/apps"
        print(f"ampviz is at {url} (Ctrl-C stops it)", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.io_loop.start()
