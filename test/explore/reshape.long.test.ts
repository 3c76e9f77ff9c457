import { readFileSync } from 'node:fs'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { describe, expect, test } from 'vitest'
import { compile } from '../../src/bench/script/compile.ts'
import { spaced } from '../../src/bench/script/plan.ts'
import { reshapingsOf } from '../../src/explore/moves/reshape.ts'
import { escaped } from '../../src/explore/moves/shaped-plans.ts'
import { shapes } from '../../src/explore/moves/shapes.ts'
import { runtimeSearch, wires } from './runtime-searches.ts'

const only = { inject: ['reshape'], disruptions: 1 } as const

describe('our runtime keeps every law under every shape', () => {
  const steps = [[call('refund', { to: 'Zoë' }), call('email', { to: 'ada' })], call('lookup', {}), 'Done.']
  test.each([['model', undefined], ...Object.entries(wires)])('on %s', async (_, modelOf) => {
    const report = await explore({ ...runtimeSearch(steps, modelOf), ...only })
    expect(report.status).toBe('complete')
    expect(report.coverage.moves).toEqual(['reshape'])
  })
})

/** A Chat client written by hand, which `flaw` breaks in one place. */
async function read(response, flaw) {
  const decoder = new TextDecoder()
  const reply = { content: '', calls: [], finishes: [] }
  let rest = ''
  for await (const bytes of response.body) {
    const lines = (rest + decoder.decode(bytes, { stream: flaw !== 'decodes each read alone' })).split('\n')
    rest = lines.pop()
    for (const line of lines.map((one) => one.trim())) {
      if (line === '' || (line.startsWith(':') && flaw !== 'parses comments') || line.endsWith('[DONE]')) continue
      const { choices } = JSON.parse(line.slice(flaw === 'counts on the space' ? 6 : 5))
      const { delta = {}, finish_reason } = flaw === 'counts on a choice' ? choices[0] : (choices[0] ?? {})
      if (finish_reason) reply.finishes.push(finish_reason)
      if (finish_reason && flaw === 'skips the last delta') continue
      if (flaw === 'appends null' ? 'content' in delta && !delta.role : delta.content) reply.content += delta.content
      for (const { index, id, function: piece } of delta.tool_calls ?? []) {
        const at = flaw === 'appends to the last call' && !id ? reply.calls.length - 1 : index
        reply.calls[at] ??= { id, type: 'function', function: { name: '', arguments: '' } }
        const { function: made } = reply.calls[at]
        if (flaw === 'joins names') made.name += piece.name ?? ''
        else made.name = flaw === 'takes an empty name' ? (piece.name ?? made.name) : piece.name || made.name
        made.arguments += piece.arguments
      }
    }
  }
  return reply
}

function handWritten(flaw, seen) {
  return (world) => {
    const tools = { refund: world.tool('refund', () => 'refunded'), email: world.tool('email', () => 'mailed') }
    const messages = []
    const body = {
      model: 'm',
      stream: true,
      messages,
      tools: Object.keys(tools).map((name) => ({ type: 'function', function: { name } })),
    }
    const turn = async () => {
      const response = await world.fetch(`${world.baseURL}/chat/completions`, {
        method: 'POST',
        body: JSON.stringify(body),
      })
      if (!response.ok) throw new Error('Refused.')
      const { content, calls, finishes } = await read(response, flaw)
      if (content.includes('\ufffd')) throw new Error('Garbled.')
      if (flaw === 'cuts ids') for (const one of calls) one.id = one.id.slice(0, 40)
      messages.push({ role: 'assistant', content, tool_calls: calls.length > 0 ? calls : undefined })
      for (const _ of flaw === 'acts on each finish' ? finishes : [0])
        for (const {
          id,
          function: { name, arguments: args },
        } of calls) {
          const values = JSON.parse(flaw === 'parses ""' ? args : args || '{}')
          messages.push({ role: 'tool', tool_call_id: id, content: await tools[name](values) })
        }
      if (flaw === 'trusts the reason' ? finishes[0] === 'tool_calls' : calls.length > 0) return turn()
      return content
    }
    return async (content) => {
      messages.push({ role: 'user', content })
      if (messages.length > 1) return turn()
      seen.isBroken = true
      seen.isBroken = (await turn()) !== 'Done.'
    }
  }
}

describe('a flaw in a client shows under the shape that a real server would show it with', () => {
  const script = [[call('refund', { amount: 1 }), call('refund', { amount: 2 }), call('email', {})], 'Done.']
  const search = (flaw, options) => {
    const seen = { isBroken: false }
    const check = () => expect(seen.isBroken).toBe(false)
    return explore({ script, agent: handWritten(flaw, seen), check, ...only, ...options }).catch(
      (error) => error.report,
    )
  }

  test('with no flaw, nothing is found', async () => {
    expect(await search()).toMatchObject({ status: 'complete', failures: [] })
  })

  test.each([
    ['decodes each read alone', 'request 1: split bytes'],
    ['parses comments', 'request 1: keep-alives'],
    ['counts on the space', 'request 1: other framing'],
    ['counts on a choice', 'request 1: empty choices'],
    ['skips the last delta', 'request 1: whole calls'],
    ['appends null', 'request 2: null fields'],
    ['appends to the last call', 'request 1: interleaved calls'],
    ['joins names', 'request 1: repeated ids'],
    ['takes an empty name', 'request 1: empty fields'],
    ['cuts ids', 'request 1: long ids'],
    ['acts on each finish', 'request 1: second finish'],
    ['parses ""', 'request 1: no arguments'],
    ['trusts the reason', 'request 1: stop with calls'],
  ])('%s: %s', async (flaw, label) => {
    const { failures } = await search(flaw)
    expect(failures.flatMap(({ replay }) => replay)).toContain(label)
    for (const { story } of failures) expect(story.join('\n')).toContain('(known to be sent by ')
  })
})

describe('a shape is not offered where no server would send it', () => {
  const labels = (step, request) => {
    const { plan } = compile([step]).main.steps[0]
    return reshapingsOf({ protocol: 'chat', stream: true, ...request }, plan, true).map(([label]) => label)
  }
  const asking = (protocol, body) => ({ protocol, raw: { path: '/', body } })
  const refund = call('refund', { amount: 1 })

  test.each([
    ['text beside calls', { settings: { toolChoice: 'required' } }, {}],
    ['text beside calls', { outputSchema: {} }, {}],
    ['reasoning first', asking('anthropic', {}), asking('anthropic', { thinking: { type: 'adaptive' } })],
    ['reasoning first', { protocol: 'responses', model: 'gpt-4.1' }, { protocol: 'responses', model: 'o3' }],
    [
      'reasoning first',
      asking('gemini', {}),
      asking('gemini', { generationConfig: { thinkingConfig: { includeThoughts: true } } }),
    ],
    ['trailing delta', asking('chat', { tools: [{ type: 'custom', custom: { name: 'refund' } }] }), {}],
  ])('%s to %j', (label, unfit, fit) => {
    expect(labels(refund, unfit)).not.toContain(label)
    expect(labels(refund, fit)).toContain(label)
  })

  test('interleaved calls to a strict tool', () => {
    const tools = (strict) => asking('chat', { tools: [{ type: 'function', function: { name: 'refund', strict } }] })
    expect(labels([refund, refund], tools(true))).not.toContain('interleaved calls')
    expect(labels([refund, refund], tools(false))).toContain('interleaved calls')
  })

  test("nor on a fault, nor over the script's own ids", () => {
    expect(labels([refund, { cut: 'drop' }])).toEqual([])
    expect(labels({ call: { name: 'refund', id: 'mine' } })).not.toContain('long ids')
  })
})

test('respelling keeps long numbers, the insides of strings and paths', () => {
  expect(spaced('{"a":12345678901234567890,"b":["x\\",y:z",1]}')).toBe(
    '{"a": 12345678901234567890, "b": ["x\\",y:z", 1]}',
  )
  expect(escaped('{"a":"é🙂","b":"/home/zoë"}')).toBe('{"a":"\\u00e9\\ud83d\\ude42","b":"/home/zoë"}')
})

test('docs/shapes.md has a row for each shape, with its evidence', () => {
  const rows = readFileSync(new URL('../../docs/shapes.md', import.meta.url), 'utf8').match(/^\| `.*/gm)
  expect(rows.map((row) => row.split('`')[1]).sort()).toEqual([...new Set(shapes.map(({ label }) => label))].sort())
  for (const row of rows) expect(row).toMatch(/\]\(https:|†/)
})
