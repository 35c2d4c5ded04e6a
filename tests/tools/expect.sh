# For checks that run away from the checkout, in any POSIX shell. Source it.
passed=0 failed=0

# expect NAME PATTERN COMMAND... checks that the command succeeds, and that all it prints matches the shell pattern.
expect() {
  name=$1 pattern=$2
  shift 2
  if output=$(timeout "${PATIENCE:-60}" "$@" 2>&1); then
    case $output in $pattern) passed=$((passed + 1)) && return ;; esac
  fi
  failed=$((failed + 1))
  printf 'FAILED: %s. It printed:\n%s\n' "$name" "$output"
}

# sum_up NAME
sum_up() {
  echo "$1: $passed passed, $failed failed"
  [ $failed = 0 ]
}
