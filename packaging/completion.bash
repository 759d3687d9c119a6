# Bash completion for footfall. It asks the program's own --help, so it knows every command.

# Prints the first word of each row under a heading such as "Commands:".
_footfall_section() {
    sed -n "/^$1.*:\$/,/^\$/s/^  \([^ ]\{1,\}\).*/\1/p"
}

# Prints the words that fit after the option $2, given its command's help in $1.
_footfall_values() {
    local argument
    argument=$(awk -v option="$2" '{ sub(/^ +-., /, "") } $1 == option { print $2 }' <<<"$1")
    if [[ $argument == *'|'* ]]; then
        echo "${argument//|/ }"
    elif [[ $2 == --format ]]; then
        _footfall_section Formats <<<"$1"
    fi
}

_footfall() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 help words i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # What follows is the traced program's command line.
            ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return 0
        fi
    done
    # Bash splits --level=full into three words.
    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        word= previous=${COMP_WORDS[COMP_CWORD - 1]}
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words="$("$program" --help 2>/dev/null | _footfall_section Commands) --help --version"
    else
        help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null)
        if [[ $word == -* ]]; then
            words=$(sed -n 's/^ \{2,6\}\(-., \)\{0,1\}\(--[^ []*\).*/\2/p' <<<"$help")
        elif [[ $previous == --* ]]; then
            words=$(_footfall_values "$help" "$previous")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
}

complete -o default -F _footfall footfall
