"""A headless Firefox that asks nothing of any other machine. Debian has no geckodriver, so Selenium
speaks to it in Marionette, Firefox's own protocol."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess

import pytest

from support import wait_for
from support.browser import Browser, need_dashboard
from support.server import free_port

# By Selenium's names.
COMMANDS = {"newSession": "NewSession", "get": "Navigate", "w3cExecuteScript": "ExecuteScript",
            "w3cExecuteScriptAsync": "ExecuteAsyncScript", "findElement": "FindElement",
            "clickElement": "ElementClick", "sendKeysToElement": "ElementSendKeys",
            "actions": "PerformActions", "printPage": "Print"}

# All but loopback goes to a proxy that refuses it, with no way around.
PREFERENCES = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1",
               "network.proxy.socks5_remote_dns": True, "network.proxy.allow_bypass": False,
               "network.proxy.failover_direct": False, "network.dns.disabled": True,
               "network.trr.mode": 5, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}

COLLECT_ERRORS = """
    window.errors = [];
    for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
        addEventListener(type, (each) => errors.push(`${type}: ${each.message ?? each.reason}`));
    console.error = (error) => errors.push(String(error));"""


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self.stream, self.numbers = stream, itertools.count(1)
        self.receive()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == "newSession":
            parameters = {"acceptInsecureCerts": True}
        message = json.dumps([0, next(self.numbers), f"WebDriver:{COMMANDS[command]}", parameters])
        self.stream.write(f"{len(message)}:{message}".encode())
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result if "value" in result else {"value": result}


class Firefox(Browser):
    def log_in(self, server, user):
        super().log_in(server, user)
        self.run(COLLECT_ERRORS)

    def errors(self):
        return self.run("return window.errors.splice(0)")


def connect(port):
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port), timeout=120)


@contextlib.contextmanager
def firefox(profile):
    need_dashboard()
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not installed")
    webdriver = pytest.importorskip("selenium.webdriver")

    with contextlib.ExitStack() as stack:
        proxy, port = stack.enter_context(socket.socket()), free_port()
        proxy.bind(("127.0.0.1", 0))
        preferences = {**PREFERENCES, "marionette.port": port,
                       "network.proxy.socks_port": proxy.getsockname()[1]}
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()))
        process = stack.enter_context(subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(profile), "TZ": "UTC", "MOZ_HEADLESS_WIDTH": "1440",
                 "MOZ_HEADLESS_HEIGHT": "1000", "MOZ_CRASHREPORTER_DISABLE": "1"}))
        stack.callback(process.terminate)
        connection = stack.enter_context(wait_for(lambda: connect(port), "Firefox", 120))
        marionette = Marionette(stack.enter_context(connection.makefile("rwb")))
        yield Firefox(webdriver.Remote(
            marionette, options=webdriver.FirefoxOptions(),
            file_detector=webdriver.remote.file_detector.UselessFileDetector()))
