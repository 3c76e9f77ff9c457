import { call, fail, think } from 'tableread'
import { explore } from 'tableread/explore'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { runtimeAgent } from '../explore/runtime-subject.ts'
import { anyObject, stage, use } from '../runtime/helpers.ts'
import { sdk } from './sdk.ts'

const giving = (execute, more = {}) => ({ input: anyObject, execute, ...more })
const throwing = () => {
  throw new Error('SECRET_THROWN', { cause: new Error('SECRET_CAUSE') })
}

/** The markers in each channel. */
async function leaksOf(seen) {
  const channels = Object.entries<string>(await seen.channels())
  return Object.fromEntries(channels.map(([name, text]) => [name, [...new Set(text.match(/(?<=SECRET_)\w+/g))].sort()]))
}

async function played(script, tools, options = {}, more = {}) {
  const seen = sdk(options)
  const { runtime } = stage(script, { tools, telemetry: seen.telemetry, ...more })
  await (await runtime.start('SECRET_PROMPT', { id: 'r', context: 'SECRET_CONTEXT' })).settled()
  return seen
}

test.each([
  [{}, []],
  [{ prompts: true }, ['PROMPT']],
  [{ toolContent: true }, ['ARGUMENT', 'RESULT', 'THROWN']],
  [{ prompts: true, toolContent: true }, ['ARGUMENT', 'PROMPT', 'PROVIDER', 'REPLY', 'RESULT', 'THROWN']],
])('with %j, logs hold %j and no other channel holds any text', async (options, logs) => {
  const script = [
    ['SECRET_REPLY', use('read', 'a', { key: 'SECRET_ARGUMENT' }), use('break', 'b')],
    fail('invalid_request', { message: 'SECRET_PROVIDER' }),
  ]
  const tools = { read: giving(() => 'SECRET_RESULT'), break: giving(throwing) }
  const seen = await played(script, tools, options, { instructions: 'SECRET_INSTRUCTIONS' })
  expect(await leaksOf(seen)).toEqual({ traces: [], metrics: [], logs })
})

test('secret-in-error-span: the trace shows that the tool failed, without the text', async () => {
  const seen = await played([use('break', 'a'), 'Done.'], { break: giving(throwing) })
  const [{ status, attributes }] = seen.named('execute_tool')
  expect([status, attributes['error.type'], attributes['tableread.tool.success']]).toEqual([
    { code: 2 },
    'error',
    false,
  ])
  expect(await leaksOf(seen)).toEqual({ traces: [], metrics: [], logs: [] })
  expect(seen.logged('input')).toMatchObject([{ 'tableread.prompt': '[REDACTED]', 'tableread.prompt_bytes': 13 }])
})

test("with everything on, a denial's reason is a result, and reasoning and a stack are nowhere", async () => {
  const seen = sdk({ prompts: true, toolContent: true })
  const tools = { pay: giving(() => 'Paid.', { needsApproval: true }), break: giving(throwing) }
  const script = [[think('SECRET_THOUGHT'), use('pay', 'a'), use('break', 'b')], 'Done.']
  const run = await stage(script, { tools, telemetry: seen.telemetry }).runtime.start('Go.')
  await run.settled()
  await run.deny('a', 'SECRET_WHY')
  await run.settled()
  expect(await leaksOf(seen)).toEqual({ traces: [], metrics: [], logs: ['THROWN', 'WHY'] })
  expect((await seen.channels()).logs).not.toContain('content.long.test.ts')
})

test('redacted-value-reappears: a value that the model and the provider repeat is hidden there too', async () => {
  const script = [use('card', 'a'), ['SECRET_CARD', use('card', 'b', { card: 'SECRET_CARD' })]]
  const sources = new Set()
  const redact = (text, { kind }) => sources.add(kind) && text.replace(/SECRET_\w+/g, '***')
  const seen = await played(
    [...script, fail('invalid_request', { message: 'Bad: SECRET_CARD' })],
    { card: giving(() => ({ card: 'SECRET_CARD' })) },
    { prompts: true, toolContent: true, redact },
  )
  expect(await leaksOf(seen)).toEqual({ traces: [], metrics: [], logs: [] })
  expect(seen.logged('tool_result')[0]['tableread.tool.output_preview']).toBe('{"card":"***"}')
  expect(sources).toEqual(new Set(['prompt', 'arguments', 'result', 'reply', 'error']))
})

test("the environment's secrets are masked with no hook, before a text is cut", async () => {
  vi.stubEnv('CARD_TOKEN', `SECRET_${'0123456789'.repeat(20)}`)
  onTestFinished(() => void vi.unstubAllEnvs())
  const tools = { card: giving(() => ({ card: process.env.CARD_TOKEN })) }
  const seen = await played([use('card', 'a'), 'Done.'], tools, { toolContent: true, previewBytes: 64 })
  expect(seen.logged('tool_result')[0]['tableread.tool.output_preview']).toBe('{"card":"[masked]"}')
})

test.each([
  ['throws', (text) => JSON.parse(text).missing.field],
  ['returns nothing', () => {}],
  ['is async', async () => Promise.reject(new Error('late'))],
])('a hook that %s withholds the text', async (_, redact) => {
  const tools = { read: giving(() => 'SECRET_RESULT') }
  const seen = await played([use('read', 'a'), 'Done.'], tools, { toolContent: true, redact })
  expect(seen.logged('tool_result')[0]['tableread.tool.output_preview']).toBe('[REDACTED]')
})

describe('a result', () => {
  const resultOf = async (output: string, previewBytes: number, maxToolOutputBytes: number) => {
    const tools = { read: giving(() => output, { namespace: 'mcp:files' }) }
    const options = { toolContent: true, previewBytes }
    const seen = await played([use('read', 'a'), 'Done.'], tools, options, { maxToolOutputBytes })
    return { span: seen.named('execute_tool')[0], log: seen.logs.find((log) => log.eventName.endsWith('tool_result')) }
  }

  test('has the same identity in both channels, its text in one and its measures in the other', async () => {
    const { span, log } = await resultOf('één\ntwee\n', 100, 100)
    const shared = {
      'gen_ai.conversation.id': 'r',
      'gen_ai.tool.name': 'read',
      'gen_ai.tool.call.id': 'a',
      'tableread.tool.namespace': 'mcp:files',
      'tableread.tool.origin': 'mcp',
      'tableread.tool.outcome': 'ok',
      'tableread.tool.success': true,
      'tableread.tool.executed': true,
      'tableread.tool.result_seq': 1,
      'tableread.tool.duration_ms': 0,
      'tableread.tool.preview_truncated': false,
      'tableread.tool.output_truncated': false,
    }
    expect(log.attributes).toEqual({
      ...shared,
      'tableread.tool.arguments': '{}',
      'tableread.tool.output_preview': 'één\ntwee\n',
    })
    expect(span.attributes).toEqual({
      ...shared,
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.type': 'function',
      'tableread.tool.arguments_bytes': 2,
      'tableread.tool.output_bytes': 11,
      'tableread.tool.output_lines': 2,
    })
    expect(log.spanContext.spanId).toBe(span.spanContext().spanId)
  })

  test.each([
    [101, 5000, true, false],
    [5000, 500, false, true],
    [102, 500, true, true],
  ])('with budgets of %i and %i has a cut preview: %s, and a cut output: %s', async (budget, most, preview, output) => {
    const { span, log } = await resultOf('😀'.repeat(300), budget, most)
    const flags = { 'tableread.tool.preview_truncated': preview, 'tableread.tool.output_truncated': output }
    expect([span.attributes, log.attributes]).toMatchObject([flags, flags])
    const text = log.attributes['tableread.tool.output_preview']
    expect(text).toMatch(/^(😀)+\n\[\.\.\. \d+ bytes cut \.\.\.\]\n(😀)+$/u)
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(budget)
  })
})

test.each([
  [{}, []],
  [{ prompts: true }, ['PROMPT']],
  [{ toolContent: true }, ['ARGUMENT', 'RESULT', 'THROWN']],
])(
  'across an exploration with %j, spans balance, nothing is told twice, and only %j show',
  async (options, allowed) => {
    const [shown, moves] = [new Set(), new Set()]
    let lives = []
    const agent = (world) => {
      // Not every run is checked, so each begins its own list.
      world.durable('lives', () => (lives = []))
      const seen = sdk(options)
      lives.push(seen)
      const refund = giving(
        world.tool('refund', () => 'SECRET_RESULT'),
        { needsApproval: true },
      )
      const tools = { refund, email: giving(world.tool('email', throwing)) }
      return runtimeAgent(world, { model: world.model, tools, telemetry: seen.telemetry })
    }
    const check = async ({ disruptions, outcome }) => {
      const all = lives
      moves.add(disruptions[0])
      // A process that has died ends nothing.
      expect(all.at(-1).unbalanced()).toEqual([])
      const told = all.flatMap(({ logs }) => logs.filter(({ eventName }) => /tool_|ended/.test(eventName)))
      const keys = told.map(({ eventName, attributes }) =>
        [
          eventName,
          attributes['gen_ai.conversation.id'],
          attributes['gen_ai.tool.call.id'],
          attributes['tableread.wait'],
        ].join(),
      )
      const aboutCalls = keys.filter((key) => key.includes('tool_'))
      expect(aboutCalls).toEqual([...new Set(aboutCalls)])
      const endings = told.flatMap(({ attributes }) => attributes['tableread.run.status'] ?? [])
      // A cancel may come too late to change how the exchange ends.
      if (disruptions[0] === 'cancel') expect(endings).not.toEqual([])
      // An ending that could not be stored is not told.
      else if (!['crash', 'store-fault'].includes(disruptions[0])) expect(endings).toContain(outcome)
      const stretches = all.flatMap((seen) => seen.named('invoke_agent'))
      const ofRun = stretches.filter(({ attributes }) => attributes['gen_ai.conversation.id'] === 'chat')
      // The write that fails may be the one with the trace's id.
      if (!['cancel', 'store-fault'].includes(disruptions[0]))
        expect(new Set(ofRun.map((span) => span.spanContext().traceId)).size).toBe(1)
      for (const seen of all) {
        const { logs, ...others } = await leaksOf(seen)
        expect(others).toEqual({ traces: [], metrics: [] })
        for (const marker of logs) shown.add(marker)
      }
    }
    const script = [[call('refund', { card: 'SECRET_ARGUMENT' }), call('email')], 'SECRET_REPLY']
    const report = await explore({ script, agent, input: 'SECRET_PROMPT', needsApproval: ['refund'], check })
    expect(report.status).toBe('complete')
    expect([...moves]).toEqual(expect.arrayContaining(['crash', 'cancel', 'fork', 'compact']))
    expect([...shown].sort()).toEqual(allowed)
  },
)
