#compdef sillage
# Zsh completion for sillage. The program itself knows what may come next.

local -a lines
lines=(${(f)"$(${(Q)~words[1]} help --complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
local kind=${lines[1]% *} number=${lines[1]#* } failed=1
shift lines || return

if [[ $kind == program ]]; then
    shift $number words
    (( CURRENT -= number ))
    _normal
    return
fi

compset -p $number
[[ $kind == paths ]] && _files && failed=0
compadd -a lines && failed=0
return failed
