// An agent's session with `glovebox mcp`, through the npm client of either generation.
// Arguments: "initialize" or "stateless", the CSV, the churn job, and then the server's command line.
// It prints what the test compares with a native run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [generation, csv, job, command, ...args] = process.argv.slice(2);
const stateless = generation === "stateless";
const { Client } = await import(stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = await import(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js"
);

const client = new Client({ name: "test", version: "1" }, stateless ? { versionNegotiation: { mode: "auto" } } : {});
const faults = [];
client.onerror = (error) => faults.push(error);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
assert.equal(client.getServerVersion().name, "glovebox");

let sandbox;
function request(name, values, options = { timeout: 100_000 }) {
  const params = { name, arguments: { ...values, sandbox } };
  return stateless ? client.callTool(params, options) : client.callTool(params, undefined, options);
}

async function call(name, values = {}, fails = false) {
  const { content, isError } = await request(name, values);
  assert.equal(isError, fails, JSON.stringify(content));
  const notes = content.at(-1).text ?? "";
  sandbox = notes.match(/"sandbox": "(\w+)"/)?.[1];
  return { text: content[0].text, notes, images: content.filter((block) => block.type === "image") };
}

const { tools } = await client.listTools();
assert.deepEqual(
  tools.map((tool) => tool.name),
  ["run_python", "run_command", "read_file", "write_file", "list_files", "reset"],
);
assert.ok(tools.every((tool) => "sandbox" in tool.inputSchema.properties === stateless));

await call("write_file", { path: "customers.csv", content: readFileSync(csv, "utf8") });
assert.equal(Boolean(sandbox), stateless);
const printed = (await call("run_python", { code: readFileSync(job, "utf8") })).text;
const table = (await call("read_file", { path: "churn.csv" })).text;
assert.match((await call("list_files")).text, /^churn\.csv\t\d+$/m);
assert.equal((await call("run_command", { command: "cat churn.csv" })).text, table);

const chart = await call("run_python", { code: "table.churn.plot.bar();" });
assert.deepEqual(chart.images.map((image) => image.mimeType), ["image/png"]);

const late = await call("run_python", { code: "import time; time.sleep(90)", timeout: 1 }, true);
assert.match(late.notes, /1s time limit; its variables are kept/);
await assert.rejects(request("run_command", { command: "sleep 90; touch late" }, { timeout: 200 }));
assert.equal((await call("run_python", { code: "len(table) > 0" })).text, "True\n");
await assert.rejects(request("no_such_tool", {}), { code: -32602 });

await call("reset");
assert.match((await call("run_python", { code: "table" }, true)).text, /NameError/);
assert.match((await call("read_file", { path: "churn.csv" }, true)).notes, /No such file/);

await client.close();
assert.deepEqual(faults, []);
console.log(JSON.stringify({ printed, table, chart: chart.images[0].data }));
