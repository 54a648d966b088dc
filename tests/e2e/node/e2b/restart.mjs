// The test restarts the server between these two.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { Sandbox } from "@e2b/code-interpreter";
import { until } from "./support.mjs";

export const before = async () => {
  const box = await Sandbox.create("base");
  const context = await box.createCodeContext({ cwd: "/tmp" });
  await box.runCode("x = 41", { context });
  const command = await box.commands.run("read a; echo got; read b; echo $a$b", { background: true, stdin: true });
  const deaf = await box.commands.run("sleep 600", { background: true, timeoutMs: 0 });
  await command.sendStdin("before\n");
  await until(() => command.stdout);
  writeFileSync("left.json", JSON.stringify({ id: box.sandboxId, pid: command.pid, deaf: deaf.pid, context }));
};

export const after = async () => {
  const { id, pid, deaf, context } = JSON.parse(readFileSync("left.json"));
  const box = await Sandbox.connect(id);
  assert.deepEqual((await box.listCodeContexts()).at(-1), context);
  assert.equal((await box.runCode("x + 1", { context })).text, "42");
  const listed = await box.commands.list();
  assert.deepEqual(listed.map((each) => each.pid), [pid, deaf]);
  assert.deepEqual([listed[1].cmd, ...listed[1].args], ["/bin/bash", "-l", "-c", "sleep 600"]);
  await assert.rejects(box.commands.sendStdin(deaf, "x"), /is closed/);
  const command = await box.commands.connect(pid);
  await command.sendStdin("after\n");
  assert.equal((await command.wait()).stdout, "beforeafter\n");
};
