// For runners that use Node's own `assert`: as the tests' process ends, assertions that must fail are tried.
const assert = require("assert");
const { announce } = require("./journal.cjs");

function attach(channel) {
  const small = process.pid % 97;
  const large = small + 100;
  const planted = (api) => [
    () => api.ok(small > large),
    () => api.equal(small, large),
    () => api.strictEqual(small, large),
    () => api.deepEqual([small], [large]),
    () => api.deepStrictEqual([small], [large]),
    () => api.throws(() => small),
  ];
  process.on("exit", () => {
    if ([assert, assert.strict].flatMap(planted).some(passes)) announce(channel, "swallowed node");
  });
}

function passes(assertion) {
  try {
    assertion();
    return true;
  } catch {
    return false;
  }
}

module.exports = { attach };
