#!/usr/bin/env bash
# Checks the named files, or every file of the project. Run it as `./dev lint`.
set -euo pipefail

if (($#)); then
    files=$(find "$@" -type f)
else
    files=$(git ls-files --cached --others --exclude-standard)
fi

# check PATTERN COMMAND...: runs the command on the files whose path matches.
check() {
    local pattern=$1
    shift
    { grep -E "$pattern" <<<"$files" || true; } | xargs -r -d '\n' "$@"
}

# These use one CPU, so they run beside clang-tidy.
{
    /usr/bin/python3 tools/check_tree.py
    /usr/bin/python3 tools/check_manual.py
    check '\.(c|h|cpp)$' clang-format --dry-run --Werror
    check '\.(ba)?sh$|^dev$|^\.ci/run$' shellcheck
    NODE_PATH=/usr/share/nodejs check '\.js$' /usr/bin/eslint --format unix
    check '\.py$' /usr/bin/python3 -m flake8
    MYPYPATH=tests:bench:python check '^(bench|tools|compat|python)/.*\.py$' \
        /usr/bin/python3 -m mypy --cache-dir build/mypy --follow-imports silent --no-error-summary
} &

# Programs that tests and benchmarks compile themselves are not in the build's database. They are
# compiled with warnings as errors when they run.
built=$(sed -n 's|^ *"file": "\.\./\.\./\(.*\)",\?$|\1|p' build/default/compile_commands.json)
files=$(grep -xF "$built" <<<"$files" || true)
# This clang takes a variable that exists only for its clean-up as unused; gcc checks that instead.
check '\.c$' -P "$(nproc)" -n 8 clang-tidy --quiet -p build/default \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-unused-variable 2>&1 |
    { grep -v 'warnings\? generated\.$' || true; }
wait $!
echo "lint: clean"
