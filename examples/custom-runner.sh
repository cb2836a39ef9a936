#!/bin/sh
# A runner of your own. Usage: custom-runner.sh AGENT-COMMAND
# The agent gets its brief on standard input, and prints its outcome as its last line.
set -u
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }

while :; do
    advice=$(goalkeeper quota should-run --json)
    case $(printf %s "$advice" | field decision) in
        run) ;;
        monitor) goalkeeper tend; continue ;;
        wait) sleep "${POLL_SECONDS:-30}"; continue ;;
        *) goalkeeper status; [ "$(printf %s "$advice" | field state)" = complete ]; exit ;;
    esac

    goal=$(printf %s "$advice" | field goal)
    claim=$(goalkeeper todo claim -g "$goal" --agent-id "sh-$$" --json) || { sleep 1; continue; }
    lease=$(printf %s "$claim" | field lease)
    brief=$(printf %s "$claim" | field brief)

    # With the lease as its token, the agent's own calls to goalkeeper have an agent's rights.
    said=$(printf '%s\n' "$brief" | GOALKEEPER_TOKEN=$lease sh -c "$1")
    outcome=$(printf '%s\n' "$said" | tail -n 1)
    case $outcome in complete | blocked) ;; *) outcome=progress ;; esac

    goalkeeper todo update --lease "$lease" --outcome "$outcome" --summary="$(printf %s "$said" | tail -c 2000)" &&
        goalkeeper quota spend-slot --lease "$lease"
done
