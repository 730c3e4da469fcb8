# shellcheck shell=bash
# Sourced from the repository root. Installs what the tests need, into .tools where it can.
# The tests themselves then run with no network but loopback.

TOOLS=$PWD/.tools
unset PYTHONDONTWRITEBYTECODE # the tests start the game and its clients hundreds of times

# need COMMAND DEBIAN_PACKAGE...: installs a missing system program, or says how to.
need() {
  local program=$1 sudo=""
  shift
  command -v "$program" >/dev/null && return
  if ! command -v apt-get >/dev/null; then
    echo "The tests need $program. Install it (Debian calls it: $*) and run them again." >&2
    exit 1
  fi
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

install_python_tools() {
  local wanted pip=("$TOOLS/venv/bin/python" -m pip --quiet --disable-pip-version-check)
  wanted=$(cat requirements.txt tests/requirements.txt | cksum)
  [ "$(cat "$TOOLS/installed" 2>/dev/null)" = "$wanted" ] && return
  echo "Installing the test tools into .tools ..."
  python3 -m venv "$TOOLS/venv"
  "${pip[@]}" install -r tests/requirements.txt
  "${pip[@]}" install --upgrade --no-warn-conflicts --target "$TOOLS/websockets13" 'websockets==13.1'
  "${pip[@]}" download --dest "$TOOLS/wheels" -r requirements.txt setuptools wheel
  echo "$wanted" >"$TOOLS/installed"
}

install_node_tools() {
  cmp -s tests/lint/package.json "$TOOLS/node/installed.json" && return
  mkdir -p "$TOOLS/node"
  cp tests/lint/package.json "$TOOLS/node/"
  npm install --prefix "$TOOLS/node" --silent --no-audit --no-fund
  cp tests/lint/package.json "$TOOLS/node/installed.json"
}

install_browser() {
  if grep -qs '^ID=debian' /etc/os-release; then
    need chromium-headless-shell chromium-headless-shell
  else
    "$TOOLS/venv/bin/playwright" install --only-shell chromium
  fi
}

install_python_tools
install_browser
need node nodejs npm
need npm npm
install_node_tools
need nginx nginx-light
need curl curl
need openssl openssl
need git git
need firefox-esr firefox-esr
need WebKitWebDriver webkit2gtk-driver
need Xvfb xvfb
