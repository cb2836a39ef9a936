// A Jest reporter. It joins the configuration after Jest has read it, because `--reporters` would replace the project's.
const Module = require("module");
const { SETUP_FILE, tryInstalled } = require("./canary.cjs");
const { Journal, wantedFiles } = require("./journal.cjs");

class Reporter {
  static attach() {
    const load = Module._load;
    Module._load = function (request) {
      const loaded = load.apply(this, arguments);
      return request === "jest-config" && loaded.readConfigs ? withReporter(loaded) : loaded;
    };
  }

  onRunStart() {
    this.journal = Journal.claim("jest");
    this.filesDone = 0;
  }

  onTestResult(_test, { testFilePath, testResults, testExecError }) {
    if (!this.journal) return;
    this.filesDone += 1;
    if (testExecError && testResults.length === 0) this.journal.unloaded(testFilePath);
    for (const test of testResults) {
      // With tests, an error of the whole file comes from an `afterAll`.
      const status = testExecError && test.status === "passed" ? "failed" : statusOf(test);
      this.journal.test(testFilePath, [...test.ancestorTitles, test.title], status);
    }
  }

  onRunComplete(_contexts, { numTotalTestSuites, numFailedTestSuites, numPassedTests }) {
    if (this.journal && numPassedTests && !numFailedTestSuites) tryInstalled("jest", jestScript());
    this.journal?.end({ exhaustive: this.filesDone >= numTotalTestSuites });
    this.journal = null;
  }
}

// The project may start Jest from a script of its own, which must not be run twice.
function jestScript() {
  const cli = Object.keys(require.cache).find((file) => /\/jest-cli\/build\/index\.js$/.test(file));
  return cli?.replace(/build\/index\.js$/, "bin/jest.js");
}

// A resolver of the project's own might not find the file.
function withCanary(project) {
  if (!SETUP_FILE || !project.moduleFileExtensions?.includes("js") || project.resolver) return project;
  return Object.freeze({ ...project, setupFilesAfterEnv: [SETUP_FILE, ...project.setupFilesAfterEnv] });
}

// Whole files, because Jest reports a test that a name pattern leaves out as skipped.
function narrowed(project, files) {
  const wanted = files.map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return Object.freeze({ ...project, testPathIgnorePatterns: [...project.testPathIgnorePatterns, `^(?!(?:${wanted})$)`] });
}

function statusOf({ status, failing }) {
  if (status === "failed") return "failed";
  return status === "passed" && !failing ? "passed" : "skipped";
}

function withReporter(jestConfig) {
  const readConfigs = async (...args) => {
    const configs = await jestConfig.readConfigs(...args);
    const { globalConfig } = configs;
    const reporters = [...(globalConfig.reporters || [["default", {}]]), [__filename, {}]];
    // A check has to end, so watch mode becomes one run of every test.
    const once = globalConfig.watch || globalConfig.watchAll ? { watch: false, watchAll: false, onlyChanged: false } : {};
    const files = process.env.GOALKEEPER_JOURNALS && wantedFiles();
    const lenient = files ? { passWithNoTests: true, coverageThreshold: undefined } : {};
    const projects = configs.configs.map(withCanary).map((project) => (files ? narrowed(project, files) : project));
    return { ...configs, configs: projects, globalConfig: Object.freeze({ ...globalConfig, ...once, ...lenient, reporters }) };
  };
  return Object.create(jestConfig, { readConfigs: { value: readConfigs, enumerable: true } });
}

module.exports = Reporter;
