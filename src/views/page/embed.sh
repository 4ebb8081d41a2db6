#!/bin/sh
# embed.sh PAGE STYLE SCRIPT...
# Prints the page, with its style and scripts in place, as the numbers of a C array.
set -eu
page=$1 style=$2
shift 2

while IFS= read -r line; do
    case $line in
    *@STYLE@*) cat "$style" ;;
    *@SCRIPT@*) cat "$@" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$page" | od -An -v -tu1 | sed 's/[0-9]\{1,\}/&,/g'
