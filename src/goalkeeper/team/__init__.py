"""Teams: several machines that work on one goal, through a server for the log and a git remote for the files.

The server's protocol is declared in `protocol`, answered in `server`, and called from `remote_rows` and `remote_store`.
`git_sync` carries the files. `sharing`, `watching` and `claims` are for those who are not the goal's workers.
"""
