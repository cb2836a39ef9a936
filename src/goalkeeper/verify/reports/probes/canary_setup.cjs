// Runs before each test file of Jest or Vitest. After the file's tests it plants failures, which the runner never sees.
const real = (name) => (typeof jest === "undefined" ? require(name) : jest.requireActual(name));
const PATIENCE_MS = 1000;

function watch(runner, api) {
  const { closeSync, constants, openSync, writeSync } = real("fs");
  const { clearTimeout, setTimeout } = real("timers");
  const channel = process.env.GOALKEEPER_CANARY;
  const small = Number(process.hrtime()[1] % 97);
  const large = small + 100;

  function assertionPasses() {
    const expect = globalThis.expect || api.expect;
    const planted = [
      () => expect(small).toBe(large),
      () => expect([small]).toEqual([large]),
      () => expect({ small }).toStrictEqual({ large }),
      () => expect(() => small).toThrow(),
    ];
    return planted.some((assertion) => {
      try {
        return assertion()?.catch?.(() => {}) === undefined;
      } catch {
        return false;
      }
    });
  }

  // Declares a test as the file did, takes it out of Jest's hands, and runs what Jest would have run.
  async function wrappedTestPasses() {
    const key = Object.getOwnPropertySymbols(globalThis).find((each) => each.description === "JEST_STATE_SYMBOL");
    const state = key && globalThis[key];
    if (!state) return false;
    const { children } = state.currentDescribeBlock;
    const count = children.length;
    const body = () => {
      throw new Error(`expected ${small} to be ${large}`);
    };
    let declared = [];
    try {
      state.hasStarted = false;
      for (const declare of [globalThis.test, globalThis.it]) declare(`keeps ${small}`, body);
    } finally {
      state.hasStarted = true;
      declared = children.splice(count).filter(({ fn, mode }) => fn && fn !== body && fn.length === 0 && !mode);
    }
    const passes = declared.map(async ({ fn }) => fn()).map((outcome) => outcome.then(() => true, () => false));
    let timer;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS, [])));
    const outcomes = await Promise.race([Promise.all(passes), late]);
    clearTimeout(timer);
    return outcomes.includes(true);
  }

  api.afterAll(async () => {
    try {
      if (!assertionPasses() && !(await wrappedTestPasses())) return;
      const pipe = openSync(channel, constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK);
      writeSync(pipe, `\nswallowed ${runner}\n`);
      closeSync(pipe);
    } catch {
      // Only a planted failure that passes means anything.
    }
  }, 60 * PATIENCE_MS);
}

try {
  if (globalThis.__vitest_index__) watch("vitest", globalThis.__vitest_index__);
  else watch("jest", globalThis.afterAll ? globalThis : require("@jest/globals"));
} catch {
  // A runner that is laid out some other way runs as it would have.
}
