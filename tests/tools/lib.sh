# For cases that act on a run while it lasts. Source it.

skip() { echo "$*" && exit 77; }

# await COMMAND...: waits until it succeeds. The case's own time limit ends a wait that is in vain.
await() { until "$@"; do sleep 0.01; done; }

# start ARG...: starts `bulkhead run ARG...` with its stdout in the file `log`, and sets $supervisor.
start() {
  cp "$ROOT/tests/tools/signals.mjs" .
  : >log
  bulkhead run "$@" >>log &
  supervisor=$!
}

printed() { grep -qs "$1" log; }

finish() {
  local status=0
  wait $supervisor || status=$?
  cat log
  return $status
}

children() { cat /proc/$supervisor/task/$supervisor/children; }

# status_of PID NAME: a field of the kernel's status file.
status_of() { awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status" 2>/dev/null; }

# The zygote leads the session that all its forks are in.
zygote() { for pid in $(children); do [[ $(status_of $pid NSsid) != "$pid" ]] || echo $pid; done; }

# The tab of a run of one script. The kernel lists children in the order of their birth.
first_context() { children | cut -d ' ' -f 2; }

# Skips the case where no stack may grow large.
needs_large_stacks() { [[ $(ulimit -Hs) == unlimited ]] || skip "the hard limit on stacks is low"; }
