const { execSync, fork, spawn } = require("child_process");
const { once } = require("events");
const { promisify } = require("util");
const { Worker, isMainThread, workerData } = require("worker_threads");
const [crypto, fs, http, os, zlib] = ["crypto", "fs", "http", "os", "zlib"].map(require);

async function main() {
  const counter = new Int32Array(new SharedArrayBuffer(4));
  await Promise.all([1, 2, 3].map(() => once(new Worker(__filename, { workerData: counter }), "exit")));
  console.log(counter[0], execSync("tr a-z A-Z", { input: "shout" }).toString());

  const child = fork(__filename);
  child.send(20);
  console.log((await once(child, "message"))[0]);
  const sleeper = spawn("sleep", ["60"]);
  sleeper.kill();
  console.log(await once(sleeper, "exit"));

  await fs.promises.writeFile("data.gz", await promisify(zlib.gzip)("text ".repeat(1e5)));
  await fs.promises.copyFile("data.gz", "copy.gz");
  const server = http.createServer((_, reply) => fs.createReadStream("copy.gz").pipe(zlib.createGunzip()).pipe(reply));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const [reply] = await once(http.get({ ...server.address(), host: "127.0.0.1", agent: false }), "response");
  const hash = crypto.createHash("sha256");
  for await (const chunk of reply) hash.update(chunk);
  server.close();
  console.log(hash.digest("hex"), new WebAssembly.Memory({ initial: 1 }).grow(10));
  console.log(os.cpus().length > 0, os.freemem() <= os.totalmem(), process.memoryUsage().rss > 0);
  console.log(os.networkInterfaces().lo[0].address, os.userInfo().uid === process.getuid());
}

if (!isMainThread) for (let i = 0; i < 1e5; i++) Atomics.add(workerData, 0, 1);
else if (process.send) process.once("message", (number) => process.send(number + 1, () => process.disconnect()));
else main();
