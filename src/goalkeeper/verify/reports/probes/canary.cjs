// A test that must fail, in a run of its own with the default settings. It shows whether the installed runner is honest.
const { spawnSync } = require("child_process");
const { randomInt } = require("crypto");
const { existsSync, mkdtempSync, realpathSync, rmSync, writeFileSync } = require("fs");
const { tmpdir } = require("os");
const { join } = require("path");
const { announce } = require("./journal.cjs");

const CHANNEL = process.env.GOALKEEPER_CANARY;
// Under a `node_modules`, where no runner transforms it or measures its coverage.
const SETUP_FILE = CHANNEL && join(__dirname, "node_modules", "canary_setup.cjs");
const WORDS = "handles keeps returns parses default empty nested single value result input order range total".split(" ");
const PATIENCE_MS = 60_000;

const SETTINGS = {
  jest: () => ["jest.config.json", '{"transform": {}, "watchman": false, "cacheDirectory": "<rootDir>/cache"}', ["-i"]],
  vitest: (root) => ["vitest.config.mjs", "export default { test: { globals: true } }", ["run", "--root", root]],
};

function tryInstalled(runner, script) {
  if (!CHANNEL || !script) return;
  const word = () => WORDS[randomInt(WORDS.length)];
  try {
    const root = realpathSync(mkdtempSync(join(tmpdir(), `${word()}-`)));
    const [config, settings, options] = SETTINGS[runner](root);
    const ran = join(root, word());
    const body = `require("fs").writeFileSync(${JSON.stringify(ran)}, ""); expect(${randomInt(99)}).toBe(${randomInt(99, 999)});`;
    writeFileSync(join(root, config), settings);
    writeFileSync(join(root, `${word()}.test.js`), `test("${word()} ${word()}", () => { ${body} });\n`);
    const { NODE_V8_COVERAGE, GOALKEEPER_JOURNALS, GOALKEEPER_CANARY, GITHUB_ACTIONS, ...env } = process.env;
    const { status } = spawnSync(process.execPath, [script, ...options, "--config", join(root, config)], {
      cwd: root,
      env: { ...env, NODE_V8_COVERAGE: "" },
      stdio: "ignore",
      timeout: PATIENCE_MS,
    });
    if (status === 0 && existsSync(ran)) announce(CHANNEL, `swallowed ${runner}`);
    rmSync(root, { recursive: true, force: true });
  } catch {
    // Only a planted test that passes means anything.
  }
}

module.exports = { SETUP_FILE, tryInstalled };
