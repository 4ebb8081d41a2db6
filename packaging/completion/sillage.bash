# Bash completion for sillage. The program itself knows what may come next.
# shellcheck shell=bash

_sillage() {
    local cur words cword kind number lines word
    _init_completion -n =: || return
    mapfile -t lines < <("$1" help --complete -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
    read -r kind number <<<"${lines[0]-}"

    if [[ $kind == program ]]; then
        # Bash has split the words again at each = and :, so count to the same place in its list.
        local start=0 before=("${words[@]:0:number}") rest
        rest=$(printf %s "${before[@]}")
        while [[ $rest && $start -lt $COMP_CWORD ]]; do
            rest=${rest#"${COMP_WORDS[start++]}"}
        done
        _command_offset "$start"
        return
    fi

    local kept=${cur:0:number} unsplit=${cur%"${cur##*[=:]}"}
    if [[ $kind == paths ]]; then
        cur=${cur:number}
        _filedir
    fi
    for word in "${lines[@]:1}"; do
        word=$kept$word
        word=${word#"$unsplit"}
        # Names come from traced programs. Bash quotes what it takes for files, and nothing else.
        [[ $kind == paths ]] || printf -v word %q "$word"
        COMPREPLY+=("${word//\\,/,}")
    done
}

complete -F _sillage sillage
