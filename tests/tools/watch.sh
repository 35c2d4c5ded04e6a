# For cases about `bulkhead top`, `ps` and `kill`. Source it. Each case has its own $BULKHEAD_WATCH_FOLDER, so it sees
# no supervisor but those that it starts.
. lib.sh

# query EXPRESSION: prints it. `all` is what `bulkhead ps --json` gives, and `named(NAME)` one of them.
query() {
  bulkhead ps --json | node -p "const all = JSON.parse(fs.readFileSync(0, 'utf8'));
    const named = (name) => all.find((context) => context.name === name); $1"
}

listed() { bulkhead ps 2>/dev/null | grep -E "$1" >/dev/null; }
id_of() { bulkhead ps | awk -v name="$1" '$NF == name { print $1 }'; }

terminal() { tmux -u -f /dev/null -S "$HOME/tmux" "$@"; }

# open_terminal COLUMNS ROWS COMMAND: when the command ends, the screen stays, and shows its exit status.
open_terminal() {
  trap 'terminal kill-server' EXIT
  SHELL=/bin/bash terminal new-session -d -x "$1" -y "$2" "$3; echo \"status \$?\"; read"
}

press() { terminal send-keys "$@"; }
screen() { terminal capture-pane -p; }
shows() { screen | grep -E -- "$1" >/dev/null; }
lacks() { ! shows "$1"; }

# see PATTERN: waits until a line of the screen matches. Says what was there instead, before the case's time is up.
see() { expect_screen shows "$1"; }
see_no() { expect_screen lacks "$1"; }

expect_screen() {
  local end=$((SECONDS + 20))
  until "$@"; do
    ((SECONDS < end)) || { echo "never: $*" && screen && exit 1; }
    sleep 0.02
  done
}

# see_names NAME,...: waits until those are the names in top's table, from the top down.
see_names() { expect_screen has_names "$1"; }
has_names() { [[ $(screen | grep -oE '^.[a-z]{4}-[0-9]+ +[│├└ ]*[^ ]+' | sed -E 's/^.[^ ]+ +//' | paste -sd ,) == "$1" ]]; }
