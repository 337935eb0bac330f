"""A client that stops reading a long list keeps no snapshot of the store open."""

import http.client
import json

import pytest

from support import wait_for
from support.arrays import array_lines
from support.lines import iso
from support.server import NOW, Server

TASKS = 20_000  # more than the sockets hold


@pytest.mark.slow
def test_sqlites_log_can_be_emptied_while_a_client_stalls(file_store, tmp_path):
    *lines, last = array_lines(TASKS, user="ann")
    file_store.load(*lines)
    with Server(tmp_path, file_store.path).start() as server:
        client = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
        client.request("GET", f"/api/v1/jobs?limit=0&now={iso(NOW)}",
                       headers={"Authorization": f"Bearer {server.token('ann')}"})
        response = client.getresponse()
        file_store.load(last)
        wait_for(file_store.empty_log, "the end of the snapshot")
        assert len(json.load(response)["jobs"]) >= TASKS - 1
        client.close()
