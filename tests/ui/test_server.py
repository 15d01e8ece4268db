"""`ampviz serve`, from any folder."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import psutil
import pytest
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from ampviz.cli import main
from tests import driving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    command = [*driving.AMPVIZ_SERVE, "--processes", "2"]
    with driving.serving(command, cwd=tmp_path_factory.mktemp("elsewhere")) as server:
        yield server
        assert "Traceback" not in server.log(), server.log()


def test_it_listens_on_loopback_only(served):
    sockets = [socket for process in served.processes() for socket in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_only_its_own_origin_may_open_a_websocket(served):
    async def connect(origin):
        token = re.search(r'"token":"([^"]+)"', urlopen(f"{served.url}/apps").read().decode())[1]
        request = HTTPRequest(f"ws://localhost:{served.port}/apps/ws", headers={"Origin": origin})
        socket = await websocket_connect(request, subprotocols=["bokeh", token])
        greeting = await socket.read_message()
        socket.close()
        return greeting

    with ThreadPoolExecutor() as thread:  # Playwright keeps an event loop in this one
        assert "ACK" in thread.submit(asyncio.run, connect(served.url)).result()
        with pytest.raises(HTTPClientError, match="403"):
            thread.submit(asyncio.run, connect(f"http://localhost:{served.port + 1}")).result()


def test_serving_a_network_needs_a_host_name(capsys):
    assert main(["serve", "--address", "0.0.0.0", "--processes", "1"]) == 1
    assert "--host" in capsys.readouterr().err


def test_the_heaviest_job_blocks_nobody_and_stops_when_its_visitor_leaves(browser, server):
    hog, other = driving.Tab(browser), driving.Tab(browser)
    hog.page.goto(f"{server.url}/apps?{driving.HEAVIEST}")
    hog.page.get_by_role("progressbar").wait_for()

    other.open(f"{server.url}/apps?page=bbp").press("lam", "End").settle()
    assert other.plotted()["overlap/this matrix"]["x"] == [5]
    assert hog.page.locator("[data-phase=running]").count() == 1

    hog.close()
    other.close()
    for _ in range(20):  # the job itself would take minutes
        before = server.cpu_seconds()
        time.sleep(0.5)
        if server.cpu_seconds() - before < 0.03:
            return
    pytest.fail("the server is still computing")
