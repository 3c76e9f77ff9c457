import { once } from 'node:events'
import { DatabaseSync } from 'node:sqlite'
import { createRuntime } from '../../../../src/runtime/index.ts'
import { sqliteStore } from '../../../../src/runtime/stores/sqlite/index.ts'
import { note, oneToolRuntime, serveOrder, withCommitPoints } from './shop.ts'

// The other process of processes.long.test.ts. It plays one role, and sends back what the role gives or throws.

const [role, path, detail] = process.argv.slice(2)
const store = sqliteStore(path)
const die = () => process.kill(process.pid, 'SIGKILL')
const running = { status: 'running', turns: 0 } as const

async function meetParent(news) {
  process.send(news)
  await once(process, 'message')
}

const roles = {
  dieAtPoint() {
    let points = 0
    const at = () => points++ === Number(detail) && die()
    return serveOrder(withCommitPoints(store, path, at), path)
  },

  /** An open reader holds back checkpoints, so the last commit is at the end of the log and nowhere else. */
  async dieAfterFact() {
    await store.list({})
    globalThis.reader = new DatabaseSync(path)
    globalThis.reader.exec('BEGIN; SELECT * FROM runs')
    const at = (when, facts) => when === 'after' && facts.some(({ type }) => type === detail) && die()
    return serveOrder(withCommitPoints(store, path, at), path)
  },

  /** Its tool runs until the parent says so, or until it is aborted. */
  async own() {
    const { model, runtime } = oneToolRuntime(store, async (_, { signal }) => {
      note(path, { effect: 'work' })
      signal.addEventListener('abort', () => note(path, { aborted: signal.reason.name }))
      await meetParent('working')
      return 'worked'
    })
    const { status } = await (await runtime.start('Work.', { id: 'job' })).settled()
    await runtime.close()
    return { status, lastRequest: model.requests.at(-1).items }
  },

  /** Creates a row of stores, and then writes to and claims in the last, all against its rivals. */
  async race() {
    await meetParent('ready')
    for (let n = 0; n < 10; n++) {
      const fresh = sqliteStore(`${path}.${n}`)
      await fresh.append(detail, 0, [{ type: 'claimed', at: 0 }], running)
      await fresh.close()
    }
    await meetParent('ready')
    const run = await createRuntime({ store, model: { stream: die } }).open('shared')
    for (let n = 0; n < 25; n++) await run.send(`${detail} ${n}`)
    await meetParent('ready')
    const won = []
    for (let n = 0; n < 25; n++) if (await store.claim(`run ${n}`)) won.push(n)
    await meetParent(won)
  },

  async startWithoutRights() {
    if (process.getuid() === 0) process.setuid(65534)
    await oneToolRuntime(store, die).runtime.start('Work.')
  },

  serve: () =>
    serveOrder(
      withCommitPoints(store, path, () => {}),
      path,
    ),
}

const outcome = await roles[role]().catch(({ name, code, message }) => ({ name, code, message }))
process.send(outcome ?? 'done', () => process.exit())
