import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { call } from '../../../../src/bench/script/parts.ts'
import { scriptedModel } from '../../../../src/bench/script/scripted-model.ts'
import { createRuntime } from '../../../../src/runtime/index.ts'

// An agent that the tests and their child processes both run. It writes what it does in a ledger beside the store.

export function note(path, entry) {
  appendFileSync(`${path}.ledger`, `${JSON.stringify(entry)}\n`)
}

export function ledgerOf(path, kind) {
  const lines = existsSync(`${path}.ledger`) ? readFileSync(`${path}.ledger`, 'utf8').trim().split('\n') : []
  return lines.map((line) => JSON.parse(line)).filter((entry) => !kind || kind in entry)
}

const calls = (...names) => names.map((name) => call(name))
const steps = [calls('lookup', 'charge', 'email'), calls('refund', 'restock'), 'Done.']

/** Takes the order as far as it goes, as the application and a truthful person on call would. */
export async function serveOrder(store, path) {
  const tool = (effect, options = {}) => ({
    input: { type: 'object' },
    ...options,
    async execute(_, { idempotencyKey }) {
      note(path, { effect, idempotencyKey })
      await setImmediate()
      return `${effect} done`
    },
  })
  const tools = {
    lookup: tool('lookup', { idempotent: true }),
    charge: tool('charge'),
    email: tool('email'),
    refund: tool('refund', { needsApproval: true }),
    restock: tool('restock'),
  }
  const runtime = createRuntime({ store, tools, model: scriptedModel({ follow: 'history', steps }) })
  try {
    const run = await runtime.start('Sort out order 42.', { id: 'order' })
    for (;;) {
      const { pending, ...settled } = await run.settled()
      if (!pending[0]) return { ...settled, history: await run.history() }
      const { kind, callId, name } = pending[0]
      if (kind === 'approval') {
        note(path, { approving: name })
        await run.approve(callId)
      } else {
        const tookEffect = ledgerOf(path).some(({ effect }) => effect === name)
        note(path, { tookEffect })
        await run.recordOutcome(callId, { tookEffect, result: `${name} done` })
      }
    }
  } finally {
    await runtime.close()
  }
}

/** Calls `at` before and after each commit, and notes the facts that the store has acknowledged. */
export function withCommitPoints(store, path, at) {
  const commit = async (write, facts = []) => {
    at('before', facts)
    const result = await write()
    if (result) for (const acknowledged of facts) note(path, { acknowledged })
    at('after', facts)
    return result
  }
  return {
    append: (id, seq, facts, progress) => commit(() => store.append(id, seq, facts, progress), facts),
    async claim(id) {
      const release = await commit(() => store.claim(id))
      return release && (() => commit(release))
    },
    read: (id, seq) => store.read(id, seq),
    watch: (id, listener) => store.watch(id, listener),
    close: () => store.close(),
  }
}

/** A runtime whose one tool is `execute`. Its model calls that tool once, and then says "Done.". */
export function oneToolRuntime(store, execute) {
  const model = scriptedModel({ follow: 'history', steps: [call('work', {}, { id: 'w' }), 'Done.'] })
  return { model, runtime: createRuntime({ store, model, tools: { work: { input: { type: 'object' }, execute } } }) }
}
