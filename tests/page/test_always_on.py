"""The hosting page's nginx block, in front of the real game."""

import re
import subprocess
from contextlib import contextmanager

import pytest

from harness import QUICK, ROOT, until
from launcher import free_port

HOSTING = (ROOT / "docs/hosting.md").read_text()
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx_for(server, port, folder):
    block = re.search(r"(?s)```nginx\n(.*?)```", HOSTING)[1].replace("19265", str(server.port))
    folders = "".join(f"{name}_temp_path {name};" for name in TEMPORARY)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; {block} }} }}"
    )
    command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            yield until((folder / "nginx.pid").exists)
        finally:
            nginx.terminate()


def test_a_friend_plays_under_a_path_behind_nginx(serve, visit, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/pacman"
    server = serve("--url", url, "--round-seconds", 1, env={"PACMAN_PIN": "482913"}, rules=QUICK)
    with nginx_for(server, port, tmp_path):
        tab = visit(f"{url}/?pin=482913")
        tab.click("Play the CPU", "Details", "Watch replay")
        tab.button("Again").wait_for()
        assert tab.page.url.startswith(f"{url}/") and "482913" not in tab.page.url
        assert [cookie["path"] for cookie in tab.page.context.cookies()] == ["/pacman"]


@pytest.mark.parametrize("pin, words", [("482913", "Enter the PIN"), ("", "open only on its host")])
def test_with_no_url_the_block_lets_nobody_in(serve, visit, tmp_path, pin, words):
    port = free_port()
    with nginx_for(serve(env={"PACMAN_PIN": pin}), port, tmp_path):
        visit(f"http://127.0.0.1:{port}/pacman/").sees(words)
