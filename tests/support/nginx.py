"""The shipped config, in a real nginx. Only its paths and its address are changed."""

import contextlib
import http.client
import os
import shutil
import socket
import ssl
import subprocess

import pytest

from support import TOP, wait_for
from support.server import Server, free_port, make_certificate

PREFIX = "/gridlog"

# Its `satisfy any` is a site's, which must not reach gridlog's location.
MAIN = """daemon off; user daemon; pid {folder}/nginx.pid; events {{}}
http {{
    access_log off; satisfy any; allow 127.0.0.1;
    {temporary}
    {site}
    server {{ listen 127.0.0.1:{careless}; location / {{
        proxy_pass http://unix:{folder}/proxy:/; proxy_set_header X-Remote-User $remote_user; }} }}
}}"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, port, careless):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    site = (TOP / "conf/nginx/gridlog.conf").read_text().replace(
        "listen 443", f"listen 127.0.0.1:{port}")
    for path in "/run/gridlog-serve/", "/etc/gridlog/", "/etc/nginx/":
        site = site.replace(path, f"{folder}/")
    assert f"127.0.0.1:{port}" in site
    hashed = subprocess.check_output(["openssl", "passwd", "-apr1", "right"], text=True)
    (folder / "gridlog.htpasswd").write_text(f"ann:{hashed}root:{hashed}")
    (folder / "nginx.conf").write_text(MAIN.format(
        folder=folder, site=site, careless=careless,
        temporary="".join(f"{kind}_temp_path {folder}/{kind}.tmp;"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))))
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_listening(port), "nginx")
            assert process.poll() is None
            yield
        finally:
            process.terminate()


class Portal(Server):
    """A server that is asked through nginx."""

    def fetch(self, target, *arguments, prefix=PREFIX, via=None, **options):
        context = ssl.create_default_context(cafile=self.folder / "https.pem")
        via = via or http.client.HTTPSConnection("127.0.0.1", self.port, context=context)
        return super().fetch(prefix + target, *arguments, via=via, **options)


@contextlib.contextmanager
def behind_nginx(folder, db, **settings):
    """A running server whose URL is nginx's. Other users must be able to enter the folder."""
    port, careless = free_port(), free_port()
    server = Portal(folder, db, url=f"https://127.0.0.1:{port}{PREFIX}",
                    proxy_socket=folder / "proxy", proxy_group="daemon",
                    authority=make_certificate(folder)[0], **settings)
    server.careless = careless
    with server.start(), nginx(folder, port, careless):
        yield server
