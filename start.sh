#!/usr/bin/env bash
# Hosts Pac-Man Duel: makes .venv, opens an HLE tunnel behind a PIN, and runs the game.
# Written for bash 3.2 and BSD tools, which is what a stock Mac has.
set -u

QUICK_SECONDS=30  # for a command or a web request that should take a moment
TUNNEL_SECONDS=45 # for the relay to accept the tunnel
STATUS_SECONDS=10 # for the tunnel's status, which a start can do without
INSTALL_SECONDS=900
GATE_TRIES=4

ROOT=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
VENV=$ROOT/.venv
GAME_MARK='"game":"pacman-duel"' # in the game's /healthz, and in nobody else's reply

mode=tunnel port=19265 game_options=()
python="" scratch="" terminal_settings=""
tunnel_pid="" game_pid="" share_url="" subdomain="" pin=${PACMAN_PIN:-}

# ---- Messages and options -----------------------------------------------------------------------

usage() {
  cat <<'END'
Usage: ./start.sh [--local | --lan] [OPTIONS]

Hosts Pac-Man Duel, and shares it through an HLE tunnel behind a random PIN.

  --local            play on this machine only
  --lan              share on the local network, behind a PIN; needs no account
  --port N           listen on this port (default 19265)
  --pin DIGITS       use this PIN, of 4 to 8 digits, so that friends stay admitted
  --seed N           choose the first maze
  --round-seconds N  set the length of a round
  --data DIR         keep records in this folder (default ~/.pacman-duel)
  --verbose          print the game's debug log
  --help             print this text
END
}

warn() { printf '%s\n' "$@" >&2; }

fail() {
  warn "$@"
  exit 1
}

fail_usage() {
  warn "$1 See ./start.sh --help."
  exit 2
}

fail_tunnel() {
  fail "$@" "Nothing is shared. To play without the tunnel: ./start.sh --local, or ./start.sh --lan"
}

# The end of a log, indented. It may hold the relay's words, so escapes and keys are taken out.
excerpt() {
  tail -n 8 "$1" | LC_ALL=C tr -cd '\n -~' | sed -E 's/hle_[0-9a-f]{32}/(key)/g; s/^/  /'
}

parse_options() {
  local option
  while [ $# -gt 0 ]; do
    option=$1
    shift
    case $option in
      --port | --pin | --seed | --round-seconds | --data)
        [ $# -gt 0 ] || fail_usage "$option needs a value."
        option=$option=$1
        shift
        ;;
    esac
    case $option in
      -h | --help) usage && exit ;;
      --local | --lan)
        [ "$mode" = tunnel ] || fail_usage "Give only one of --local and --lan."
        mode=${option#--}
        ;;
      --port=*) port=${option#*=} ;;
      --seed=* | --round-seconds=* | --data=* | --verbose) game_options+=("$option") ;;
      --pin=*) pin=${option#*=} ;;
      --url | --url=*) fail_usage "start.sh sets --url itself; for a tunnel of your own, run game.py." ;;
      *) fail_usage "Unknown option: $option." ;;
    esac
  done
  if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || [ "$port" -gt 65535 ]; then
    fail_usage "--port takes a number from 1 to 65535."
  fi
  pin=${pin//[ -]/}
  [[ $pin =~ ^([0-9]{4,8})?$ ]] || fail_usage "--pin takes 4 to 8 digits."
  game_options+=("--port=$port")
  [ "$mode" != lan ] || game_options+=(--lan)
}

# ---- Child processes ----------------------------------------------------------------------------
# Whatever can take time runs in the background: bash holds a trap back while a foreground
# command runs, but `wait` gives way at once.

have() { command -v "$1" >/dev/null; }
alive() { kill -0 "$1" 2>/dev/null; }

# Starts a command as $!, leading a process group, so that its own children can be stopped too.
spawn() {
  set -m
  "$@" </dev/null &
  set +m
}

# limited SECONDS COMMAND...: runs it to its end, with its output in $scratch/out and $scratch/err.
limited() {
  local timer status
  if have timeout; then
    timer=(timeout -k 2)
  elif have gtimeout; then
    timer=(gtimeout -k 2)
  else
    timer=("$python" -c 'import subprocess, sys
try: sys.exit(subprocess.call(sys.argv[2:], timeout=int(sys.argv[1])))
except subprocess.TimeoutExpired: sys.exit(124)')
  fi
  spawn "${timer[@]}" "$@" >"$scratch/out" 2>"$scratch/err"
  wait $! 2>/dev/null
  status=$?
  kill -KILL -- -$! 2>/dev/null # whatever it left behind
  [ $status != 124 ] || echo "Timed out after $1 s." >>"$scratch/err"
  return $status
}

quick() { limited $QUICK_SECONDS "$@"; }
venv_python() { quick "$VENV/bin/python" "$@"; }
output() { cat "$scratch/out"; }
errors() { excerpt "$scratch/err"; }

# Runs on every exit. Children get 3 to 4 s to stop by themselves.
clean_up() {
  trap '' HUP INT QUIT TERM
  local children pid deadline=$((SECONDS + 4))
  children=$(jobs -pr)
  for pid in $children; do kill -- "-$pid" || kill "$pid"; done
  for pid in $children; do
    while alive "$pid" && [ $SECONDS -lt $deadline ]; do sleep 0.1; done
    kill -KILL -- "-$pid" || kill -KILL "$pid"
  done
  wait
  [ -z "$terminal_settings" ] || stty "$terminal_settings"
  rm -rf "$scratch"
} 2>/dev/null

prepare_shell() {
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 131' QUIT
  trap 'exit 143' TERM
  scratch=$(mktemp -d "${TMPDIR:-/tmp}/pacman-duel.XXXXXX") || fail "Could not make a temp folder."

  # Import from the venv alone, not from the caller's folder or search path.
  unset PYTHONHOME PYTHONPATH
  export PYTHONSAFEPATH=1

  # Otherwise hle and curl would ask the host's proxy for the local game.
  no_proxy=${no_proxy:-${NO_PROXY:-}}
  [ "$no_proxy" = '*' ] || no_proxy=127.0.0.1,localhost${no_proxy:+,$no_proxy}
  export no_proxy NO_PROXY=$no_proxy
}

# ---- Python and the venv ------------------------------------------------------------------------

# Takes the real path, since the python3 on PATH may belong to a venv that is about to move.
find_python() {
  for python in python3 python python3.{15..11}; do
    if have "$python" && quick "$python" -c 'import ensurepip, os, sys, venv
if sys.version_info < (3, 11): sys.exit(1)
print(os.path.realpath(sys.executable))'; then
      python=$(output)
      return
    fi
  done
  fail "Pac-Man Duel needs Python 3.11 or newer, with its venv module. Install it and try again:" \
    "  macOS           brew install python" \
    "  Debian, Ubuntu  sudo apt install python3 python3-venv" \
    "  anywhere        https://www.python.org/downloads/"
}

exists() { [ -e "$1" ] || [ -L "$1" ]; }

venv_works() {
  venv_python -c 'import pip, psutil, segno, websockets.asyncio.server' && quick "$VENV/bin/hle" --version
}

# With TMPDIR in the scratch folder, an interrupted pip leaves nothing behind.
install_step() { limited $INSTALL_SECONDS env TMPDIR="$scratch" "$@"; }

venv_pip() {
  install_step "$VENV/bin/python" -m pip "$@" --no-input --disable-pip-version-check \
    -r "$ROOT/requirements.txt"
}

install_packages() { venv_pip install --no-user "$@"; }

# Its Python must be new enough, and its own: otherwise pip would install somewhere else.
venv_takes_packages() {
  venv_python -c 'import os, sys
sys.exit(sys.version_info < (3, 11) or not os.path.samefile(sys.prefix, sys.argv[1]))' "$VENV" &&
    { venv_python -m pip --version || install_step "$VENV/bin/python" -m ensurepip; }
}

# Adds to a venv that may hold the host's own packages. Returns 1 only if the venv is at fault:
# the second try downloads first, to tell that from a network that is down.
mend_venv() {
  local downloaded=(--no-index --find-links "$scratch/packages")
  venv_takes_packages || return 1
  echo "Installing the packages in requirements.txt ..."
  install_packages && venv_works && return
  venv_pip download --dest "$scratch/packages" ||
    fail "Could not install the packages:" "$(errors)"
  install_packages "${downloaded[@]}" &&
    install_packages "${downloaded[@]}" --force-reinstall --no-deps && venv_works
}

make_venv() {
  local problem="Could not make $VENV:"
  echo "Making a Python environment in .venv ..."
  if install_step "$python" -m venv "$VENV"; then
    echo "Installing the packages in requirements.txt ..."
    problem="Could not install the packages:"
    install_packages && problem="The installed packages do not work:" && venv_works && return
  fi
  warn "$problem" "$(errors)"
  return 1
}

# The old venv may still serve its owner, so it comes back if no new one can be made.
replace_venv() {
  local number=1 aside
  while exists "$VENV.old-$number"; do number=$((number + 1)); done
  aside=$VENV.old-$number
  mv "$VENV" "$aside" || fail "Could not mend $VENV, nor move it aside."
  echo "Could not mend .venv, so it is now ${aside##*/}, with everything that was in it."
  make_venv && return
  rm -rf "$VENV" && mv "$aside" "$VENV" && warn "The old .venv is back in its place."
  exit 1
}

# The stamp is written last, so a venv that was interrupted or has broken is never trusted.
prepare_venv() {
  local wanted stamp=$VENV/installed-requirements.txt
  wanted=$(cat "$ROOT/requirements.txt") || fail "Run start.sh where it lies, beside game.py."
  if ! exists "$VENV"; then
    make_venv || exit 1
  elif [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && venv_works; then
    return
  else
    mend_venv || replace_venv
  fi
  printf '%s\n' "$wanted" >"$stamp"
}

# ---- The game -----------------------------------------------------------------------------------

# Before the tunnel, so that a wrong option or a game that is already running changes no PIN.
check_game() {
  local status
  venv_python "$ROOT/game.py" "${game_options[@]}" --check && return
  status=$?
  cat "$scratch/err" >&2
  exit $status
}

# Tries both addresses, because macOS lets a program bind one while another program holds the other.
check_port() {
  venv_python -c 'import socket, sys
for address in "127.0.0.1", "0.0.0.0":
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try: probe.bind((address, int(sys.argv[1])))
        except OSError as error: sys.exit(error.strerror)' "$port" ||
    fail "Port $port is not free ($(cat "$scratch/err")). Choose another with --port N."
}

start_game() {
  export PACMAN_PIN=$pin # not an option, which every user of this machine could read
  spawn "$VENV/bin/python" "$ROOT/game.py" "${game_options[@]}" "$@"
  game_pid=$!
}

# request [--with-key] CURL_ARGUMENTS...: status in $scratch/out, body in $scratch/reply.
# The HLE key passes from Python to curl's stdin, so no command line, file or trace holds it.
request() {
  local curl=(curl -q --silent --show-error --write-out '%{http_code}' --output "$scratch/reply")
  : >"$scratch/reply"
  if [ "$1" = --with-key ]; then
    shift
    venv_python -c 'import subprocess, sys
from hle_client.config import load_credentials
header = f"Authorization: Bearer {load_credentials().api_key}"
sys.exit(subprocess.run(sys.argv[1:], input=header.encode()).returncode)' "${curl[@]}" -H @- "$@"
  else
    quick "${curl[@]}" "$@"
  fi
}

game_replied() { grep -qF "$GAME_MARK" "$scratch/reply"; }

wait_for_game() {
  local deadline=$((SECONDS + QUICK_SECONDS))
  until request "http://127.0.0.1:$port/healthz" && game_replied; do
    alive "$game_pid" || fail "The game did not start, so the tunnel is closed."
    [ $SECONDS -lt $deadline ] || fail "The game did not answer, so the tunnel is closed."
    sleep 0.2
  done
}

# ---- The tunnel ---------------------------------------------------------------------------------

# `hle auth status` exits 0 with no key too, so ask the library.
have_key() {
  venv_python -c 'import sys, hle_client.config as c; sys.exit(not c.load_credentials().api_key)'
}

offer_login() {
  local answer
  echo "Sharing over the internet takes a free HLE account, and this machine has no key for one."
  echo "The one-time set-up opens hle.world, where you make a key: .venv/bin/hle auth login"
  [ -t 0 ] && [ -t 1 ] && read -r -p "Run it now? [Y/n] " answer || return
  case $answer in "" | [Yy]*) ;; *) return 1 ;; esac
  terminal_settings=$(stty -g)     # its prompt turns echo off, and it may be stopped there
  "$VENV/bin/hle" auth login <&0 & # not spawned: only our process group may read the terminal
  wait $!
  have_key
}

# last_event FIELD EVENT...: puts that field of the latest such event from hle in $scratch/out.
last_event() {
  venv_python -c 'import json, sys
events = map(json.loads, open(sys.argv[1], encoding="utf-8", errors="replace"))
print([event for event in events if event["event"] in sys.argv[3:]][-1][sys.argv[2]])' \
    "$scratch/events" "$@"
}

# Prints hle's latest complaint, or else the end of its log.
tunnel_trouble() {
  if last_event message fatal error disconnected; then
    excerpt "$scratch/out"
  else
    excerpt "$scratch/hle.log"
  fi
}

# Succeeds, with certifi's file in $scratch/out, if Python has no root certificates and the host
# has named none: python.org's for macOS comes so. A folder of them is read only on demand.
needs_certifi() {
  [ -z "${SSL_CERT_FILE:-}" ] && venv_python -c 'import certifi, os, ssl, sys
folder = ssl.get_default_verify_paths().capath
if ssl.create_default_context().cert_store_stats()["x509"] or folder and os.listdir(folder):
    sys.exit(1)
print(certifi.where())'
}

# Follows hle's events, and prints a line for each new notice, each outage and each return.
# After a polite close hle reports no `disconnected`: the first sign is its next try.
report_tunnel_news() {
  spawn "$VENV/bin/python" -uc 'import json, re, sys, time
events, line, state, notices = open(sys.argv[1], "rb"), b"", "opening", set()
while True:
    line += events.readline()
    if not line.endswith(b"\n"):
        time.sleep(0.2)
        continue
    event, line = json.loads(line.decode(errors="replace")), b""
    kind, text = event["event"], re.sub("[^!-~]+", " ", str(event.get("message")))
    text = re.sub("hle_[0-9a-f]{32}", "(key)", text).strip()[:300]
    if kind == "notice" and text not in notices:
        notices.add(text)
        print("HLE says:", text)
    elif kind in ("disconnected", "error", "connected") and state == "up":
        state = "down"
        print("The tunnel is down, so the share URL does not work. Reconnecting ...")
    elif kind == "registered":
        if state == "down": print("The tunnel is back.")
        state = "up"' "$scratch/events"
}

open_tunnel() {
  local deadline=$((SECONDS + TUNNEL_SECONDS)) hle=("$VENV/bin/hle")
  echo "Opening the tunnel ..."
  if needs_certifi; then hle=(env "SSL_CERT_FILE=$(output)" "${hle[@]}"); fi
  spawn "${hle[@]}" tunnel create pacman "http://127.0.0.1:$port" --events jsonl \
    >"$scratch/events" 2>"$scratch/hle.log"
  tunnel_pid=$!
  report_tunnel_news
  until grep -Eq '"event": ?"registered"' "$scratch/events"; do
    alive "$tunnel_pid" || fail_tunnel "The tunnel did not open:" "$(tunnel_trouble)"
    [ $SECONDS -lt $deadline ] ||
      fail_tunnel "The tunnel did not open within $TUNNEL_SECONDS s:" "$(tunnel_trouble)"
    sleep 0.2
  done
}

# The relay chooses both names, and they go into URLs and onto the terminal.
read_tunnel_address() {
  local LC_ALL=C name='[A-Za-z0-9][A-Za-z0-9.-]*'
  last_event public_url registered && share_url=$(output)
  last_event subdomain registered && subdomain=$(output)
  share_url=${share_url%/}
  [[ $share_url =~ ^https://$name$ && $subdomain =~ ^$name$ ]] ||
    fail_tunnel "The relay gave the tunnel an address that is not a plain https one."
}

set_pin() {
  echo "Setting the PIN ..."
  if [ -z "$pin" ]; then
    venv_python -c 'import secrets; print(f"{secrets.randbelow(10**6):06}")' ||
      fail_tunnel "Could not make up a PIN:" "$(errors)"
    pin=$(output)
  fi
  request --with-key -X PUT "https://hle.world/api/tunnels/$subdomain/pin" \
    -H 'Content-Type: application/json' --data "{\"pin\": \"$pin\"}" ||
    fail_tunnel "Could not set the PIN:" "$(errors)"
  [[ $(output) == 2?? ]] || fail_tunnel "Could not set the PIN: the relay answered HTTP $(output)."
}

tunnel_is_up() {
  alive "$tunnel_pid" && last_event event registered disconnected error connected fatal &&
    [ "$(output)" = registered ]
}

fail_basic_auth() {
  fail_tunnel "The tunnel has Basic Auth, which asks for a password in place of the PIN. Run:" \
    "  .venv/bin/hle tunnel basic-auth delete pacman"
}

# Visits as a stranger, and sets $doubt unless a gate answered. A PIN page may come as a success,
# a redirect or a refusal, so the game is known by its reply.
probe_gate() {
  local status
  doubt=""
  if ! request --dump-header "$scratch/headers" "$share_url/healthz"; then
    doubt="  No reply came:"$'\n'$(errors)
    return
  fi
  status=$(output)
  if game_replied; then
    fail_tunnel "The tunnel let a visitor in without the PIN. To turn its gate back on:" \
      "  .venv/bin/hle tunnel set pacman --auth sso"
  fi
  if grep -Eiq '^www-authenticate: *basic' "$scratch/headers"; then fail_basic_auth; fi
  case $status in
    2?? | 3?? | 401 | 403) ;;
    404) doubt="  The relay answered HTTP 404: it knows no tunnel at that address." ;;
    402 | 429) doubt="  The relay answered HTTP $status: a rate limit, or the plan's allowance." ;;
    5??) doubt="  The relay answered HTTP $status: it has a fault. Try again later." ;;
    *) doubt="  The relay answered HTTP $status, which is not a PIN page." ;;
  esac
  tunnel_is_up || doubt="  The tunnel is down."
}

# Succeeds, with one word in $scratch/out, only if the relay's record plainly shows a fault.
find_fault_in_status() {
  request --with-key --max-time $STATUS_SECONDS "https://hle.world/api/tunnels/$subdomain/status" &&
    [ "$(output)" = 200 ] && venv_python -c 'import json, sys
match json.load(open(sys.argv[1], "rb")):
    case {"basic_auth": {"enabled": True}}: print("basic-auth")
    case {"pin": {"has_pin": False}}: print("no-pin")
    case {"is_active": False}: print("offline")
    case {"is_protected": False}: print("unprotected")
    case _: sys.exit(1)' "$scratch/reply"
}

# The probe sees whether there is a gate, and the status whether the PIN opens it.
check_gate() {
  local try doubt fault=""
  echo "Checking that the PIN keeps strangers out ..."
  for ((try = 1; try <= GATE_TRIES; try++)); do
    [ $try = 1 ] || sleep 1
    probe_gate
    [ -n "$doubt" ] || break
  done
  find_fault_in_status && fault=$(output)
  case $fault in
    basic-auth) fail_basic_auth ;;
    no-pin) fail_tunnel "The relay took the PIN, but says that the tunnel has none. Try again." ;;
  esac
  [ -n "$doubt" ] || return 0
  [ -z "$fault" ] || doubt=$doubt$'\n'"  It lists the tunnel as $fault."
  fail_tunnel "Could not reach $share_url to see that it asks for the PIN:" "$doubt"
}

announce() {
  echo
  LC_ALL=C grep $'^\033' "$scratch/game.out" # the QR code, whose lines begin with their colours
  cat <<END

Pac-Man Duel is on. Send your friend the share URL and the PIN.

  Local URL  http://localhost:$port
  Share URL  $share_url
  PIN        $pin
  On a TV    $share_url/tv
$(grep 'As the host' "$scratch/game.out")

Press Ctrl+C to stop.
END
}

# Returns when the game or the tunnel ends. hle rides out short outages by itself.
watch_tunnel() {
  while alive "$game_pid" && alive "$tunnel_pid"; do sleep 0.3; done 2>/dev/null
  alive "$game_pid" || return
  warn "The tunnel has closed, and the share URL no longer works:" "$(tunnel_trouble)" \
    "The game goes on at http://localhost:$port. Run ./start.sh again to share it."
}

# ---- Main ---------------------------------------------------------------------------------------

share_through_tunnel() {
  have curl || fail_tunnel "Setting the tunnel's PIN takes curl, which is not installed."
  open_tunnel
  read_tunnel_address
  set_pin
  echo "Starting the game ..."
  start_game --url "$share_url" >"$scratch/game.out" # its banner would come before the check
  wait_for_game
  check_gate
  announce
  watch_tunnel
}

main() {
  parse_options "$@"
  prepare_shell
  find_python
  prepare_venv
  check_game
  check_port
  if [ "$mode" != tunnel ]; then
    start_game
  elif have_key || offer_login; then
    share_through_tunnel
  else
    echo "Starting a local game. ./start.sh --lan shares it on your network, with no account."
    start_game
  fi
  wait "$game_pid" 2>/dev/null || fail "The game stopped with exit status $?."
  echo "The game has stopped."
}

main "$@"
