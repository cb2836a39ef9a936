// Listens to what Vitest tells its reporters. `--reporter` would replace the project's own, and no option adds one.
const { existsSync, readdirSync, readFileSync, realpathSync } = require("fs");
const Module = require("module");
const { dirname, join } = require("path");
const { pathToFileURL } = require("url");
const { SETUP_FILE, tryInstalled } = require("./canary.cjs");
const { Journal, wantedFiles } = require("./journal.cjs");

const NODE_POOLS = ["forks", "threads", "vmForks", "vmThreads"];

function attach() {
  const script = process.argv[1] || "";
  if (!/\/vitest(\.mjs)?$/.test(script)) return;
  const runMain = Module.runMain;
  Module.runMain = (...args) => {
    const start = () => runMain(...args);
    // A Vitest that is laid out some other way runs as it would have, and gives no report.
    findVitestClass(script).then(listen).then(start, start);
  };
}

// The class is not part of the public API, so it is taken from the bundle that defines it.
async function findVitestClass(script) {
  const bundle = ["chunks", "vendor"]
    .map((name) => join(dirname(realpathSync(script)), "dist", name))
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .find((file) => /\/cli-api[^/]*js$/.test(file) && /^class Vitest /m.test(readFileSync(file)));
  if (!/^export \{.* Vitest as /m.test(readFileSync(bundle))) {
    Module.register(pathToFileURL(join(__dirname, "vitest_export.mjs")));
  }
  return Object.values(await import(pathToFileURL(bundle))).find((value) => value?.name === "Vitest");
}

function listen(Vitest) {
  const report = Vitest.prototype.report;
  let journal = null;
  Vitest.prototype.report = function (event) {
    if (event === "onInit" && !journal) {
      journal = Journal.claim("vitest");
      this.config.watch = false; // a check has to end
      if (journal && SETUP_FILE) this.projects?.forEach(addCanary);
      if (journal) narrow(this, wantedFiles());
    } else if (journal && (event === "onFinished" || event === "onTestRunEnd")) {
      const states = this.state.getFiles().map((file) => file.result?.state);
      if (states.includes("pass") && !states.includes("fail")) tryInstalled("vitest", process.argv[1]);
      writeRun(journal, this);
      journal = null;
    }
    return report.apply(this, arguments);
  };
}

// Whole files, because Vitest reports a test that a name pattern leaves out as skipped.
function narrow(vitest, files) {
  if (!files) return;
  vitest.config.passWithNoTests = true;
  for (const coverage of [vitest.config.coverage, vitest.coverageProvider?.options]) delete coverage?.thresholds;
  const wanted = (found) => found.filter((file) => files.includes(file));
  for (const project of vitest.projects?.filter((each) => each.globTestFiles) ?? []) {
    const glob = project.globTestFiles.bind(project);
    project.globTestFiles = async (...args) => {
      const found = await glob(...args);
      return Array.isArray(found) ? wanted(found) : { ...found, testFiles: wanted(found.testFiles) };
    };
  }
}

function addCanary({ config }) {
  const runsInNode = NODE_POOLS.includes(config.pool) && !config.browser?.enabled && !config.poolMatchGlobs?.length;
  const inlinesAll = config.server?.deps?.inline === true;
  if (runsInNode && !inlinesAll) config.setupFiles = [SETUP_FILE, ...config.setupFiles];
}

function writeRun(journal, vitest) {
  // Projects may share a file, and their order decides which of two equal names gets a suffix.
  const files = [...vitest.state.getFiles()].sort((a, b) => (a.projectName || "").localeCompare(b.projectName || ""));
  const bailed = Boolean(vitest.config.bail) && files.some((file) => file.result?.state === "fail");
  for (const file of files) {
    const tests = [...testsOf(file, [], false)];
    if (tests.length === 0 && file.result?.state === "fail") journal.unloaded(file.filepath);
    for (const { titles, status } of tests) {
      // After a bail, the tests that were not reached look skipped.
      if (status && !(bailed && status === "skipped")) journal.test(file.filepath, titles, status);
    }
  }
  if (bailed || files.every(hasEnded)) journal.end({ exhaustive: !bailed });
}

function hasEnded({ mode, result }) {
  return ["pass", "fail", "skip", "todo"].includes(result?.state ?? mode);
}

function* testsOf(suite, titles, outerHookFailed) {
  const hookFailed = outerHookFailed || Boolean(suite.result?.errors?.length);
  for (const task of suite.tasks) {
    if (task.tasks) yield* testsOf(task, [...titles, task.name], hookFailed);
    else yield { titles: [...titles, task.name], status: statusOf(task, hookFailed) };
  }
}

function statusOf({ mode, result, fails }, hookFailed) {
  if (!result && (mode === "skip" || mode === "todo")) return "skipped";
  if (hookFailed || result?.state === "fail") return "failed";
  if (result?.state === "pass") return fails ? "skipped" : "passed";
  return result?.state === "skip" ? "skipped" : null;
}

module.exports = { attach };
