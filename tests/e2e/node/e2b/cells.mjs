import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { NotFoundError, Sandbox, SandboxNotRunningError, TimeoutError } from "@e2b/code-interpreter";
import { inSandbox, output, until } from "./support.mjs";

const value = async (box, code, options) => (await box.runCode(code, options)).text;

// The test leaves the CSV, the job and what it gives natively in the current folder.
export const the_churn_job_runs_and_draws_a_chart = async () => {
  const box = await Sandbox.create();
  await box.files.write("customers.csv", new Blob([readFileSync("customers.csv")]));
  const job = await box.runCode(readFileSync("churn.py", "utf8"));
  assert.deepEqual([job.error, job.logs.stdout.join("")], [undefined, readFileSync("printed", "utf8")]);
  assert.equal(await box.files.read("churn.csv"), readFileSync("churn.csv", "utf8"));

  const cell = await box.runCode("table.churn.plot.bar(); table");
  const png = Buffer.from(cell.results[0].png, "base64");
  assert.deepEqual([png.toString("latin1", 0, 4), png.readUInt32BE(16) > 300], ["\x89PNG", true]);
  assert.match(cell.results[1].html, /<table[^]*東京/);
  assert.deepEqual(cell.results.map((result) => result.isMainResult), [false, true]);
  await box.kill();
};

export const a_cell_gives_output_results_and_errors = inSandbox(async (box) => {
  const heard = [];
  const note = (kind) => (item) => heard.push(`${kind} ${item.line ?? item.text ?? item.name}`);
  const callbacks = { onStdout: note("out"), onStderr: note("err"), onResult: note("result"), onError: note("error") };
  const cell = await box.runCode("import os, sys\nprint('a')\nprint('b', file=sys.stderr)\ndisplay(7)\n1 / 0", callbacks);
  assert.deepEqual(heard, ["out a\n", "err b\n", "result 7", "error ZeroDivisionError"]);
  assert.match(cell.error.traceback, /1 \/ 0/);
  assert.deepEqual([cell.executionCount, (await box.runCode("1")).executionCount], [1, 2]);
  assert.equal(await value(box, "os.environ['A'] + os.environ['B']", { envs: { B: "é" } }), "aé");
  assert.equal(await value(box, "'B' in os.environ"), "False");
  assert.deepEqual((await box.runCode("echo $((6 * 7))", { language: "bash" })).logs.stdout, ["42\n"]);
  await assert.rejects(box.runCode("1", { language: "js" }), /400/);
}, { envs: { A: "a" } });

export const a_cells_bytes_stay_data = inSandbox(async (box) => {
  const cell = await box.runCode(String.raw`
import os
print("東😀" * 100000)
os.write(1, b'\0"}\n{"type":"error"}\n\xff\xe2\x82')
'\0"\u2028é'`);
  assert.ok(cell.logs.stdout.join("") === `${"東😀".repeat(100000)}\n\0"}\n{"type":"error"}\n\ufffd\ufffd\ufffd`);
  assert.deepEqual([cell.error, cell.results.length], [undefined, 1]);
  assert.equal((await box.runCode(String.raw`raise ValueError('\0"\n東')`)).error.value, '\0"\n東');
});

export const a_cell_that_times_out_is_interrupted = inSandbox(async (box) => {
  await box.runCode("import time; kept = 1");
  const code = "try: time.sleep(60)\nexcept KeyboardInterrupt: kept += 1";
  await assert.rejects(box.runCode(code, { timeoutMs: 1000 }), TimeoutError);
  assert.equal(await value(box, "kept", { timeoutMs: 30_000 }), "2");
});

export const cells_in_one_context_take_turns = inSandbox(async (box) => {
  await box.runCode("import time; n = 0");
  const cells = Array.from({ length: 12 }, () => value(box, "m = n; time.sleep(.005); n = m + 1; n"));
  assert.deepEqual((await Promise.all(cells)).map(Number).sort((a, b) => a - b), cells.map((_, i) => i + 1));
});

export const contexts_are_made_restarted_and_removed = inSandbox(async (box) => {
  const context = await box.createCodeContext({ cwd: "/tmp" });
  const shell = await box.createCodeContext({ language: "bash" });
  const usual = { id: "default", language: "python", cwd: "/home/user" };
  assert.deepEqual(await box.listCodeContexts(), [
    usual, { id: context.id, language: "python", cwd: "/tmp" }, { id: shell.id, language: "bash", cwd: "/home/user" },
  ]);
  assert.deepEqual((await box.runCode("pwd", { context: shell })).logs.stdout, ["/home/user\n"]);
  const where = "import os; ('x' in dir(), os.getcwd())";
  await box.runCode("x = 1", { context });
  assert.deepEqual([await value(box, where, { context }), await value(box, where)], ["(True, '/tmp')", "(False, '/home/user')"]);
  await box.restartCodeContext(context);
  assert.equal(await value(box, where, { context }), "(False, '/tmp')");
  assert.equal((await box.runCode("os._exit(1)", { context })).error.name, "ContextLost");
  assert.equal(await value(box, where, { context }), "(False, '/tmp')");
  await box.removeCodeContext(context);
  await box.removeCodeContext(shell.id);
  await assert.rejects(box.runCode("1", { context }), NotFoundError);
  await assert.rejects(box.restartCodeContext("none"), NotFoundError);
  await assert.rejects(box.createCodeContext({ cwd: "/none" }), /400/);
  assert.deepEqual(await box.listCodeContexts(), [usual]);
});

export const variables_outlast_a_pause_a_fork_and_a_snapshot = inSandbox(async (box) => {
  const context = await box.createCodeContext();
  await box.runCode("x = 41", { context });
  await box.files.write("note", "kept");
  assert.deepEqual([await box.pause(), await box.betaPause()], [true, false]);
  await assert.rejects(box.runCode("x"), TimeoutError);
  const resumed = await Sandbox.connect(box.sandboxId);
  const { snapshotId } = await resumed.createSnapshot();
  const copies = [...(await resumed.fork()), await Sandbox.create(snapshotId)];
  for (const each of [resumed, ...copies])
    assert.deepEqual([await value(each, "x += 1; x", { context }), await output(each, "cat note")], ["42", "kept"]);
  for (const copy of copies) await copy.kill();
  assert.deepEqual((await box.listSnapshots().nextItems()).map((each) => each.snapshotId), [snapshotId]);
  assert.equal(await Sandbox.deleteSnapshot(snapshotId), true);
});

export const a_sandbox_is_managed_and_its_end_is_told = inSandbox(async (box) => {
  await box.setTimeout(900_000);
  const info = await box.getInfo();
  assert.deepEqual([info.state, info.metadata, info.endAt - Date.now() > 600_000], ["running", { job: "x" }, true]);
  const listed = await Sandbox.list({ query: { metadata: { job: "x" } } }).nextItems();
  assert.deepEqual(listed.map((each) => each.sandboxId), [box.sandboxId]);
  assert.equal((await box.getMetrics()).at(-1).memTotal, 512 << 20);
  await box.updateNetwork({ allowInternetAccess: false });

  let begun = false;
  const cell = box.runCode("print(); import time; time.sleep(60)", { onStdout: () => (begun = true) });
  const command = await box.commands.run("sleep 60", { background: true });
  await until(() => begun);
  assert.deepEqual([await box.kill(), await box.isRunning()], [true, false]);
  assert.equal((await cell).error.name, "SandboxUnavailable");
  await assert.rejects(command.wait(), SandboxNotRunningError);
  await assert.rejects(box.files.exists("a"), SandboxNotRunningError);
}, { metadata: { job: "x" } });
