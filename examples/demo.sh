#!/usr/bin/env bash
# Builds the example, records it and shows the result. Run it as `./dev demo`.
set -euo pipefail

examples=$(dirname "$(readlink -f "$0")")
folder=${1:-$SILLAGE_BUILD/demo}
eval "$("$SILLAGE_PREFIX/bin/sillage" env)"
mkdir -p "$folder"
cd "$folder"
rm -rf trace

show() {
    printf '\n$ %s\n' "$1"
    bash -c "$1"
}

cp "$examples/thumbnails.c" .
show 'cc -O2 -g -pthread thumbnails.c -lsillage -o thumbnails'
show 'sillage record -o trace -- ./thumbnails'
show 'sillage view trace | head -n 8'
show 'sillage report trace'
# shellcheck disable=SC2016
printf '\nThe program and its trace are in %s.\nTo go on from here: eval "$(%q env)"\n' \
    "$PWD" "$SILLAGE_PREFIX/bin/sillage"
