#!/bin/bash
# Traces a command with the lttng commands that .NET's perfcollect gives, and prints the folder.
# Like it, this reads the answer of `create` as one line.
set -e
answer=$(lttng create | tr '\n' ' ')
[[ $answer =~ Session\ (.*)\ created\..*Traces\ will\ be\ output\ to\ (.*)\ $ ]]
session=${BASH_REMATCH[1]}
folder=${BASH_REMATCH[2]}
for context in vpid vtid procname; do
    lttng add-context --userspace --type "$context" >&2
done
for event in test:tick DotNETRuntime:GCStart_V2; do
    lttng enable-event -s "$session" -u --tracepoint "$event" >&2
done
lttng start "$session" >&2
"$@" >&2
lttng stop "$session" >&2
lttng destroy "$session" >&2
echo "$folder"
