// Runs every scenario that a file exports, and prints how each went: run.mjs FILE [NAME...]
const [file, ...names] = process.argv.slice(2);
for (const variable of ["E2B_API_URL", "E2B_SANDBOX_URL"])
  if (!process.env[variable]?.startsWith("http://127.0.0.1:")) throw new Error(`${variable} must be on loopback`);

const faults = {};
for (const [name, scenario] of Object.entries(await import(`./${file}.mjs`))) {
  if (names.length && !names.includes(name)) continue;
  faults[name] = await scenario().then(() => null, (error) => error.stack ?? String(error));
}
process.stdout.write(JSON.stringify(faults), () => process.exit(0));
