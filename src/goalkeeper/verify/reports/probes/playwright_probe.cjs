// A Playwright reporter. PW_TEST_REPORTER adds it to the project's own, which `--reporter` would replace.
const { copyFileSync, lstatSync, mkdirSync, writeFileSync } = require("fs");
const { basename, extname, join } = require("path");
const { Journal, wantedFiles } = require("./journal.cjs");

const PROGRAM = /\/(playwright|(@playwright\/test|playwright)\/cli\.js)$/;
const SUFFIXES = { "image/png": ".png", "image/jpeg": ".jpg", "text/html": ".html", "application/json": ".json", "text/plain": ".txt" };

class Reporter {
  static attach() {
    const [, script = "", verb, ...options] = process.argv;
    if (PROGRAM.test(script) && verb === "test" && !options.includes("--list")) process.env.PW_TEST_REPORTER ||= __filename;
  }

  constructor() {
    delete process.env.PW_TEST_REPORTER;
    this.journal = Journal.claim("playwright");
    this.tests = [];
    this.errors = [];
  }

  printsToStdio() {
    return false;
  }

  // An older Playwright has no such hook, and runs every test. So does this if none is wanted, since no tests is an error.
  preprocess({ suite, testRun }) {
    const files = this.journal && wantedFiles();
    const others = files ? suite.allTests().filter((test) => !files.includes(fileOf(test))) : [];
    for (const test of others.length < suite.allTests().length ? others : []) {
      try {
        testRun.exclude(test);
      } catch {
        // It belongs to a project that the others depend on.
      }
    }
  }

  onBegin(_config, suite) {
    this.tests = suite.allTests();
  }

  onError(error) {
    this.errors.push(error);
  }

  onEnd({ status }) {
    if (!this.journal) return;
    const seen = new Map();
    for (const test of this.tests) {
      // Each project runs the test again. Numbering them here keeps the ids steady when one of them is not reached.
      const name = test.titlePath().slice(3).filter(Boolean).join(" > ");
      const key = `${fileOf(test)}::${name}`;
      seen.set(key, (seen.get(key) ?? 0) + 1);
      const numbered = seen.get(key) > 1 ? `${name} #${seen.get(key)}` : name;
      if (statusOf(test)) this.journal.test(fileOf(test), [numbered], statusOf(test));
      keepAttachments(test, numbered);
    }
    // One file that does not load keeps every test from running.
    const unloaded = this.tests.length ? [] : this.errors.map((error) => error.location?.file).filter(Boolean);
    for (const file of new Set(unloaded)) this.journal.unloaded(file);
    this.journal.end({ exhaustive: this.tests.length ? this.tests.every(statusOf) : status === "passed" });
  }
}

// The file that Playwright loaded, even if a helper elsewhere declared the test.
function fileOf(test) {
  let suite = test.parent;
  while (suite.parent?.parent?.parent) suite = suite.parent;
  return (suite.location ?? test.location).file;
}

// Null for a test that was not reached. One that is expected to fail shows nothing, so it counts as skipped.
function statusOf(test) {
  if (test.outcome() === "unexpected") return "failed";
  if (test.outcome() === "skipped") return test.expectedStatus === "skipped" ? "skipped" : null;
  return test.expectedStatus === "passed" ? "passed" : "skipped";
}

// Files are kept in the order of their names, so those of failed tests come first.
function keepAttachments(test, title) {
  if (!process.env.GOALKEEPER_ARTIFACTS) return;
  const plain = (text) => text.replace(/[^\p{L}\p{N}_]+/gu, "-").slice(0, 60);
  const place = `${plain(basename(fileOf(test)).split(".")[0])}-${plain(title)}`;
  const folder = join(process.env.GOALKEEPER_ARTIFACTS, statusOf(test) ?? "skipped", place);
  for (const { name, contentType, path, body } of test.results.at(-1)?.attachments ?? []) {
    try {
      if (name.startsWith("_") || !(body || lstatSync(path).isFile())) continue; // Playwright hides those with `_` too
      mkdirSync(folder, { recursive: true });
      const suffix = extname(path ?? name) || SUFFIXES[contentType] || "";
      const target = unused(join(folder, plain(basename(name, suffix))), suffix);
      if (body) writeFileSync(target, body);
      else copyFileSync(path, target);
    } catch {
      // A file that is gone changes no result.
    }
  }
}

function unused(stem, suffix) {
  for (let number = 1; ; number++) {
    const path = `${stem}${number > 1 ? `-${number}` : ""}${suffix}`;
    if (!lstatSync(path, { throwIfNoEntry: false })) return path;
  }
}

module.exports = Reporter;
