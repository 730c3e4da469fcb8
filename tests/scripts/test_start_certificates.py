"""Which root certificates the tunnel trusts. In each test only one source knows the relay."""

import shutil
import subprocess
from pathlib import Path

import pytest

from launcher import output_of_failed_share, site_packages

# OpenSSL's default paths are compiled in, so this moves them to ~/ssl, and certifi's file too.
MOVE_THE_ROOTS = """import os, certifi
certifi.where = lambda: os.path.expanduser("~/certifi.pem")
os.environ.setdefault("SSL_CERT_FILE", os.path.expanduser("~/ssl/cert.pem"))
os.environ.setdefault("SSL_CERT_DIR", os.path.expanduser("~/ssl/certs"))
# httpx opens a file that is named, so one that is missing goes unnamed.
if not os.path.exists(os.environ["SSL_CERT_FILE"]):
    os.environ["SSL_CERT_FILE"] = ""
"""


@pytest.fixture
def host(host):
    """Its Python has no roots, and its certifi has the real ones, which do not know the relay."""
    (host.home / "site").mkdir()
    (host.home / "site/move_the_roots.py").write_text(MOVE_THE_ROOTS)
    (host.home / "site/move_the_roots.pth").write_text("import move_the_roots")
    del host.env["SSL_CERT_FILE"]
    (host.home / "ssl/certs").mkdir(parents=True)
    shutil.copy(site_packages(host.venv) / "certifi/cacert.pem", host.home / "certifi.pem")
    return host


@pytest.fixture
def certificate(relay):
    return Path(relay.env["SSL_CERT_FILE"])


def opens_the_tunnel(host, relay):
    return host.start().expect(r"PIN +(\d+)\n")[1] == relay.pin


def test_a_python_with_no_roots_uses_certifi(host, relay, certificate):
    shutil.copy(certificate, host.home / "certifi.pem")
    assert opens_the_tunnel(host, relay)


def test_the_hosts_own_file_wins(host, relay, certificate):
    host.env["SSL_CERT_FILE"] = str(certificate)
    assert opens_the_tunnel(host, relay)


def test_the_systems_file_wins(host, relay, certificate):
    shutil.copy(certificate, host.home / "ssl/cert.pem")
    assert opens_the_tunnel(host, relay)


def test_the_systems_folder_wins(host, relay, certificate):
    shutil.copy(certificate, host.home / "ssl/certs")
    subprocess.run(["openssl", "rehash", host.home / "ssl/certs"], check=True)
    run = host.start()
    run.expect("Ctrl.C")
    [hle] = run.find("tunnel create")
    assert "SSL_CERT_FILE" not in hle.environ()


def test_a_relay_that_no_root_knows_is_not_trusted(host, relay):
    host.set_limits(TUNNEL_SECONDS=8)
    assert "CERTIFICATE_VERIFY_FAILED" in output_of_failed_share(host)
    assert relay.log == []
