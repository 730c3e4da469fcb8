"""The hosting page's nginx block, in front of the real game."""

import re
import subprocess

from harness import QUICK, ROOT, until
from launcher import free_port

HOSTING = (ROOT / "docs/hosting.md").read_text()
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def test_a_friend_plays_under_a_path_behind_nginx(serve, visit, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/pacman"
    server = serve("--url", url, "--round-seconds", 1, env={"PACMAN_PIN": "482913"}, rules=QUICK)
    block = re.search(r"(?s)```nginx\n(.*?)```", HOSTING)[1].replace("19265", str(server.port))
    folders = "".join(f"{name}_temp_path {name};" for name in TEMPORARY)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; {block} }} }}"
    )
    command = ["/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            until((tmp_path / "nginx.pid").exists)
            tab = visit(f"{url}/?pin=482913")
            tab.click("Play the CPU", "Details", "Watch replay")
            tab.button("Again").wait_for()
            assert tab.page.url.startswith(f"{url}/") and "482913" not in tab.page.url
        finally:
            nginx.terminate()
