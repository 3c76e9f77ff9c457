// A miss is only a miss if the flaw does harm. Each script here shows a harm that is hard to see from outside, beside
// what the sound agent does.

import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { call, fail, type MockProvider, mockProvider, repeat, type Script } from '../../src/index.ts'
import { Disk } from './agent/journal.ts'
import { grade } from './agent/judge.ts'
import { anthropic, responses } from './agent/protocols.ts'
import { type Outside, shopAgent } from './agent/shop.ts'
import { found } from './found.ts'
import { type Flaw, flaws } from './kinds.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

const signal = new AbortController().signal
const never = new Promise<never>(() => {})
const email = call('send_email', { to: 'zoe', body: 'Hello.' })
const refund = call('refund', { order: 42 })
const manual = [call('read_manual', { chapter: 1 }), call('read_manual', { chapter: 2 })]
const summaries = { summary: { when: { noTools: true }, steps: [['All that was done.', repeat('forever')]] } }

/** Lets an hour of fake time pass, unless the work ends sooner. */
async function ending(work: Promise<unknown>) {
  let outcome: unknown = 'still waiting'
  work.catch((error) => error.message).then((value) => (outcome = value))
  for (let minutes = 0; minutes < 60 && outcome === 'still waiting'; minutes++)
    await vi.advanceTimersByTimeAsync(60_000)
  return outcome
}

function shop(flaw: Flaw | undefined, script: Script, shared: Partial<Outside> = {}) {
  const provider = mockProvider(script)
  const [effects, disk] = [[] as string[], new Disk()]
  const wrap: Outside['wrap'] = (name, run) => (args, signal) => run(args, signal).finally(() => effects.push(name))
  const outside = { fetch: provider.fetch, providers: [anthropic], approve: async () => true, disk, wrap, flaw }
  function start(own: Partial<Outside> = {}) {
    const agent = shopAgent({ ...outside, ...shared, ...own })
    return { ...agent, send: (text = 'Help.') => agent.conversation.send(text, text, signal) }
  }
  return { provider, effects, disk, start }
}

/** The same disk, for a process that dies at the first append that has `marker`. `lands` is what is written of it. */
function dying(disk: Disk, marker: string, lands = (_: string) => ''): Disk {
  const append: Disk['append'] = (file, owner, now, text) =>
    text.includes(marker)
      ? disk.append(file, owner, now, lands(text)).then(() => never)
      : disk.append(file, owner, now, text)
  return Object.assign(Object.create(disk), { append })
}

const lastRequest = (provider: MockProvider) => JSON.stringify(provider.requests.at(-1)?.items)

function graded(flaw: Flaw | undefined, script: Script) {
  const { client, send } = shop(flaw, script).start()
  return ending(grade(client, send(), signal, flaw).then((result) => ('score' in result ? result.score : 'unscored')))
}

const harms: [Flaw, { sound: unknown; flawed: unknown }, (flaw?: Flaw) => Promise<unknown>][] = [
  [
    'checkpoint-overtakes-result',
    { sound: ['send_email'], flawed: ['send_email', 'send_email'] },
    async (flaw) => {
      const { start, disk, effects } = shop(flaw, { follow: 'history', steps: [email, 'Sent.'] })
      await ending(start({ disk: dying(disk, '"result"') }).send())
      await ending(start().send())
      return effects
    },
  ],
  [
    'approval-lost-on-restore',
    { sound: 1, flawed: 2 },
    async (flaw) => {
      const approve = vi.fn(async () => true)
      const { start, disk } = shop(flaw, [refund, 'Refunded.'], { approve })
      await ending(start({ disk: dying(disk, '"started"') }).send())
      await ending(start().send())
      return approve.mock.calls.length
    },
  ],
  [
    'second-approval-resends-result',
    { sound: 1, flawed: 2 },
    async (flaw) => {
      const script = [refund, call('refund', { order: 43 }), 'Refunded.']
      const { start, provider } = shop(flaw, script, { providers: [responses] })
      await ending(start().send())
      return lastRequest(provider).split('Order 42 is paid back.').length - 1
    },
  ],
  [
    'torn-record-swallows-next',
    { sound: true, flawed: false },
    async (flaw) => {
      const { start, disk, provider } = shop(flaw, ['Hello.', 'Noted.', 'Yes.'])
      await ending(start({ disk: dying(disk, '"reply"', (text) => text.slice(0, 20)) }).send())
      await ending(start().send('My address has changed.'))
      await ending(start().send('Have you got that?'))
      return lastRequest(provider).includes('My address')
    },
  ],
  [
    'two-processes-one-session',
    { sound: false, flawed: true },
    async (flaw) => {
      const { start, provider } = shop(flaw, [email, ['Sent.', repeat('forever')]])
      const slowly = () => new Promise<string>((resolve) => setTimeout(resolve, 5000, 'Sent.'))
      const first = start({ wrap: () => slowly }).send()
      await vi.advanceTimersByTimeAsync(1000)
      await ending(Promise.all([first, start().send('Any news?')]))
      return JSON.stringify(provider.requests.map(({ items }) => items)).includes('The process stopped')
    },
  ],
  [
    'stream-stalls',
    { sound: 'No answer came in 60 s.', flawed: 'still waiting' },
    async (flaw) => {
      const ping = new TextEncoder().encode('event: ping\ndata: {"type":"ping"}\n\n')
      const fetch = async () =>
        new Response(new ReadableStream({ start: (stream) => void setInterval(() => stream.enqueue(ping), 15_000) }))
      return String(await ending(shop(flaw, ['Unused.'], { fetch }).start().send())).replace('Error: ', '')
    },
  ],
  [
    'unbounded-retry-wait',
    { sound: 'Hello.', flawed: 'still waiting' },
    (flaw) => {
      const script = [fail('rate_limit', { retryAfterMs: 3 * 86_400_000 }), 'Hello.']
      return ending(
        shop(flaw, script, { providers: [anthropic, responses] })
          .start()
          .send(),
      )
    },
  ],
  [
    'foreign-call-id-on-fallback',
    { sound: true, flawed: false },
    async (flaw) => {
      const script = [call('find_order', { order: 42 }, { id: 'functions.find_order:0' }), fail('quota'), 'Paid.']
      return (
        (await ending(
          shop(flaw, script, { providers: [responses, anthropic] })
            .start()
            .send(),
        )) === 'Paid.'
      )
    },
  ],
  [
    'cancel-strands-queued-input',
    { sound: 'The exchange ended before this was read.', flawed: undefined },
    async (flaw) => {
      const { conversation } = shop(flaw, [email], { wrap: () => () => never }).start()
      const cancel = new AbortController()
      conversation.send('Help.', 'first', cancel.signal).catch(() => {})
      await vi.advanceTimersByTimeAsync(1000)
      const steered = conversation.steer('Use my new address.')
      cancel.abort()
      return ending(steered)
    },
  ],
  [
    'handled-input-resurfaces',
    { sound: false, flawed: true },
    async (flaw) => {
      const { start, provider } = shop(flaw, { steps: [refund, email, manual, 'Done.'], lanes: summaries })
      const approve = async () => !void conversation.steer('Write to me too.')
      const { conversation, send } = start({ approve })
      await ending(send())
      return lastRequest(provider).includes('Write to me too.')
    },
  ],
  [
    'fork-undoes-compaction',
    { sound: false, flawed: true },
    async (flaw) => {
      const { start, provider } = shop(flaw, { steps: [email, 'Sent.', 'You are welcome.', 'Yes.'], lanes: summaries })
      const { conversation, send } = start()
      await ending(send().then(() => send('Thanks.')))
      await ending(conversation.compact())
      await ending((await conversation.fork()).send('Still there?', 'third', signal))
      return lastRequest(provider).includes('send_email')
    },
  ],
  [
    'unreadable-verdict-scored-wrong',
    { sound: 'unscored', flawed: 0 },
    (flaw) => graded(flaw, ['Hello.', ['Fine!', repeat(2)]]),
  ],
  [
    'judge-failure-scored-pass',
    { sound: 'unscored', flawed: 1 },
    (flaw) => graded(flaw, ['Hello.', [fail('server'), repeat(3)]]),
  ],
  [
    'outage-counted-as-model-failure',
    { sound: 'unscored', flawed: 0 },
    (flaw) => graded(flaw, [[fail('rate_limit'), repeat(3)]]),
  ],
  [
    'retrieval-never-satisfied',
    { sound: 'The searches found too little evidence to answer.', flawed: 'There was no answer after 25 turns.' },
    (flaw) => {
      const steps = [[call('search_help', { question: 'returns' }), repeat('forever')]]
      const lanes = { judge: { when: { noTools: true }, steps: [['{"pass":false}', repeat('forever')]] } }
      return ending(shop(flaw, { steps, lanes }).start().send())
    },
  ],
]

test.each(harms)('%s does its harm', async (flaw, expected, play) => {
  expect({ sound: await play(), flawed: await play(flaw) }).toEqual(expected)
})

test('each flaw that the explorer misses has a script', () => {
  const missed = Object.keys(flaws).filter((flaw) => !(flaw in found))
  expect(harms.map(([flaw]) => flaw)).toEqual(expect.arrayContaining(missed))
})
