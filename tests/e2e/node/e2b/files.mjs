import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { FileNotFoundError, InvalidArgumentError, NotEnoughSpaceError, NotFoundError, TemplateError, TimeoutError } from "e2b";
import { inSandbox, output, until } from "./support.mjs";

const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

export const files_go_in_and_come_out_in_every_form = inSandbox(async (box) => {
  const bytes = randomBytes(3_000_000);
  const ways = { form: {}, plain: { useOctetStream: true }, gzip: { gzip: true } };
  for (const [name, options] of Object.entries(ways)) {
    const info = await box.files.write(`new/${name}`, new Blob([bytes]), options);
    assert.deepEqual([info.name, info.type, info.path], [name, "file", `/home/user/new/${name}`]);
  }
  await box.files.write("~/new/stream", new Blob([bytes]).stream());
  assert.equal(await output(box, "sha256sum new/* | cut -c-64"), `${digest(bytes)}\n`.repeat(4));
  assert.equal(digest(await box.files.read("new/form", { format: "bytes", gzip: true })), digest(bytes));
  assert.equal((await box.files.read("new/form", { format: "blob" })).size, bytes.length);
  const stream = await box.files.read("/home/user/new/plain", { format: "stream" });
  assert.equal(digest(Buffer.concat(await Array.fromAsync(stream))), digest(bytes));
  await box.files.write("new/form", "");
  assert.equal(await box.files.read("new/form"), "");
});

export const odd_names_are_kept = inSandbox(async (box) => {
  const names = ['say "hi"', "a+b c&d=e#f?", "100%", "back\\slash", "line\nbreak", "東京😀", "x; name=y"];
  const written = await box.files.writeFiles(names.map((name) => ({ path: `many/${name}`, data: name })));
  assert.deepEqual(written.map((info) => info.name), names);
  for (const name of names) {
    assert.equal(await box.files.read(`many/${name}`), name);
    assert.equal((await box.files.write(`one/${name}`, name)).name, name);
  }
  assert.deepEqual((await box.files.list("one")).map((entry) => entry.name).sort(), names.sort());
  await box.commands.run(String.raw`mkdir raw; touch -d @999999999999999 raw/$'\xff\e'`);
  const [entry] = await box.files.list("raw");
  assert.equal(entry.name, "\\xff\x1b");
  assert.ok(entry.modifiedTime > new Date("2200-01-01"));
});

export const entries_are_described_listed_moved_and_removed = inSandbox(async (box) => {
  assert.deepEqual([await box.files.makeDir("a/b"), await box.files.makeDir("a/b")], [true, false]);
  await box.commands.run("printf 12345 > a/b/f; chmod 640 a/b/f; touch -d @1700000000.25 a/b/f; ln -s b/f a/link");
  assert.deepEqual(await box.files.getInfo("a/b/f"), {
    name: "f", type: "file", path: "/home/user/a/b/f", size: 5, mode: 0o640, permissions: "-rw-r-----",
    owner: "user", group: "user", modifiedTime: new Date(1700000000250), symlinkTarget: undefined, metadata: undefined,
  });
  const list = async (...words) => (await box.files.list(...words)).map((e) => [e.path, e.type, e.symlinkTarget]);
  const [folder, link] = [["/home/user/a/b", "dir", undefined], ["/home/user/a/link", "symlink", "b/f"]];
  assert.deepEqual(await list("a"), [folder, link]);
  assert.deepEqual(await list("a", { depth: 2 }), [folder, ["/home/user/a/b/f", "file", undefined], link]);
  assert.ok((await list("/")).some(([path]) => path === "/home"));
  assert.equal((await box.files.rename("a/b/f", "c/g")).path, "/home/user/c/g");
  assert.deepEqual(await Promise.all(["a/b/f", "c/g", "c/g/h"].map((p) => box.files.exists(p))), [false, true, false]);
  await box.files.remove("a");
  await box.files.remove("a");
  assert.equal(await box.files.exists("a"), false);
});

export const a_large_folder_is_listed_whole = inSandbox(async (box) => {
  await box.commands.run("mkdir big; cd big; seq 6000 | xargs touch");
  assert.equal(new Set((await box.files.list("big")).map((entry) => entry.name)).size, 6000);
});

export const failures_have_the_clients_own_classes = inSandbox(async (box) => {
  await box.files.write("file", "kept");
  for (const method of ["read", "getInfo", "list"]) await assert.rejects(box.files[method]("none"), FileNotFoundError);
  await assert.rejects(box.files.rename("none", "other"), FileNotFoundError);
  await assert.rejects(box.files.watchDir("none", () => {}), FileNotFoundError);
  await assert.rejects(box.files.watchDir("file", () => {}), InvalidArgumentError);
  await assert.rejects(box.files.read("/tmp"), InvalidArgumentError);
  await assert.rejects(box.files.list("file"), InvalidArgumentError);
  await assert.rejects(box.files.makeDir("file"), InvalidArgumentError);
  await assert.rejects(box.files.remove(""), /path is needed/);
  await assert.rejects(box.files.write("/usr/bin/new", "x"), /403: cannot write/);
  await assert.rejects(box.files.read("file", { user: "root" }), /only user is 'user', not 'root'/);
  await assert.rejects(box.files.remove("file", { user: "root" }), /only user is 'user', not 'root'/);
  await assert.rejects(box.files.write("file", "x", { metadata: { a: "b" } }), TemplateError);
  await assert.rejects(box.files.watchDir(".", () => {}, { includeEntry: true }), TemplateError);
  assert.equal((await fetch(await box.downloadUrl("file"))).status, 401);
  await assert.rejects(box.files.write("file", new Blob([Buffer.alloc(70 << 20)]), { gzip: true }), NotEnoughSpaceError);
  assert.equal(await box.files.read("file", { user: "user" }), "kept");
});

export const a_folder_is_watched = inSandbox(async (box) => {
  await box.files.makeDir("w/deep");
  const [flat, deep] = [[], []];
  const watches = [
    await box.files.watchDir("w", (event) => flat.push(`${event.type} ${event.name}`)),
    await box.files.watchDir("w", (event) => deep.push(`${event.type} ${event.name}`), { recursive: true }),
  ];
  await box.commands.run("cd w; echo > deep/d; echo > a; chmod 600 a; mv a b; rm b");
  await box.files.write("w/sent", "x");
  await until(() => flat.includes("write sent") && deep.includes("write sent"));
  const expected = ["create a", "write a", "chmod a", "rename a", "create b", "remove b", "create sent", "write sent"];
  assert.deepEqual(flat, expected);
  assert.deepEqual(deep, ["create deep/d", "write deep/d", ...expected]);
  for (const watch of watches) await watch.stop();
});

export const a_watch_says_why_it_ended = inSandbox(async (box) => {
  await box.files.makeDir("w");
  const endings = {};
  await box.files.watchDir("w", () => {}, { onExit: (error) => (endings.removed = error) });
  await box.files.watchDir(".", () => {}, { onExit: (error) => (endings.paused = error) });
  await box.files.remove("w");
  await until(() => endings.removed);
  await box.pause();
  await until(() => endings.paused);
  assert.ok(endings.removed instanceof NotFoundError, endings.removed);
  assert.ok(endings.paused instanceof TimeoutError, endings.paused);
});

export const many_files_are_written_at_once = inSandbox(async (box) => {
  const files = Array.from({ length: 300 }, (_, i) => ({ path: `many/${i}`, data: `${i}\n` }));
  await box.files.writeFiles(files, { useOctetStream: true });
  assert.equal(await output(box, "cat many/* | sort -n"), files.map((file) => file.data).join(""));
});
