"""Which of a computer's addresses --lan shares."""

import socket
from types import SimpleNamespace

import psutil
import pytest

import game

WIFI = {"wlan0": "192.168.1.20"}


def pretend(monkeypatch, routed, interfaces):
    def address(name, text):
        return SimpleNamespace(family=socket.AF_INET, address=text, ptp=name == "corp0" or None)

    interfaces = {"lo": "127.0.0.1"} | interfaces
    addresses = {name: [address(name, text)] for name, text in interfaces.items()}
    links = {name: SimpleNamespace(isup=name != "unplugged") for name in interfaces}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: links)
    monkeypatch.setattr(game, "routed_address", lambda: routed)


@pytest.mark.parametrize(
    ("routed", "interfaces", "shared"),
    [
        ("10.8.0.2", {"tun0": "10.8.0.2"} | WIFI, ["192.168.1.20"]),
        ("10.8.0.2", {"corp0": "10.8.0.2", "en0": "10.0.0.7"}, ["10.0.0.7"]),
        ("10.8.0.2", {"Ethernet 3": "10.8.0.2"} | WIFI, ["192.168.1.20", "10.8.0.2"]),
        ("localhost", WIFI | {"unplugged": "192.168.0.9", "eth1": "169.254.3.4"}, ["192.168.1.20"]),
        ("10.0.0.7", {"virbr0": "192.168.122.1", "en0": "10.0.0.7"}, ["10.0.0.7", "192.168.122.1"]),
        ("192.168.5.8", WIFI | {"eth0": "192.168.5.8"}, ["192.168.5.8", "192.168.1.20"]),
        ("10.8.0.2", {"wg0": "10.8.0.2"}, ["10.8.0.2"]),
    ],
)
def test_the_home_network_comes_first_and_the_terminal_lists_the_rest(
    monkeypatch, routed, interfaces, shared
):
    pretend(monkeypatch, routed, interfaces)
    invitation = game.invite(game.parse_options(["--lan"], game.Rules()), 80)
    lines = [line for line in game.link_lines(invitation) if "URL" in line or "try" in line]
    assert [word for word in " ".join(lines).split() if "//" in word] == [
        f"http://{address}:80" for address in shared
    ]


def test_a_fresh_page_and_a_new_link_have_the_present_address(serve):
    server = serve("--lan", fault="moves_to_another_network")
    assert "Share this URL: http://192.168.1.20:" in server.output
    assert '"url": "http://10.0.0.7:' in server.get("/").text
    player = server.join(token="t" * 20)
    player.send("link")
    assert player.expect("link")["link"].startswith("http://10.0.0.7:")
