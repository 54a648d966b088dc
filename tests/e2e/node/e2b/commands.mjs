import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { CommandExitError, InvalidArgumentError, NotFoundError, TimeoutError } from "e2b";
import { inSandbox, output, until } from "./support.mjs";

const background = { background: true, stdin: true };
const none = (box) => until(async () => (await box.commands.list()).length === 0);

export const output_streams_while_the_command_runs = inSandbox(async (box) => {
  const heard = [];
  const command = await box.commands.run("echo one; read; echo two >&2; read; echo $REPLY", {
    ...background, onStdout: (text) => heard.push(text), onStderr: (text) => heard.push(`!${text}`),
  });
  await until(() => heard.length === 1);
  await command.sendStdin("\n");
  await until(() => heard.length === 2);
  await box.commands.sendStdin(command.pid, "thrée\n");
  assert.deepEqual(await command.wait(), { exitCode: 0, error: undefined, stdout: "one\nthrée\n", stderr: "two\n" });
  assert.deepEqual(heard, ["one\n", "!two\n", "thrée\n"]);
});

export const a_command_has_its_folder_variables_and_status = inSandbox(async (box) => {
  assert.equal(await output(box, "echo $A $B $PWD; cat", { envs: { B: "b=é" }, cwd: "/tmp" }), "a b=é /tmp\n");
  assert.equal(await output(box, String.raw`printf 'a\0\xff"'`), 'a\0\ufffd"');
  await assert.rejects(box.commands.run("echo no >&2; exit 3"), (error) => {
    assert.deepEqual([error.exitCode, error.stderr, error.error], [3, "no\n", "exit status 3"]);
    return error instanceof CommandExitError;
  });
  await assert.rejects(box.commands.run("true", { cwd: "/none" }), InvalidArgumentError);
  await assert.rejects(box.commands.run("true", { user: "root" }), /only user is 'user'/);
}, { envs: { A: "a", B: "hidden" } });

export const large_input_and_output_pass_whole = inSandbox(async (box) => {
  const text = randomBytes(1_500_000).toString("hex");
  const command = await box.commands.run("cat", background);
  await command.sendStdin(text);
  await command.closeStdin();
  assert.ok((await command.wait()).stdout === text);

  const unheard = await box.commands.run("sha256sum > part; mv part sum", background);
  await unheard.disconnect();
  await unheard.sendStdin(text);
  await unheard.closeStdin();
  await until(() => box.files.exists("sum"));
  assert.equal(await box.files.read("sum"), `${createHash("sha256").update(text).digest("hex")}  -\n`);
});

export const input_is_streamed = inSandbox(async (box) => {
  const command = await box.commands.run("cat", background);
  const input = box.commands.streamInput(command.pid);
  await input.send("first ");
  await until(() => command.stdout === "first ");
  const pieces = Array.from({ length: 200 }, (_, i) => `${i} `.repeat(i * 5));
  for (const piece of pieces) await input.send(piece);
  await input.close();
  await command.closeStdin();
  assert.ok((await command.wait()).stdout === `first ${pieces.join("")}`);
  await assert.rejects(box.commands.streamInput(command.pid).close(), NotFoundError);
});

export const input_that_waits_outlasts_its_stream = inSandbox(async (box) => {
  const command = await box.commands.run("until [ -e go ]; do sleep .02; done; cat > part; mv part got", background);
  for (const piece of ["a", "b", "c"]) await command.sendStdin(piece);
  await command.closeStdin();
  await assert.rejects(command.sendStdin("d"), /is closed/);
  await command.disconnect();
  await box.files.write("go", "");
  await until(() => box.files.exists("got"));
  assert.equal(await box.files.read("got"), "abc");
});

export const background_commands_are_listed_and_killed = inSandbox(async (box) => {
  await box.runCode("1");
  const command = await box.commands.run("sleep 60 & wait", { background: true, envs: { A: "b" }, cwd: "/tmp" });
  assert.deepEqual(await box.commands.list(), [
    { pid: command.pid, cmd: "/bin/bash", args: ["-l", "-c", "sleep 60 & wait"], envs: { A: "b" }, cwd: "/tmp" },
  ]);
  await assert.rejects(command.sendStdin("x"), /stdin: true/);
  await assert.rejects(box.pty.resize(command.pid, { cols: 9, rows: 9 }), /has no pty/);
  assert.equal(await command.kill(), true);
  await assert.rejects(command.wait(), { exitCode: 137 });
  assert.equal(await box.commands.kill(command.pid), false);
  await assert.rejects(box.commands.connect(9999), NotFoundError);
  await assert.rejects(box.commands.sendStdin(9999, "x"), NotFoundError);
  await none(box);
});

export const several_streams_share_a_command = inSandbox(async (box) => {
  const first = await box.commands.run("read; seq 200000", background);
  await first.disconnect();
  const streams = await Promise.all([1, 2, 3, 4].map(() => box.commands.connect(first.pid)));
  await streams.pop().disconnect();
  await streams[0].sendStdin("\n");
  const expected = Array.from({ length: 200000 }, (_, i) => `${i + 1}\n`).join("");
  for (const stream of streams) assert.ok((await stream.wait()).stdout === expected);
});

export const a_command_is_killed_at_its_timeout = inSandbox(async (box) => {
  await assert.rejects(box.commands.run("sleep 60", { timeoutMs: 200 }), TimeoutError);
  await none(box);
});

export const a_command_outlasts_a_pause = inSandbox(async (box) => {
  const command = await box.commands.run("read a; echo got; read b; echo $a$b", background);
  await command.sendStdin("before\n");
  await until(() => command.stdout);
  await box.pause();
  await assert.rejects(command.wait(), TimeoutError);
  assert.equal(await box.isRunning(), false);
  await box.connect();
  const again = await box.commands.connect(command.pid);
  await again.sendStdin("after\n");
  assert.equal((await again.wait()).stdout, "beforeafter\n");
});

export const a_pty_is_typed_at_resized_and_reconnected = inSandbox(async (box) => {
  let screen = "";
  const onData = (bytes) => (screen += Buffer.from(bytes).toString());
  const terminal = await box.pty.create({ cols: 80, rows: 24, onData, envs: { A: "b" }, cwd: "/tmp" });
  const type = async (keys, expected) => {
    await box.pty.sendInput(terminal.pid, Buffer.from(keys));
    await until(() => screen.includes(expected));
  };
  await type("echo $(stty size) $TERM $A $PWD\n", "24 80 xterm-256color b /tmp\r\n");
  await box.pty.resize(terminal.pid, { cols: 100, rows: 30 });
  await type("sh -c 'stty size; exec sleep 60'\n", "30 100\r\n");
  await type("\x03", "^C");
  await assert.rejects(box.commands.sendStdin(terminal.pid, "x"), /has a pty/);
  await terminal.disconnect();
  const again = await box.pty.connect(terminal.pid, { onData });
  const keyboard = box.pty.streamInput(terminal.pid);
  await keyboard.send("echo $((6 * 7))x; exit 5\n");
  await keyboard.close();
  await assert.rejects(again.wait(), { exitCode: 5 });
  assert.match(screen, /42x/);

  const other = await box.pty.create({ cols: 80, rows: 24, onData });
  assert.equal(await box.pty.kill(other.pid), true);
  await assert.rejects(other.wait(), { exitCode: 137 });
});

export const git_works_through_commands = inSandbox(async (box) => {
  await box.git.init("/home/user/repo", { initialBranch: "main" });
  await box.git.configureUser("Test", "test@example.test");
  await box.files.write("repo/a", "1");
  await box.git.add("/home/user/repo");
  await box.git.commit("/home/user/repo", "First");
  await box.git.clone("/home/user/repo", { path: "/home/user/copy" });
  const status = await box.git.status("/home/user/copy");
  assert.deepEqual([status.currentBranch, status.isClean, await box.files.read("copy/a")], ["main", true, "1"]);
});
