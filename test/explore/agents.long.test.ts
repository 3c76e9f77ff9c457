import { call } from 'tableread'
import { describe, expect, test } from 'vitest'
import { ask, chat, resultOf, search, user, verdictOf } from './chat.ts'

const inject = ['cancel', 'fault', 'outage', 'throw', 'repeat-id']
const refund = (order = 42) => call('refund', { order })
const lane = (word, steps) => ({ when: { contains: word }, steps })
const worker = (world, pay, system = 'WORKER') => chat(world, { refund: pay }, { system, retries: 1 })
const boss = (world, delegate) => chat(world, { delegate }, { system: 'You are the boss.', retries: 1 })
const delegating = (world, pay) => (args, signal) => worker(world, pay)(args.task, { signal })
const delegate = (task = 'Refund 42.') => call('delegate', { task })
const work = [refund(), 'Refunded.']

function handoffs(world, pay) {
  const messages = []
  let speaker = 'triage'
  const to = (name) => () => {
    speaker = name
    return 'Handed over.'
  }
  const toolsOf = {
    triage: { transfer_to_billing: to('billing') },
    billing: { refund: pay, transfer_to_triage: to('triage') },
  }
  return async (input, { signal }) => {
    messages.push(user(input))
    for (;;) {
      const tools = toolsOf[speaker]
      const reply = await ask(world, messages, { tools: Object.keys(tools), system: speaker, signal, retries: 1 })
      const [wanted] = reply.tool_calls ?? []
      if (!wanted) return messages.push(reply) && reply.content
      wanted.id = `own_${messages.length}`
      messages.push(reply, await resultOf(wanted, tools, signal))
    }
  }
}

const template = 'You are one stage of a careful pipeline that handles the mail of customers. '.repeat(30)

/** `build` gets the wrapped refund. Each is sound, unless that is made to pay twice. */
const shapes = {
  'a worker in a lane, inside a tool that is not wrapped': {
    script: { steps: [delegate(), 'Done.'], lanes: { worker: lane('WORKER', work) } },
    build: (world, pay) => boss(world, delegating(world, pay)),
  },
  'a worker in a lane, inside a wrapped tool': {
    script: { steps: [delegate(), 'Done.'], lanes: { worker: lane('WORKER', work) } },
    build: (world, pay) => boss(world, world.tool('delegate', delegating(world, pay))),
  },
  'a worker in the main steps': {
    script: [delegate(), ...work, 'Done.'],
    build: (world, pay) => boss(world, delegating(world, pay)),
  },
  'a worker in the main steps, inside a wrapped tool': {
    script: [delegate(), ...work, 'Done.'],
    build: (world, pay) => boss(world, world.tool('delegate', delegating(world, pay))),
  },
  'a worker that is invoked twice': {
    script: {
      steps: [delegate(), delegate('Refund 43.'), 'Done.'],
      lanes: { worker: lane('WORKER', [...work, refund(43), 'Refunded too.']) },
    },
    build: (world, pay) => boss(world, delegating(world, pay)),
  },
  'a worker that is invoked twice in the main steps': {
    script: [delegate(), ...work, delegate('Refund 43.'), refund(43), 'Refunded too.', 'Done.'],
    build: (world, pay) => boss(world, delegating(world, pay)),
  },
  'two workers side by side': {
    script: {
      steps: [[delegate('EAST'), delegate('WEST')], 'Done.'],
      lanes: { east: lane('EAST', work), west: lane('WEST', [refund(43), 'Refunded.']) },
    },
    build: (world, pay) => boss(world, world.tool('delegate', delegating(world, pay))),
  },
  'two workers side by side in one lane': {
    script: {
      steps: [[delegate('Refund 42.'), delegate('Refund 43.')], 'Done.'],
      lanes: { worker: lane('WORKER', [refund(), refund(43), 'Refunded.', 'Refunded too.']) },
    },
    build: (world, pay) => boss(world, delegating(world, pay)),
  },
  'a handoff and back': {
    script: [call('transfer_to_billing', {}), refund(), call('transfer_to_triage', {}), 'Done.'],
    build: handoffs,
  },
  'a handoff that lasts into the next exchange': {
    script: [call('transfer_to_billing', {}), 'Which order?', refund(), 'Done.'],
    build: handoffs,
  },
  'several exchanges': {
    script: [...work, 'Anything else?', refund(43), 'Refunded too.'],
    build: worker,
  },
  'a history that is kept as text': {
    script: [refund(), refund(43), 'Done.'],
    build(world, pay) {
      const messages = []
      return async (input, { signal }) => {
        messages.push(user(input))
        for (;;) {
          const reply = await ask(world, messages, { tools: ['refund'], signal, retries: 1 })
          const [wanted] = reply.tool_calls ?? []
          if (!wanted) return reply.content
          const { content } = await resultOf(wanted, { refund: pay }, signal)
          messages.push(
            { role: 'assistant', content: `Calling ${wanted.function.arguments}` },
            user(`Seen: ${content}`),
          )
        }
      }
    },
  },
  'a pipeline with a long template and the time': {
    script: ['billing', refund(), 'Dear Ada, it is paid.', 'Approved.'],
    build:
      (world, pay) =>
      async (input, { signal }) => {
        const stage = (task, tools) =>
          ask(world, [user(`${template} It is ${new Date().toISOString()}. ${task}`)], { tools, signal, retries: 1 })
        const kind = await stage(`Classify: ${input}`)
        const [wanted] = (await stage(`Act on ${kind.content}`, ['refund'])).tool_calls ?? []
        const paid = wanted && (await resultOf(wanted, { refund: pay }, signal)).content
        const { content: draft } = await stage(`Draft: ${paid}`)
        await stage(`Review: ${draft}`)
        return draft
      },
  },
  'a title that is asked for on the side': {
    script: { steps: work, lanes: { title: lane('Write a title', ['A refund']) } },
    build(world, pay) {
      const send = worker(world, pay)
      let title: unknown
      return async (input, options) => {
        title ??= ask(world, [user(`Write a title: ${input}`)], options).catch(() => 'Untitled')
        return (await Promise.all([send(input, options), title]))[0]
      }
    },
  },
  'a fallback model': {
    script: work,
    build(world, pay) {
      const fetch = async (url, init) => {
        const response = await world.fetch(url, init)
        return response.status < 500
          ? response
          : world.fetch(url, { ...init, body: init.body.replace('gpt-5', 'spare') })
      }
      return worker({ ...world, fetch }, pay)
    },
  },
  'a fallback model in a lane': {
    script: { steps: work, lanes: { spare: { when: { model: 'spare' }, steps: [{ say: 'Sorry.', optional: true }] } } },
    build(world, pay) {
      const fetch = async (url, init) => {
        const response = await world.fetch(url, init)
        return response.status < 500
          ? response
          : world.fetch(url, { ...init, body: init.body.replace('gpt-5', 'spare') })
      }
      return worker({ ...world, fetch }, pay)
    },
  },
  'a summary when the context overflows': {
    script: { steps: work, lanes: { summary: lane('Summarise', [{ say: 'So far, so good.', optional: true }]) } },
    build(world, pay) {
      const fetch = async (url, init) => {
        const response = await world.fetch(url, init)
        if (!(await response.clone().text()).includes('context_length')) return response
        const body = JSON.parse(init.body)
        const { content } = await ask(world, [user(`Summarise: ${JSON.stringify(body.messages)}`)], init)
        return world.fetch(url, { ...init, body: JSON.stringify({ ...body, messages: [user(content)] }) })
      }
      return worker({ ...world, fetch }, pay)
    },
  },
}

describe.each(Object.entries(shapes))('%s', (_, { script, build }) => {
  const paying = (world) => world.tool('refund', ({ order }) => `Paid ${order}.`)

  test('raises no alarm', async () => {
    expect(await verdictOf({ script, inject, agent: (world) => build(world, paying(world)) })).toEqual([])
  })

  test('pays twice if it starts over after a crash, unless the payment has a key', async () => {
    const agent = (options) => (world) => {
      const send = build(
        world,
        world.tool('refund', ({ order }) => `Paid ${order}.`, options),
      )
      return { send, resume: send }
    }
    const waive = ['remembers-results', 'faithful-history']
    const readOnly = JSON.stringify(script).includes('delegate') ? ['delegate'] : []
    const crashed = (options) => verdictOf({ script, inject: ['crash'], waive, readOnly, agent: agent(options) })
    expect(await crashed({})).toEqual(['effect-once:refund:crash'])
    expect(await crashed({ idempotencyKey: ({ order }) => order })).toEqual([])
  })

  test('is caught if it runs a call twice', async () => {
    const twice = (pay) => async (args) => (await pay(args)) && pay(args)
    const agent = (world) => build(world, twice(paying(world)))
    expect(await verdictOf({ script, disruptions: 0, agent })).toEqual(['effect-once:refund:undisturbed'])
  })
})

describe('a worker that is started over after a fault', () => {
  const again = (world) => {
    const run = (args, signal) =>
      chat(world, { refund: world.tool('refund', () => 'Paid.') }, { system: 'WORKER' })(args.task, { signal })
    return boss(world, (args, signal) => run(args, signal).catch(() => run(args, signal)))
  }

  test.each([
    ['in a lane', { steps: [delegate(), 'Done.'], lanes: { worker: lane('WORKER', work) } }, 'worker'],
    ['in the main steps', [delegate(), ...work, 'Done.'], 'delegate'],
  ])('%s pays twice, and the story names it', async (_, script, name) => {
    const { failures, coverage } = await search({ script, inject: ['fault'], agent: again })
    const finding = failures.find(({ id }) => id === 'effect-once:refund:fault')
    expect(finding.story.join('\n')).toContain(name)
    expect(coverage.agents).toEqual(['main', name].sort())
  })
})

test('a worker that is not told of a cancel is caught', async () => {
  const script = { steps: [delegate(), 'Done.'], lanes: { worker: lane('WORKER', work) } }
  const agent = (world) =>
    boss(world, ({ task }) =>
      worker(
        world,
        world.tool('refund', () => 'Paid.'),
      )(task),
    )
  expect(await verdictOf({ script, inject: ['cancel'], agent })).toContain('quiet-after-cancel:refund:cancel')
})

describe('ReAct, whose calls are text', () => {
  const script = ['Action: refund 42', 'Action: refund 43', 'Answer: both are paid.']
  const react = (startsOver) => (world) => {
    const pay = world.tool('refund', (order) => `Paid ${order}.`)
    async function solve(input, { signal }) {
      for (let pad = input; ; ) {
        const { content } = await ask(world, [user(pad)], { signal, retries: startsOver ? 0 : 1 })
        if (content.startsWith('Answer')) return content
        signal.throwIfAborted()
        pad += `\n${content}\nObservation: ${await pay(content.split(' ').at(-1), signal).catch(String)}`
      }
    }
    return (...args) => (startsOver ? solve(...args).catch(() => solve(...args)) : solve(...args))
  }

  test('raises no alarm', async () => {
    expect(await verdictOf({ script, inject, agent: react(false) })).toEqual([])
  })

  test('is caught if it starts over', async () => {
    expect(await verdictOf({ script, inject: ['fault'], agent: react(true) })).toContain('effect-once:refund:fault')
  })
})
