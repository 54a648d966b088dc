// Drives each control operation with E2B's client. E2B_API_URL and the rest name the test's server.
import assert from 'node:assert/strict'
import { ALL_TRAFFIC, AuthenticationError, Sandbox, SandboxNotFoundError, Template } from 'e2b'

assert.match(process.env.E2B_API_URL, /^http:\/\/127\.0\.0\.1:/)
assert.equal(process.env.E2B_SANDBOX_URL, process.env.E2B_API_URL)

async function pages(paginator, key = 'sandboxId') {
  const found = []
  while (paginator.hasNext) found.push((await paginator.nextItems()).map((item) => item[key]))
  return found
}
const secondsLeft = async (box) => ((await box.getInfo()).endAt - Date.now()) / 1000

const metadata = { suite: 'client', 'odd key=&': '50% + ü&=' }
const box = await Sandbox.create({ metadata, envs: { COLOUR: 'teal' }, timeoutMs: 1000_000 })
const info = await box.getInfo()
assert.deepEqual([info.state, info.templateId, info.memoryMB, info.metadata], ['running', 'base', 256, metadata])
assert.equal(await box.isRunning(), true)
await box.files.write('note', 'first')

await box.setTimeout(2000_000)
assert.ok((await secondsLeft(box)) > 1800)
await Sandbox.connect(box.sandboxId, { timeoutMs: 60_000 })
assert.ok((await secondsLeft(box)) > 1800, 'connecting never shortens a life')

const [sample] = await box.getMetrics()
assert.equal(sample.memTotal, 256 << 20)
assert.ok(sample.memUsed > 0 && sample.memUsed < sample.memTotal)

await box.updateNetwork({ allowOut: ['site.test'], denyOut: [ALL_TRAFFIC] })
assert.deepEqual((await box.getInfo()).network.allowOut, ['site.test'])
await assert.rejects(box.updateNetwork({ allowOut: ['beyond.test'] }), /may only narrow/)

const forks = await box.fork({ count: 2 })
const snapshot = await box.createSnapshot({ name: 'client-first' })
await box.files.write('note', 'second')
const restored = await Sandbox.create(snapshot.snapshotId)
for (const copy of [...forks, restored]) {
  assert.equal((await copy.commands.run('echo $COLOUR $(cat note)')).stdout, 'teal first\n')
}
assert.deepEqual(await pages(Sandbox.listSnapshots({ sandboxId: box.sandboxId }), 'names'), [[['client-first']]])
for (const name of ['base', 'code-interpreter-v1', 'plain', 'client-first', snapshot.snapshotId]) {
  assert.equal(await Template.exists(name), true, name)
}
assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true)
assert.equal(await Template.exists('client-first'), false)
assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), false)

assert.equal(await box.pause(), true)
assert.equal(await box.pause(), false)
assert.equal(await box.isRunning(), false)
const [one, two] = forks.map((fork) => fork.sandboxId)
assert.deepEqual(await pages(Sandbox.list({ query: { metadata }, limit: 2 })), [[two, one], [box.sandboxId]])
assert.deepEqual(await pages(Sandbox.list({ query: { metadata, state: ['paused'] } })), [[box.sandboxId]])
const since = { metadata, state: ['running', 'paused'], startedAfter: new Date(+info.startedAt + 1) }
assert.deepEqual(await pages(Sandbox.list({ query: since, order: 'asc' })), [[one, two]])
assert.equal(await (await Sandbox.connect(box.sandboxId)).files.read('note'), 'second')

const lifecycle = { onTimeout: 'pause', autoResume: true }
const napper = await Sandbox.create({ lifecycle, idempotencyKey: 'napper' })
assert.equal((await Sandbox.create({ lifecycle, idempotencyKey: 'napper' })).sandboxId, napper.sandboxId)
await napper.files.write('note', 'kept')
await napper.setTimeout(1)
while ((await napper.getInfo()).state === 'running') await new Promise((resolve) => setTimeout(resolve, 50))
assert.equal(await napper.files.read('note'), 'kept')

await assert.rejects(Sandbox.create({ apiKey: 'e2b_' + '0'.repeat(40) }), AuthenticationError)
for (const each of [box, ...forks, restored, napper]) assert.equal(await Sandbox.kill(each.sandboxId), true)
assert.equal(await Sandbox.kill(box.sandboxId), false)
assert.equal(await box.isRunning(), false)
await assert.rejects(Sandbox.connect(box.sandboxId), SandboxNotFoundError)
console.log('done')
