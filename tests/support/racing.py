"""One of several processes that claim the same todo at the same moment."""

from goalkeeper import GoalkeeperError, Project

ROUNDS = 100


def race(repo, env, name, barrier, wins):
    with Project(repo, env=env) as project:
        runner = project.goal().custom_runner(name)
        for number in range(ROUNDS):
            barrier.wait(60)
            try:
                wins.put((number, runner.claim(f"t{number}").todo))
            except GoalkeeperError as refusal:
                if refusal.exit_code != 6:
                    raise
