#!/bin/sh
# Usage: shim.sh PROGRAM [ARGUMENT...]
# Runs PROGRAM, having put back the probes that a line such as `PYTHONPATH=src pytest` dropped.
# Its variables have long names because assigning to one that the caller exported would change it for PROGRAM.

goalkeeper_probes=${0%/*}
goalkeeper_site=${goalkeeper_probes%/*}
goalkeeper_program=$1
shift

# A version manager's own shim may search PATH and come back here, in the same process. Then try the next program.
find_program() {
    case $GOALKEEPER_TRIED in "$$:"*) ;; *) GOALKEEPER_TRIED="$$:" ;; esac
    goalkeeper_rest=$PATH:
    while [ -n "$goalkeeper_rest" ]; do
        goalkeeper_folder=${goalkeeper_rest%%:*}
        goalkeeper_rest=${goalkeeper_rest#*:}
        goalkeeper_file=${goalkeeper_folder:-.}/$goalkeeper_program
        case $GOALKEEPER_TRIED in *":$goalkeeper_file:"*) continue ;; esac
        if [ -f "$goalkeeper_file" ] && [ -x "$goalkeeper_file" ] && [ "$goalkeeper_folder" != "$goalkeeper_site/bin" ]; then
            export GOALKEEPER_TRIED="$GOALKEEPER_TRIED$goalkeeper_file:"
            goalkeeper_program=$goalkeeper_file
            return
        fi
    done
    echo "$goalkeeper_program: command not found" >&2
    exit 127
}

# Asks `node --test` for a copy of its results, unless the command chooses its own reporters. Naming one reporter
# turns off the default, so that is named too: TAP on a pipe, until Node 23.
exec_node_test() {
    case "$* $NODE_OPTIONS" in *--test-reporter*) return ;; esac
    case $("$goalkeeper_program" --version) in
    v1*) return ;;
    v2[0-2].*) set -- --test-reporter=tap "$@" ;;
    *) set -- --test-reporter=spec "$@" ;;
    esac
    goalkeeper_copy=$GOALKEEPER_JOURNALS/$$.tap
    unset GOALKEEPER_JOURNALS
    exec "$goalkeeper_program" --test-reporter=tap --test-reporter-destination="$goalkeeper_copy" \
        --test-reporter-destination=stdout "$@"
}

case $goalkeeper_program in */*) ;; *) find_program ;; esac
[ -n "$GOALKEEPER_JOURNALS" ] || exec "$goalkeeper_program" "$@"

case ${goalkeeper_program##*/} in
go | cargo)
    case " $* " in *" test "* | *" t "*)
        if [ -x "$GOALKEEPER_PYTHON" ]; then
            exec "$GOALKEEPER_PYTHON" -I -S -B -c '
import sys
sys.path.insert(0, sys.argv[1])
from goalkeeper_probes import wrapper
wrapper.main(sys.argv[2:])' "$goalkeeper_site" "$goalkeeper_program" "$@"
        fi ;;
    esac ;;
node)
    case " $* " in " --test "* | " -"*" --test "*) exec_node_test "$@" ;; esac
    case $NODE_OPTIONS in *"$GOALKEEPER_NODE_OPTION"*) ;; *)
        export NODE_OPTIONS="$GOALKEEPER_NODE_OPTION $NODE_OPTIONS" ;;
    esac ;;
*)
    case $PYTHONPATH in "$goalkeeper_site"*) ;; *)
        export PYTHONPATH="$goalkeeper_site${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac ;;
esac
exec "$goalkeeper_program" "$@"
