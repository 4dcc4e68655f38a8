# shellcheck shell=bash
# Completion for fatia, fatiad and Fatia's Slurm commands. Every word comes from their --help.

_fatia_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

_fatia_options_in() { grep -oE -e '--[A-Za-z][A-Za-z0-9-]*' <<<"$1"; }

# _fatia_sibling PROGRAM NAME ARGUMENT...: Fatia's own Slurm command, even if it is not on PATH.
_fatia_sibling() {
    local program
    program=$(realpath "$(type -P "$1")" 2>/dev/null) || return
    "${program%/*}/../slurm-commands/$2" "${@:3}" 2>/dev/null
}

# _fatia_argument PROGRAM WORD PREVIOUS HELP
_fatia_argument() {
    local choices="[[( ]$3 ([A-Za-z-]+(\|[A-Za-z-]+)+)"
    if [[ $2 == -* ]]; then
        _fatia_offer "--help $(_fatia_options_in "$4")" "$2"
    elif [[ $3 =~ ^--[a-z-]+$ && $4 =~ $choices ]]; then
        _fatia_offer "${BASH_REMATCH[1]//|/ }" "$2"
    elif [[ $3 == --user || $3 == --users || $3 == --web-user ]]; then
        _fatia_offer "$(compgen -u)" "$2"
    elif [[ $3 == --job* && $4 == *"$3 ID"* ]] ||
        [[ $3 != -* && ${4%%$'\n'*} =~ ^(fatia|Usage:)\ [a-z]+\ (\[OPTION\]\.\.\.\ )?\[?ID ]]; then
        _fatia_offer "$(_fatia_sibling "$1" squeue --me -h -o %F)" "$2"
    fi
}

_fatia() {
    local names family=${COMP_WORDS[1]} command help
    names=$("$1" --help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*( [a-z][a-z-]*)?)  .*/\1/p')
    if ((COMP_CWORD == 1)); then
        _fatia_offer "$(cut -d ' ' -f 1 <<<"$names" | sort -u) help --help --version" "$2"
        return
    fi
    if ((COMP_CWORD == 2)) && [[ $2 != -* ]]; then
        _fatia_offer "$(awk -v family="$family" '$1 == family { print $2 } family == "help" { print $1 }' <<<"$names")" "$2"
        ((${#COMPREPLY[@]} == 0)) || return 0
    fi
    command=$(grep -xF -e "$family" -e "$family ${COMP_WORDS[2]}" <<<"$names" | tail -n 1)
    [[ $command ]] || return 0
    # shellcheck disable=SC2086 # a command may be two words
    help="$("$1" help $command | head -n 1) --json"
    [[ $help != *'SBATCH OPTIONS'* ]] || help+=$'\n'$(_fatia_sibling "$1" sbatch --help)
    _fatia_argument "$1" "$2" "$3" "$help"
}

_fatia_other() {
    local help
    help=$("$1" --help 2>/dev/null)
    [[ $help != *"are sbatch's"* ]] || help+=$(_fatia_sibling "$1" sbatch --help | sed -n '3,/--chdir/p')
    _fatia_argument "$1" "$2" "$3" "$help"
}

# A Slurm command's name is a link to this file only where that command is Fatia's.
complete -o default -F _fatia fatia
complete -o default -F _fatia_other fatiad
[[ ${BASH_SOURCE[0]##*/} == fatia* ]] || complete -o default -F _fatia_other "${BASH_SOURCE[0]##*/}"
