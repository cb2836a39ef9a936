// Node's way in: named in NODE_OPTIONS, this runs as each process starts.
delete process.env.GOALKEEPER_TRIED;

if (process.env.GOALKEEPER_JOURNALS && require("worker_threads").isMainThread) {
  require("./jest_probe.cjs").attach();
  require("./vitest_probe.cjs").attach();
  require("./playwright_probe.cjs").attach();
}

if (process.env.GOALKEEPER_CANARY && (process.env.NODE_TEST_CONTEXT || /\/_?mocha(\.js)?$/.test(process.argv[1]))) {
  require("./assert_canary.cjs").attach(process.env.GOALKEEPER_CANARY);
}
