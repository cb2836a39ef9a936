// A Jest reporter. It joins the configuration after Jest has read it, because `--reporters` would replace the project's.
const Module = require("module");
const { Journal } = require("./journal.cjs");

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

  onRunComplete(_contexts, { numTotalTestSuites }) {
    this.journal?.end({ exhaustive: this.filesDone >= numTotalTestSuites });
    this.journal = null;
  }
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
    return { ...configs, globalConfig: Object.freeze({ ...globalConfig, ...once, reporters }) };
  };
  return Object.create(jestConfig, { readConfigs: { value: readConfigs, enumerable: true } });
}

module.exports = Reporter;
