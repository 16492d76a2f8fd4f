"""Who gets in. Every request goes to the app that these tests started, on 127.0.0.1."""

import os
import re
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="


@pytest.fixture
def ask(address):
    def request(path, headers=None, method="GET"):
        url = urlsplit(address)
        with closing(HTTPConnection("127.0.0.1", url.port, timeout=30)) as connection:
            token = url.query.removeprefix("token=")
            connection.request(method, path.replace("TOKEN", token), headers=headers or {})
            response = connection.getresponse()
            response.text = "" if response.status == 101 else response.read().decode()
            return response

    return request


def test_the_printed_address_is_all_that_a_client_needs(ask, address):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}", address)
    page = ask("/?token=TOKEN")
    assert page.status == 200 and "cell-kinetics" in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert ask(re.search(r'src="([^"]+nicegui\.js)"', page.text)[1]).status == 200
    own = {"Origin": address.partition("/?")[0]}
    assert ask(f"/TOKEN{SOCKET}", UPGRADE | own).status == 101


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=%C3%A9", "/?token=TOKENx", "/TOKENx/"])
def test_a_request_without_the_token_is_refused(ask, path):
    assert ask(path).status == ask(path, method="POST").status == 403


@pytest.mark.parametrize(
    "foreign",
    [
        {"Host": "lab.example"},
        {"Origin": "http://lab.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(ask, foreign):
    assert ask("/?token=TOKEN", foreign).status == 403
    assert ask(f"/TOKEN{SOCKET}", UPGRADE | foreign).status == 403


def test_a_websocket_needs_the_token(ask):
    assert ask(SOCKET, UPGRADE).status == 403


def test_an_upload_over_the_limit_is_refused_before_it_is_read(ask):
    refusal = ask("/TOKEN/upload", {"Content-Length": str(3 * 10**9)}, "POST")
    assert refusal.status == 413 and "2 GB" in refusal.text


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_the_workspace_is_private(address, store):
    assert [path.stat().st_mode & 0o777 for path in store.iterdir()] == [0o700]


def test_a_busy_port_and_a_missing_file_are_explained(running, run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, said = run("app", "--port", taken.getsockname()[1], "--store", tmp_path)
    assert code == 2 and "Choose another --port" in said
    code, _, said = run("app", tmp_path / "none.csv", "--store", tmp_path)
    assert code == 2 and "no such file" in said
