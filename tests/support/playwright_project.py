"""A web page with a Playwright suite, which drives the system's Chromium."""

import json
import shutil
import socket

from support.browser import FLAGS
from support.owner import need_wall
from support.tools import NODE_MODULES, pinned_tool, unavailable

PAGE = "<h1>Shop</h1><button onclick=\"this.textContent = 'Empty'\">Buy</button>\n"
SERVER = """\
const page = (_, reply) => reply.setHeader("content-type", "text/html").end(require("fs").readFileSync("index.html"));
require("http").createServer(page).listen(process.argv[2], "127.0.0.1");
"""


def spec(body):
    return f'const {{ test, expect }} = require("@playwright/test");\n{body}\n'


def install_playwright(root):
    pinned_tool("playwright")
    modules = root / "node_modules"
    for name in ("@playwright", "playwright", "playwright-core"):
        shutil.copytree(NODE_MODULES / name, modules / name)
    (modules / ".bin").mkdir()
    (modules / ".bin/playwright").symlink_to("../@playwright/test/cli.js")


def open_shop(owner, tests):
    """Make it the owner's project, and give its check. That has no network, so Chromium cannot call its maker."""
    need_wall()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    owner.git("rm", "-q", "calc.py", "test_calc.py")
    owner.commit(_files(port) | {"e2e/shop.spec.js": spec(tests)})
    install_playwright(owner.repo)
    return {"id": "e2e", "run": "npm test", "network": False}


def _files(port):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or unavailable("chromium is not on the PATH")
    address = f"http://127.0.0.1:{port}"
    launch = {"executablePath": program, "args": ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS)]}
    settings = {
        "testDir": "e2e",
        "workers": 1,
        "timeout": 120_000,
        "use": {"baseURL": address, "screenshot": "on", "launchOptions": launch},
        "webServer": {"command": f"node server.js {port}", "url": address},
    }
    return {
        ".gitignore": "node_modules/\ntest-results/\n",
        "package.json": '{"scripts": {"test": "playwright test"}}',
        "playwright.config.js": f"module.exports = {json.dumps(settings)};\n",
        "server.js": SERVER,
        "index.html": PAGE,
    }
