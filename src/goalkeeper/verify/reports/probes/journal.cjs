// The file in which one run of a test runner is written down. journal.py is its twin, and describes it.
const { appendFileSync } = require("fs");
const { delimiter, join } = require("path");

const MAX_TEXT_CHARS = 2000;

class Journal {
  // A journal for the outermost runner, and null for any other.
  static claim(runner) {
    return process.env.GOALKEEPER_JOURNALS ? new Journal(runner) : null;
  }

  constructor(runner) {
    const { env } = process;
    this.file = join(env.GOALKEEPER_JOURNALS, `${Date.now() * 1000}-${process.pid}.jsonl`);
    this.environment = { GOALKEEPER_JOURNALS: env.GOALKEEPER_JOURNALS, PATH: env.PATH || "" };
    this.write({ event: "start", name: runner });

    delete env.GOALKEEPER_JOURNALS;
    env.PATH = this.environment.PATH.split(delimiter).filter((folder) => folder !== env.GOALKEEPER_SHIMS).join(delimiter);
    if (env.NODE_OPTIONS) env.NODE_OPTIONS = env.NODE_OPTIONS.replace(env.GOALKEEPER_NODE_OPTION, "").trim();
  }

  test(file, titles, status) {
    this.write({ event: "test", file, name: titles.join(" > ").slice(0, MAX_TEXT_CHARS), status });
  }

  unloaded(file) {
    this.write({ event: "unloaded", file, status: "failed" });
  }

  end({ exhaustive }) {
    this.write({ event: exhaustive ? "end" : "stop" });
    Object.assign(process.env, this.environment);
  }

  write(record) {
    try {
      appendFileSync(this.file, JSON.stringify(record) + "\n");
    } catch {
      // A lost record shows as a missing test or an unfinished run. The suite itself must go on.
    }
  }
}

module.exports = { Journal };
