"""The example webhook. test_real.py has the example that cancels."""

import http.server
import json
import shutil
import threading

import pytest

from support import TOP
from support.running import IDLE, NOW, running

pytestmark = pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")),
                                reason="jq or curl is not installed")


def test_the_webhook_gets_a_job_s_name_as_text_and_again_after_a_failure(site, store, monkeypatch):
    posts = []

    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if len(posts) == 1 else 200)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "*")
    store.load(*running(1, minutes=35, attempt={"name": '```<!channel> "$(x)'}, **IDLE))
    with http.server.HTTPServer(("127.0.0.1", 0), Chat) as chat:
        threading.Thread(target=chat.serve_forever, args=[0.01]).start()
        try:
            (site.folder / "url").write_text(f"http://127.0.0.1:{chat.server_port}/hook\r\n")
            site.configure(command=f"{TOP}/conf/notify/chat-webhook {site.folder}/url")
            assert "503" in site.run(NOW, status=1).stderr
            site.run(NOW)
            site.run(NOW)
        finally:
            chat.shutdown()
    assert len(posts) == 2 and posts[1]["text"].startswith(
        "```\nalpha: u1: Job 1 ('''&lt;!channel&gt; \"$(x)) has done no work for 35 min"
        "\n```\nhttps:")
