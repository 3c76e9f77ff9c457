import { describe, expect, test } from 'vitest'
import { allExchanges, captured, isFirstParty, isSelfContained, linesOf, replay } from './recorded.ts'

const all = allExchanges()
const accepted = all.filter((exchange) => exchange.status === 200 && isSelfContained(exchange))

const listOf = (request) => ['messages', 'input', 'contents'].find((key) => Array.isArray(request[key]))

const removals = {
  calls: {
    rule: 'orphan-result',
    entry: ({ type }) => type === 'function_call' || type === 'custom_tool_call',
    part: (part) => part.type === 'tool_use' || part.functionCall || part.function_call || part.toolUse,
  },
  results: {
    rule: 'unanswered-call',
    entry: ({ type, role }) => role === 'tool' || type === 'function_call_output' || type === 'custom_tool_call_output',
    part: (part) => part.type === 'tool_result' || part.functionResponse || part.function_response || part.toolResult,
  },
}

/** As a careless trim would: a message that loses all its content goes too. */
function without(what, request) {
  const key = listOf(request)
  const { entry: isEntry, part: isPart } = removals[what]
  const kept = (request[key] ?? []).flatMap((entry) => {
    if (isEntry(entry)) return []
    const { tool_calls: calls, ...rest } = entry
    if (what === 'calls' && calls) return rest.content ? rest : []
    const field = entry.parts ? 'parts' : 'content'
    if (!Array.isArray(entry[field]) || !entry[field].some(isPart)) return entry
    const parts = entry[field].filter((part) => !isPart(part))
    return parts.length > 0 ? { ...entry, [field]: parts } : []
  })
  return key ? { ...request, [key]: kept } : request
}

const changes = (what, request) => JSON.stringify(without(what, request)) !== JSON.stringify(request)

const groupOf = (exchange) =>
  /^openai/.test(exchange.protocol) && !isFirstParty(exchange)
    ? `${exchange.protocol} at other hosts`
    : exchange.protocol

const groups = [...Map.groupBy(accepted, groupOf), ['agent CLIs', captured]]

test('every protocol has recordings', () => expect(groups).toHaveLength(10))

describe.each(groups)('%s', (group, exchanges) => {
  test(`all ${exchanges.length} requests are accepted`, async () => {
    const refused = []
    for (const exchange of exchanges) {
      const { status, seen } = await replay(exchange)
      if (status !== 200) refused.push([exchange.id, seen?.problem])
    }
    expect(refused).toEqual([])
  })

  const withTools = exchanges.filter(({ request }) => changes('calls', request) && changes('results', request))

  // Ollama does not check that calls and results pair up.
  test.each(group === 'ollama' ? [] : ['calls', 'results'])(
    `all ${withTools.length} tool histories are refused without their %s`,
    async (what) => {
      expect(withTools.length).toBeGreaterThan(0)
      const missed = []
      for (const exchange of withTools) {
        const { status, seen } = await replay({ ...exchange, request: without(what, exchange.request) })
        if (status !== 400 || seen.problem.rule !== removals[what].rule) missed.push([exchange.id, seen.problem])
      }
      expect(missed).toEqual([])
    },
  )

  test('every result is read under the id of a call', async () => {
    for (const exchange of withTools) {
      const { items } = (await replay(exchange)).seen
      const answered = items.flatMap((item) => (item.type === 'result' ? item.callId : []))
      const called = items.flatMap((item) => (item.type === 'call' ? item.id : []))
      expect(called.length, exchange.id).toBeGreaterThan(0)
      expect(answered, exchange.id).toEqual(expect.arrayContaining(called))
    }
  })
})

test.each(linesOf('cases/fidelity/bad-requests'))('$name is refused', async (bad) => {
  const { status, seen } = await replay(bad)
  expect([status, seen.outcome]).toEqual([400, 'rejected'])
})

describe('recorded refusals', () => {
  const isOverflow = /context_length|context_overflow/

  /** Why the request alone does not decide a refusal. Each is matched against the host, the id and the error. */
  const beyondRules = {
    'the key': /API_KEY_INVALID|API key/,
    'the models on offer':
      /model_not_found|odel not found|model identifier|on-demand|API model names|Invalid model|valid model ID/,
    "the model's window, which a script sets": isOverflow,
    'what the model then said': /tool_use_failed/,
    'what a URL held': /Cannot fetch content/,
    'a server that the mock has no dialect for':
      /^(llamacpp.local .*multimodal_matrix|api.doubleword.ai .*invalid_temperature)/,
  }

  const reasonFor = ({ host, id, body }) =>
    Object.keys(beyondRules).find((reason) => beyondRules[reason].test(`${host} ${id} ${body}`))
  const refusals = all.filter(({ status }) => status === 400)
  const decided = refusals.filter((exchange) => !reasonFor(exchange))

  test(`${decided.length} of ${refusals.length} are decided by the request, and each other reason is in use`, () => {
    expect(decided.length).toBeGreaterThan(40)
    expect(new Set(refusals.map(reasonFor))).toEqual(new Set([undefined, ...Object.keys(beyondRules)]))
  })

  test.each(decided)('$id', async (exchange) => {
    const { status, text, seen } = await replay(exchange)
    expect([status, seen.outcome]).toEqual([400, 'rejected'])
    // The words of the other providers are compared in their own files.
    if (!isFirstParty(exchange)) return
    const { details: _, ...error } = JSON.parse(exchange.body).error
    expect(JSON.parse(text).error).toEqual(error)
  })

  const overflows = refusals.filter((exchange) => isFirstParty(exchange) && isOverflow.test(exchange.id))
  const errorIn = (text) => JSON.parse(JSON.stringify(JSON.parse(text).error).replace(/(?<!"code":\d*)\d+/g, 'N'))

  test.each(overflows)('$id', async (exchange) => {
    const { status, text } = await replay(exchange, { steps: [], contextWindow: 1 })
    expect([status, errorIn(text)]).toEqual([400, errorIn(exchange.body)])
  })
})
