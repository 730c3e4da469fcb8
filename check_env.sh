#!/usr/bin/env bash
# Reports what this machine has for hosting Pac-Man Duel. It changes nothing.
# Exits 1 if there is no Python that the game can use; everything else is optional.
set -u

ROOT=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
PORT=${1:-19265}
HLE_CONFIG=~/.config/hle/config.toml

row() { printf '%-12s %s\n' "$1" "$2"; }
have() { command -v "$1" >/dev/null; }

# Runs a command for at most 10 s. Stock macOS has no `timeout`; an alarm outlives exec.
limited() {
  if have timeout; then
    timeout 10 "$@"
  elif have gtimeout; then
    gtimeout 10 "$@"
  elif python3 -c '' 2>/dev/null; then
    python3 -Ic 'import os, signal, sys
signal.alarm(10); os.execvp(sys.argv[1], sys.argv[1:])' "$@"
  else
    "$@"
  fi </dev/null
}

# report_program NAME [COMMAND...]: the version and path of the first COMMAND that exists.
report_program() {
  local name=$1 candidate path version
  shift
  for candidate in "$@" "$name"; do
    path=$(command -v "$candidate") || continue
    version=$(limited "$path" --version 2>&1) || version="does not run"
    version=${version%%$'\n'*}
    version=${version%% from *}
    row "$name" "${version%% (*} ($path)"
    return
  done
  row "$name" "not found"
}

# Looks for a Python as start.sh does.
report_usable_python() {
  local candidate version
  for candidate in python3 python python3.{15..11}; do
    version=$(limited "$candidate" -Ic 'import ensurepip, platform, sys, venv
if sys.version_info < (3, 11): sys.exit(1)
print(platform.python_version())' 2>/dev/null) || continue
    row "Python" "$version will do ($candidate)"
    return
  done
  row "Python" "none will do: install 3.11 or newer, with its venv module"
  return 1
}

report_hle_account() {
  if [ -f "$HLE_CONFIG" ]; then row "HLE config" "$HLE_CONFIG"; else row "HLE config" "none"; fi
  if [ -n "${HLE_API_KEY:-}" ]; then
    row "HLE key" "set in HLE_API_KEY"
  elif grep -Eqs "^[[:space:]]*api_key[[:space:]]*=[[:space:]]*[\"'][^\"']" "$HLE_CONFIG"; then
    row "HLE key" "saved in the config"
  else
    row "HLE key" "none: ./start.sh offers to set one up; --local and --lan need none"
  fi
}

report_port() {
  if limited "$BASH" -c ": </dev/tcp/127.0.0.1/$PORT" 2>/dev/null; then
    row "port $PORT" "in use: choose another with ./start.sh --port N"
  else
    row "port $PORT" "free"
  fi
}

if [ $# -gt 1 ] || ! [[ $PORT =~ ^[1-9][0-9]{0,4}$ ]] || [ "$PORT" -gt 65535 ]; then
  echo "Usage: ./check_env.sh [PORT]   (the default is 19265)" >&2
  exit 2
fi

report_program python3
report_program python
report_program pip "$ROOT/.venv/bin/pip" pip3
report_program hle "$ROOT/.venv/bin/hle"
report_program curl
report_hle_account
report_port
report_usable_python
