# shellcheck shell=sh
# What the tests' scripts share. They are scripts so that a guest, which has no Python, can run them.
set -eu
pipes=$(mktemp -d /run/attach.XXXXXX)

fail() {
    echo "$*" >&2
    exit 1
}

await() {
    deadline=$(($(date +%s) + ${PATIENCE:-120}))
    until "$@"; do
        [ "$(date +%s)" -lt $deadline ] || fail "never true: $*"
        sleep "${PAUSE:-0.02}"
    done
}

expect() {
    read -r line <&4 || line="the end of its output"
    [ "$line" = "$1" ] || fail "the program gave $line, not $1"
}

# Sets $pid. The program's input and output are descriptors 3 and 4.
start() {
    rm -f "$pipes/in" "$pipes/out"
    mkfifo "$pipes/in" "$pipes/out"
    ${NICENESS:+nice -n "$NICENESS"} "$@" <"$pipes/in" >"$pipes/out" &
    pid=$!
    exec 3>"$pipes/in" 4<"$pipes/out"
    expect ready
}

tell() {
    echo "$*" >&3
    expect "done"
}

# For chores.c, and for steady.c.
finish() {
    exec 3>&-
    wait "$pid"
}

stop() {
    until ! kill "$pid" 2>/dev/null || ! grep -qs '^State:.[^Z]' /proc/"$pid"/task/*/status; do
        sleep "${PAUSE:-0.02}"
    done
    expect ok
    wait "$pid"
}

has_begun() {
    grep -qs '^Recording ' "$1.log" || ! kill -0 "$recorder"
}

# attach TRACE OPTION... sets $recorder, whose messages go to TRACE.log.
attach() {
    trace=$1
    shift
    sillage record --pid "$pid" -o "$trace" "$@" 2>"$trace.log" 3>&- 4<&- &
    recorder=$!
    await has_begun "$trace"
    grep -q '^Recording ' "$trace.log" || fail "$(cat "$trace.log")"
}

detach() {
    kill "$recorder"
    wait "$recorder"
}

# refused OPTION... prints why.
refused() {
    if sillage record --pid "$pid" -o refused --duration=1ms "$@" 2>&1; then fail "not refused"; fi
    [ ! -e refused ] || fail "a folder was left"
}

# A checksum of what the process cannot write to in the program's own file: code and bound addresses.
digest() {
    grep " ${2:-r-[-x]}p .*$(readlink "/proc/$1/exe")" "/proc/$1/maps" | while IFS=' -' read -r from to _; do
        dd if="/proc/$1/mem" bs=4096 skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096)) \
            status=none
    done | cksum
}

is_waiting() {
    [ -e "/proc/$pid" ] || fail "the program has ended: $(cat <&4)"
    grep -q '^State:.S' "/proc/$pid/status" && grep -q '^TracerPid:.0' "/proc/$pid/status"
}
