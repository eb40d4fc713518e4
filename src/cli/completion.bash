# Completion for graft in bash, and in zsh after `autoload bashcompinit && bashcompinit`.
# It asks the command for the names, so that it cannot fall behind.

_graft() {
  local graft=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} names=
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    names="$("$graft" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p') --help --version"
  elif [[ $word == -* ]]; then
    names=$("$graft" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} != -* && $command == @(run|passes|ops) ]]; then
    names=$("$graft" "${command/run/passes}" | grep -oE '^[A-Za-z_][A-Za-z0-9_]*')
  fi
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
    compgen -W "$names" -- "$word"
    if [[ $command == run && $word != -* ]] && ((COMP_CWORD > 1)); then compgen -f -- "$word"; fi
  )
}

complete -o default -o filenames -F _graft graft
