import { describe, expect, test } from 'vitest'
import { verdictOn } from './designs.ts'
import { heeding, loop, oneCall, overModel, user } from './loop.ts'

class Log {
  rows = []
  async append(row) {
    this.rows.push(row)
  }
  /** True for the first who claims a key. */
  async claim(key) {
    return !this.rows.some(({ claimed }) => claimed === key) && this.rows.push({ claimed: key }) > 0
  }
}

/** Its history is a log, which it reads anew for each request. `flaw` breaks it in one place. */
const logging = (flaw?) => (world) => {
  const ask = overModel(world)
  const log = world.durable('log', () => new Log())
  const refund = world.tool('refund', () => 'Paid.')
  const items = () => log.rows.filter(({ type }) => type)
  const append = (item) =>
    log.append(item).catch((error) => flaw === 'swallows a failed write' || Promise.reject(error))

  async function resultOf({ id, name, args }, signal) {
    if (!(await log.claim(id))) {
      const outcome = await world.outcomeOf({ name, args })
      if (outcome.tookEffect) return outcome.result
    }
    return signal.aborted ? 'Cancelled.' : refund(JSON.parse(args))
  }

  async function close(signal) {
    const open = items().at(-1)
    if (open?.type === 'call') await append({ type: 'result', callId: open.id, content: await resultOf(open, signal) })
  }

  async function send(input, { signal, messageId }) {
    await close(signal)
    if (!items().some((item) => item.messageId === messageId)) await append({ ...user(input), messageId })
    for (let turn = 0; turn < 5 && items().at(-1)?.type !== 'text'; turn++) {
      const [item] = await ask(
        items().map(({ messageId: _, ...rest }) => rest),
        signal,
      )
      if (flaw !== 'does not wait for a write' || item.type !== 'call') await append(item)
      else
        await Promise.all([
          append(item),
          resultOf(item, signal).then((content) => append({ type: 'result', callId: item.id, content })),
        ])
      await close(signal)
    }
  }
  return { send, resume: send }
}

describe('store-fault', () => {
  const options = { script: oneCall, inject: ['store-fault'] }

  test.each([
    ['swallows a failed write', /write log.append.*: fail/],
    ['does not wait for a write', /lands first, then crash/],
  ])('catches an agent that %s', async (flaw, label) => {
    const agent = logging(flaw)
    const replay =
      flaw === 'does not wait for a write' ? ['write log.append (2): all else lands first, then crash'] : undefined
    expect((await verdictOn(agent, { ...options, replay })).failures).toContainEqual(expect.stringMatching(label))
  })

  test.each([
    ['a log', logging()],
    ['a snapshot', loop({ approve: ['refund'] })],
  ])('%s that is written with care survives it, and a crash too', async (_, agent) => {
    const { failures } = await verdictOn(agent, { ...options, inject: ['store-fault', 'crash'], disruptions: 2 })
    expect(failures).toEqual([])
  })
})

describe('a store that is written behind the agent', () => {
  /** Its tool has a key, since a crash may take the record of a call that ran. */
  const writingBehind = (flushes) => (world) => {
    const ask = overModel(world)
    const log = world.durable('log', () => new Log())
    const refund = world.tool('refund', () => 'Paid.', { idempotencyKey: ({ amount }) => String(amount) })
    const rows = [...log.rows]
    let stored = rows.length
    let writing = Promise.resolve()
    const drain = async () => {
      for (; stored < rows.length; stored++) await log.append(rows[stored])
    }
    const flush = () => (writing = writing.catch(() => {}).then(drain))
    const add = (...items) => rows.push({ items }) && flush().catch(() => {})
    const history = () => rows.flatMap(({ items }) => items)

    async function send(input, { signal }) {
      if (!history().some(({ content }) => content === input)) add(user(input))
      for (let turn = 0; history().at(-1).type !== 'text'; turn++) {
        if (turn === 5) throw new Error('Too many turns.')
        const [item] = await ask(history(), signal)
        if (item.type !== 'call') add(item)
        else add(item, { type: 'result', callId: item.id, content: await refund(JSON.parse(item.args)) })
      }
      if (flushes) await flush()
    }
    return { send, resume: send }
  }
  const options = { script: oneCall, inject: ['store-fault', 'crash'], disruptions: 2 }

  test('raises no alarm if it is flushed before a success', async () => {
    expect((await verdictOn(writingBehind(true), options)).failures).toEqual([])
  })

  test('is caught if it is not', async () => {
    expect((await verdictOn(writingBehind(false), options)).failures).toContainEqual(
      expect.stringMatching(/^(remembers-results|faithful-history): .*crash/),
    )
  })
})

test.each([
  [false, [expect.stringContaining('torn, then crash')]],
  [true, []],
])('a line that a crash has torn must not swallow the next (it is repaired: %s)', async (repairs, failures) => {
  const agent = (world) => {
    const file = world.durable('file', () => ({
      text: '',
      async append(line) {
        this.text += line
      },
    }))
    const send = async (input, { signal }) => {
      if (repairs && file.text && !file.text.endsWith('\n')) await file.append('\n')
      await file.append(`${JSON.stringify(user(input))}\n`)
      const items = file.text.match(/^\{[^{\n]*\}$/gm)?.map((line) => JSON.parse(line)) ?? []
      if (items.length === 0) throw new Error('The message was lost.')
      await overModel(world)(items, signal)
    }
    return { send, resume: send }
  }
  const verdict = await verdictOn(agent, { script: ['Done.'], replay: ['write file.append: torn, then crash'] })
  expect(verdict.failures).toEqual(failures)
})

describe('duplicate', () => {
  /** It takes a lease on each message, and one answer to each question. */
  const guarded = (flaw?) => (world) => {
    const ask = overModel(world)
    const log = world.durable('log', () => new Log())
    const refund = world.tool('refund', () => 'Paid.')
    const handling =
      (isGuarded) =>
      async (input, { signal, messageId }) => {
        if (!(await log.claim(messageId)) && isGuarded) throw new Error('That message is taken.')
        for (const items = [user(input)]; ; ) {
          const [item] = await ask(items, signal)
          if (item.type === 'text') return item.text
          const pay = () => refund(JSON.parse(item.args))
          await heeding(
            signal,
            world.ask(item, () => flaw === 'an approval' && pay()),
          )
          items.push(item, { type: 'result', callId: item.id, content: await pay() })
        }
      }
    return { send: handling(flaw !== 'a message'), resume: handling(flaw !== 'an owner'), handlesDuplicates: true }
  }
  const options = { script: oneCall, inject: ['duplicate'] }

  test.each([
    ['a message', 'the message again'],
    ['an approval', 'the answer'],
    ['an owner', 'a second owner'],
  ])('catches an agent that does not expect %s twice', async (flaw, label) => {
    expect((await verdictOn(guarded(flaw), options)).failures).toEqual([
      expect.stringMatching(`^effect-once: .*${label}`),
    ])
  })

  test('a guarded agent survives it', async () => expect((await verdictOn(guarded(), options)).failures).toEqual([]))

  test.each([true, false])(
    'by default it is tried only if handlesDuplicates is true: %s',
    async (handlesDuplicates) => {
      const kinds = new Set()
      const agent = (world) => ({ send: guarded()(world).send, handlesDuplicates })
      const check = ({ disruptions }) => kinds.add(disruptions[0])
      await verdictOn(agent, { script: ['Done.'], check })
      expect(kinds.has('duplicate')).toBe(handlesDuplicates)
    },
  )
})
