import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { call, generate, say } from 'tableread'
import { explore } from 'tableread/explore'
import { tableread, workspace } from '../cli/cli.ts'
import { loop, oneCall, overModel, sleep, twoCalls, user } from './loop.ts'
import { sdks } from './sdks.ts'

// The agents whose labels fixtures/labels-v1.json holds, and what a label means for each. A meaning is what the agent
// and `check` saw, so it does not depend on the wording of stories or on the laws. Their flaws are those that they had then.

const refund = (amount) => call('refund', { amount })
const email = call('email', { to: 'ada' })

/** It can be compacted and forked between its messages, and refuses while it is busy. */
function branching(world, { items = [], beforeTool } = {}) {
  const ask = overModel(world)
  const pay = world.tool('refund', () => 'Paid.')
  let busy = false
  const whenIdle = (action) => () => (busy ? Promise.reject(new Error('The agent is busy.')) : action())
  return {
    async send(text, { signal }) {
      busy = true
      items.push(user(text))
      try {
        for (;;) {
          items.push(...(await ask(items, signal)))
          const { type, id, args } = items.at(-1)
          if (type !== 'call') break
          await beforeTool?.()
          items.push({ type: 'result', callId: id, content: await pay(JSON.parse(args)).catch(String) })
        }
      } finally {
        busy = false
      }
    },
    compact: whenIdle(async () => {
      const { text } = await generate(world.model, { items: [...items, user('Sum this up.')] })
      items.splice(0, items.length, user(text))
    }),
    fork: whenIdle(() => branching(world, { items: [...items] })),
  }
}

/** It asks for a title before each of its requests. */
const titled = (world) => async (items, signal) => {
  await generate(world.model, { items: [user('Write a title.')] }, { signal })
  return overModel(world)(items, signal)
}

const titleLane = { title: { when: { contains: 'Write a title' }, steps: ['A title'] } }

export const subjects = {
  'approvals, a store and steer': {
    script: twoCalls,
    agent: loop({ approve: ['refund', 'email'], flaw: 'sleeps through a cancel' }),
  },
  'one tool twice, in two exchanges': { script: [refund(1), 'One.', refund(2), 'Two.'], agent: loop() },
  'compact and fork': { script: oneCall, agent: branching },
  'a title lane': { script: { steps: oneCall, lanes: titleLane }, agent: loop({ connect: titled }) },
  'a pause on the way to a tool': {
    script: oneCall,
    agent: (world) => branching(world, { beforeTool: () => readFile(import.meta.filename) }),
  },
  'a sleep on the way to a tool': { script: oneCall, agent: loop({ beforeTool: () => sleep(50) }) },
  'a streamed SDK': {
    script: [[say('Let me see.'), refund(100), email], 'Done.'],
    agent: loop({ connect: Object.fromEntries(sdks)['chat, streamed'], flaw: 'retries no error in a stream' }),
  },
}

/** The agent, noting each thing that passes between it and its world. Each run adds its notes to `runs`. */
function watched(build, runs) {
  return (world) => {
    const { index } = world.durable('run', () => ({ index: runs.push([]) - 1 }))
    const notes = runs[index]
    const noting =
      (name, fn) =>
      (...params) => {
        notes.push(name)
        return fn(...params)
      }
    // The store is watched from inside, so that a write is noted when it lands.
    const watchWrites = (store) => {
      const save = store.save.bind(store)
      return Object.assign(store, { save: async (state) => noting('write', save)(state) })
    }
    notes.push('start')
    const agent = build({
      fetch: noting('request', world.fetch),
      baseURL: world.baseURL,
      model: { name: world.model.name, stream: noting('request', world.model.stream.bind(world.model)) },
      tool: (name, fn, options) => world.tool(name, noting(name, fn), options),
      durable: (key, create) => world.durable(key, () => watchWrites(create())),
      outcomeOf: world.outcomeOf,
      async ask(asked) {
        const approved = await world.ask(asked)
        notes.push(`${approved ? 'yes' : 'no'}:${asked.name}`)
        return approved
      },
    })
    const members = Object.entries(agent).map(([name, member]) => [
      name,
      noting(name, (input, options) => {
        options?.signal.addEventListener('abort', () => notes.push('cancel'))
        return member(input, options)
      }),
    ])
    return Object.fromEntries(members)
  }
}

/** A request's end, and what its reply held, with each call's id as the number of its first use. */
function told({ lane, outcome, fault, reply }, ids) {
  const parts = (outcome === 'aborted' ? [] : reply).map(({ type, id, name, args, text }) => {
    if (type !== 'call') return text
    if (!ids.includes(id)) ids.push(id)
    return `${name}#${ids.indexOf(id) + 1}${args.endsWith('}') ? args : '{…'}`
  })
  return [lane, outcome, fault, ...parts].filter(Boolean).join(' ')
}

export async function meaningOf({ script, agent }, replay) {
  const runs = []
  let meaning = {}
  const check = ({ effects, outcome, disruptions, requests }) => {
    const ids = []
    meaning = {
      disruptions: disruptions.join(),
      outcome,
      effects: effects.map(({ name, args }) => name + JSON.stringify(args)).join(' '),
      requests: requests.map((request) => told(request, ids)).join(' | '),
      events: runs.at(-1).join(' '),
    }
  }
  const options = { script, agent: watched(agent, runs), replay, check }
  const { doubt } = await explore(options).catch((error) => error.report ?? Promise.reject(error))
  return doubt ?? meaning
}

/** What a program that asks until it has an answer receives for each request, under these labels. */
export async function receivedUnder(labels) {
  const log = join(workspace(), 'received.jsonl')
  const cwd = workspace({ 'script.json': JSON.stringify([[say('Let me see.'), refund(100)], 'Done.']) })
  const flags = ['--json', '--stall', '0.1', ...labels.flatMap((label) => ['--replay', label])]
  const command = [process.execPath, join(import.meta.dirname, 'fixtures/receiver.mjs'), log]
  const { stdout, stderr } = await tableread(['explore', 'script.json', ...flags, '--', ...command], cwd, {
    TMPDIR: workspace(),
  })
  if (!stdout.startsWith('{') || JSON.parse(stdout).doubt) throw new Error(stdout + stderr)
  // The undisturbed runs are in the log too, and are shorter.
  const runs = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  return runs.toSorted((a, b) => b.length - a.length)[0]
}
