// A module hook for Vitest 1 and 2, whose bundle keeps the Vitest class to itself.
export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context);
  const holdsClass = url.includes("/cli-api") && /^class Vitest /m.test(loaded.source);
  return holdsClass ? { ...loaded, source: `${loaded.source}\nexport { Vitest };` } : loaded;
}
