// The file in which one run of a test runner is written down. journal.py is its twin, and describes it.
const { createHash, randomBytes } = require("crypto");
const { appendFileSync, closeSync, constants, openSync, readFileSync, writeSync } = require("fs");
const { delimiter, join } = require("path");

const MAX_TEXT_CHARS = 2000;

function announce(channel, message) {
  try {
    const pipe = openSync(channel, constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK);
    writeSync(pipe, `\n${message}\n`);
    closeSync(pipe);
  } catch {
    // A journal that nobody heard of is no report.
  }
}

// The test files that are wanted, or null when every test must run. selection.py describes the file.
function wantedFiles() {
  try {
    return Object.keys(JSON.parse(readFileSync(process.env.GOALKEEPER_SELECTION)).files);
  } catch {
    return null;
  }
}

class Journal {
  // A journal for the outermost runner, and null for any other.
  static claim(runner) {
    return process.env.GOALKEEPER_JOURNALS ? new Journal(runner) : null;
  }

  constructor(runner) {
    const { env } = process;
    const name = `${Date.now() * 1000}-${randomBytes(4).toString("hex")}.jsonl`;
    const key = randomBytes(16).toString("hex");
    let number = 0;
    this.sealed = (fields) => {
      const line = `${fields}\t${number++}`;
      return `${line}\t${createHash("sha256").update(line + key).digest("hex").slice(0, 32)}\n`;
    };
    this.file = join(env.GOALKEEPER_JOURNALS, name);
    this.environment = { GOALKEEPER_JOURNALS: env.GOALKEEPER_JOURNALS, PATH: env.PATH || "" };
    announce(join(env.GOALKEEPER_JOURNALS, "channel"), `journal ${runner} ${name} ${key}`);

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
      appendFileSync(this.file, this.sealed(JSON.stringify(record)));
    } catch {
      // A lost record shows as a missing test or an unfinished run. The suite itself must go on.
    }
  }
}

module.exports = { Journal, announce, wantedFiles };
