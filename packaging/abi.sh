#!/usr/bin/env bash
# abi.sh PREFIX: prints the binary interface of libsillage, as packaging/libsillage.abi keeps it.
set -euo pipefail

exec abidw --exported-interfaces-only --headers-dir "$1/include" \
    --headers-dir "$1/lib/sillage/compat/include" --drop-private-types \
    --drop-undefined-syms --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed \
    --no-architecture --no-parameter-names --type-id-style hash "$1/lib/libsillage.so"
