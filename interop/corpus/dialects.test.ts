import { describe, expect, test } from 'vitest'
import { readResponse } from '../../src/bench/record/read/response.ts'
import { exchangesIn, replay } from './recorded.ts'

const hosts = {
  ollama: 'ollama.local',
  deepseek: 'api.deepseek.com',
  mistral: 'api.mistral.ai',
  openrouter: 'openrouter.ai',
  groq: 'api.groq.com',
  cerebras: 'api.cerebras.ai',
}

const files = [
  'openai-chat',
  'openai-responses',
  ...['ollama', 'deepseek', 'mistral', 'openrouter', 'refusals'].map((name) => `more/${name}`),
]
const all = [...new Map(files.flatMap(exchangesIn).map((exchange) => [exchange.id, exchange])).values()]

describe.each(Object.entries(hosts))('%s', (_, host) => {
  const accepted = all.filter((each) => each.host === host && each.status === 200 && !each.request.previous_response_id)

  test(`all ${accepted.length} requests are accepted, also at an address that names no provider`, async () => {
    expect(accepted.length).toBeGreaterThan(5)
    const refused = []
    for (const exchange of accepted)
      for (const at of [host, 'mock.invalid']) {
        const { status, seen } = await replay({ ...exchange, host: at })
        if (status !== 200) refused.push([exchange.id, at, seen?.problem])
      }
    expect(refused).toEqual([])
  })

  test('the recorder reads the reasoning of each reply that has some', () => {
    const reasoning = /"(reasoning|reasoning_content|thinking)": ?("[^"]|\[)/
    const replies = accepted.filter(({ path, body }) => path.includes('/chat') && reasoning.test(body))
    expect(replies.length).toBeGreaterThan(0)
    for (const { id, protocol, headers, body } of replies) {
      const { blocks } = readResponse(protocol === 'ollama' ? protocol : 'chat', {
        status: 200,
        headers,
        body,
        end: 'close',
      })
      expect(blocks.find(({ type }) => type === 'reasoning')?.text, id).toBeTruthy()
    }
  })
})

test("each of Ollama's recorded replies is read whole, with every call", () => {
  for (const { id, headers, body } of all.filter(({ protocol }) => protocol === 'ollama')) {
    const { blocks, ending, leftOut, usage } = readResponse('ollama', { status: 200, headers, body, end: 'close' })
    expect([ending.type, leftOut, usage.inputTokens > 0], id).toEqual(['stop', [], true])
    expect(blocks.filter(({ type }) => type === 'call').length, id).toBe(body.split('"function":').length - 1)
  }
})

describe('recorded refusals', () => {
  const refusals = all.filter(({ host, status }) => Object.values(hosts).includes(host) && status === 400)
  const comparable = (text) => {
    const { user_id: _, ...error } = JSON.parse(
      text.replace(/ at line \d+ column \d+/, '').replace(/\d{4,}(?= tokens| in)/g, 'N'),
    )
    return error
  }
  /** These turn on the provider's list of models, on what the model then said, or on a prompt that was cut out. */
  const beyondRules =
    /supported API model names|Invalid model|not a valid model ID|tool_use_failed|maximum context length/
  const decided = refusals.filter(({ body }) => !beyondRules.test(body))

  test('there are some', () => expect(decided.length).toBeGreaterThan(10))

  test.each(decided)('$id', async (exchange) => {
    const { status, text } = await replay(exchange)
    expect([status, comparable(text)]).toEqual([400, comparable(exchange.body)])
  })
})
