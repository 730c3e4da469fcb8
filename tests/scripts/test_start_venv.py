"""How start.sh finds Python, and makes, keeps and repairs .venv."""

import shutil
import signal
import subprocess
import zipfile

import pytest

from launcher import PYTHON, ROOT, Host, fetch, site_packages, wait_until


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host


def offer_a_light_hle(host):
    """A newer release with no dependencies, which installs in a fraction of the time."""
    wheel, info = host.home / "hle_client-9999-py3-none-any.whl", "hle_client-9999.dist-info"
    files = {
        "hle_client.py": "def main(): import wave",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: hle-client\nVersion: 9999\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\nhle = hle_client:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    host.env["PIP_FIND_LINKS"] += f" {wheel.as_uri()}"


def play(host):
    """Starts a local game, stops it, and returns what was printed."""
    run = host.start("--local")
    run.expect(host.url)
    assert "Pac-Man Duel" in fetch(host.url)
    assert run.finish(signal.SIGTERM) == 143
    return run.output


def fail_with_no_network(host):
    """Here the network is a folder of wheels."""
    wheels = host.env.pop("PIP_FIND_LINKS")
    run = host.start("--local")
    assert run.finish() == 1
    host.env["PIP_FIND_LINKS"] = wheels
    return run.output


def make_own_venv(host):
    offer_a_light_hle(host)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", host.venv], check=True)
    (site_packages(host.venv) / "my_own.py").touch()


def copy_packages(source, venv, *names):
    """As pip would leave them, in a fraction of its time."""
    for name in names:
        for folder in site_packages(source).glob(f"{name}*"):
            shutil.copytree(folder, site_packages(venv) / folder.name)


def has_own_package(host):
    return subprocess.call([host.venv / "bin/python", "-c", "import my_own"]) == 0


def moved_aside(host):
    return sorted(path.name for path in host.project.glob(".venv.*"))


def test_the_life_of_a_venv(host):
    requirements = host.project / "requirements.txt"
    requirements.write_text(requirements.read_text(), newline="\r\n")

    interrupted = host.start("--local")
    wait_until(lambda: interrupted.find("-m ensurepip"), lambda: interrupted.output)
    assert interrupted.finish(signal.SIGINT) == 130
    assert (host.venv / "bin/python").exists()
    assert not list(site_packages(host.venv).glob("pip*"))
    (site_packages(host.venv) / "my_own.py").touch()

    host.env["PATH"] = f"{host.venv}/bin:{host.bin}"  # as if the half-made venv were activated
    output = play(host)
    assert "Installing" in output and "Making" not in output
    assert has_own_package(host)
    assert not (host.home / ".local").exists()

    assert "Installing" not in play(host)

    requirements.write_text(requirements.read_text() + "packaging\n", newline="\r\n")
    assert "Making" not in play(host)
    assert list(host.venv.glob("lib/*/site-packages/packaging"))

    (host.venv / "bin/hle").unlink()
    assert "Making" not in play(host)
    assert (host.venv / "bin/hle").exists()
    assert list(host.venv.glob("lib/*/site-packages/packaging"))
    assert moved_aside(host) == []


def test_the_hosts_own_venv_outlasts_a_failed_install_and_is_added_to(host, shared_venv):
    make_own_venv(host)
    copy_packages(
        shared_venv, host.venv, "pip", "websockets", "segno", "psutil"
    )  # as `pip install .` does

    assert "Could not install" in fail_with_no_network(host)
    assert has_own_package(host)

    assert "Making" not in play(host)
    assert has_own_package(host)
    assert moved_aside(host) == []


def lose_python(venv):
    (venv / "bin/python").unlink()
    (venv / "bin/python").symlink_to(venv / "uninstalled")


def age_python(venv):
    (site_packages(venv) / "old.pth").write_text("import sys; sys.version_info = (3, 9, 6)")


def break_a_dependency(venv):
    (site_packages(venv) / "broken.pth").write_text("import sys; sys.modules['wave'] = None")


@pytest.mark.parametrize("damage", [lose_python, break_a_dependency])
def test_a_venv_past_mending_is_moved_aside_but_not_over_another(host, shared_venv, damage):
    make_own_venv(host)
    copy_packages(shared_venv, host.venv, "pip")
    damage(host.venv)
    (host.project / ".venv.old-1").mkdir()
    assert "Could not mend .venv, so it is now .venv.old-2" in play(host)
    assert moved_aside(host) == [".venv.old-1", ".venv.old-2"]
    assert not list((host.project / ".venv.old-1").iterdir())
    assert (site_packages(host.project / ".venv.old-2") / "my_own.py").exists()


def test_a_venv_that_is_too_old_comes_back_if_no_new_one_can_be_made(host):
    make_own_venv(host)
    age_python(host.venv)
    assert "The old .venv is back" in fail_with_no_network(host)
    assert has_own_package(host)
    assert moved_aside(host) == []


def test_git_ignores_a_venv_that_was_moved_aside(tmp_path):
    shutil.copy(ROOT / ".gitignore", tmp_path)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    assert subprocess.call(["git", "check-ignore", "-q", ".venv.old-12/bin"], cwd=tmp_path) == 0


def test_a_failed_install_names_the_package_and_is_tried_again(host, shared_venv):
    host.venv.symlink_to(shared_venv)
    (host.project / "requirements.txt").write_text("no-such-package\n")
    for _ in range(2):
        run = host.start("--local")
        assert run.finish() == 1
        assert "Could not install" in run.output
        assert "no-such-package" in run.output


@pytest.mark.parametrize("python3", [None, "exit 1"], ids=["missing", "unsuitable"])
def test_with_no_suitable_python_it_says_what_to_install(host, python3):
    host.replace_tool("python3", python3)
    run = host.start()
    assert run.finish() == 1
    assert "Python 3.11 or newer" in run.output
    assert "brew install" in run.output
    assert not host.venv.exists()


def test_it_looks_past_an_old_python3(host, shared_venv):
    (host.home / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 6)")
    host.replace_tool("python3", f'PYTHONPATH=$HOME exec "{PYTHON}" "$@"')
    assert host.start().finish() == 1

    (host.bin / "python3.12").symlink_to(PYTHON)
    host.venv.symlink_to(shared_venv)
    assert host.url in play(host)
