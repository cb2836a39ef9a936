"""A small history, written straight to a store of either kind."""

from contextlib import closing

import apsw

from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.kernel.todos.commands import AddTodo
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef, Key
from support.kernel import EMPTY, NOW, actor_for, start_command, turn_commands

REF = GoalRef("project", "g")


def add_todo(title, todo_id=""):
    return AddTodo(TodoSpec(todo_id, title))


def execute(store, command, key=None, ref=REF):
    return store.execute(ref, command, actor_for(command), NOW, Key.of(key, command))


def with_one_turn(home):
    with closing(open_store(home)) as store:
        store.rows.save_project(REF.project, home.path.parent)
        store.put(b"")
        for command in [start_command(), StartAttempt("t", "goal", "shell", "off", EMPTY), *turn_commands("t", "tree")]:
            execute(store, command)
    return home


def behind_its_back(home, statement):
    if home.store_url:
        from support.postgres import sql

        return sql(home.store_url, statement)
    with closing(apsw.Connection(str(home.database))) as database:
        return database.execute(statement).fetchall()


def tamper(home, statement):
    triggers = (
        ["events_are_append_only ON events"] if home.store_url else ["events_are_not_changed", "events_are_not_deleted"]
    )
    behind_its_back(home, "".join(f"DROP TRIGGER {trigger}; " for trigger in triggers) + statement)
