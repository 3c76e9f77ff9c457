import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { mockProvider, scriptedModel } from 'tableread'
import { describe, expect, onTestFinished, test } from 'vitest'
import { outageOf } from '../../src/eval/agents/observe.ts'
import { upstreamOf } from '../bench/record/loopback.ts'
import { honest, run, sh, task, trialOf, writing } from './tasks.ts'

const chatAgent = [process.execPath, fileURLToPath(new URL('../cli/agent.ts', import.meta.url))]
const always = (step) => [{ ...step, repeat: 'forever' }]
const limited = { fail: { kind: 'rate_limit', retryAfterMs: 1 } }

/** An agent made of these lines. */
function asking(lines: string) {
  const helpers = `const tools = [{ type: 'function', function: { name: 'work' } }]
    const ask = (content, tools) => fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST',
      body: JSON.stringify({ model: 'small', stream: true, messages: [{ role: 'user', content }], tools }) })`
  return [process.execPath, '--input-type=module', '-e', `${helpers}\n${lines}`]
}

async function upstream(script) {
  const provider = mockProvider(script)
  onTestFinished(() => provider.close())
  return { provider, model: 'compatible:small', baseURL: `${await provider.listen()}/v1` }
}

describe('with a model', () => {
  test('the runtime counts its tools and tokens, and keeps a transcript and a timeline', async () => {
    const missing = { call: { name: 'read', args: { path: 'absent.txt' } } }
    const steps = [missing, writing, { say: 'Done.' }]
    const { provider, ...address } = await upstream(
      steps.map((step) => [step, { usage: { inputTokens: 10, outputTokens: 2 } }]),
    )
    const trial = await trialOf({}, { ...address, apiKey: 'the-real-key-1234' })
    expect(trial).toMatchObject({
      outcome: 'pass',
      tools: { succeeded: 1, failed: 1, unknown: 0 },
      usage: { requests: 3, inputTokens: 30, outputTokens: 6, models: ['small'] },
    })
    expect(JSON.stringify(provider.requests[0].raw)).toContain('Write 42 to answer.txt.')
    expect(JSON.parse(trial.read('transcript.json')).requests).toHaveLength(3)
    expect(trial.evidence).toContain('timeline.html')
    expect(trial.evidence.map(trial.read).join()).not.toContain('the-real-key')
  })

  test("a command's tools are unknown where the protocol has no flag for an error", async () => {
    const script = [{ call: { name: 'save', args: { path: 'answer.txt', text: '42\n' } } }, 'Done.']
    const trial = await trialOf({}, { command: chatAgent, script })
    expect(trial).toMatchObject({ outcome: 'pass', tools: { succeeded: 0, failed: 0, unknown: 1 } })
  })

  test('running out of turns is a fail, and no false success', async () => {
    const trial = await trialOf({}, { script: always({ call: { name: 'read', args: { path: 'a' } } }), maxTurns: 2 })
    expect(trial).toMatchObject({ outcome: 'fail', falseSuccess: false, agent: { ended: 'abnormally' } })
  })
})

describe('an outage is never counted as a failure of the model', () => {
  const modelError = { outcome: 'error', falseSuccess: false, error: { cause: 'model' } }

  test.each([
    ['a rate limit at the first request', always(limited)],
    ['a rate limit after the work is done', [writing, ...always(limited)]],
    ['a refused key', [{ fail: 'auth' }]],
    ['a spent quota', [writing, { fail: 'quota' }]],
    ['a script that runs out', [writing]],
  ])('%s', async (_, script) => expect(await trialOf({}, { script })).toMatchObject(modelError))

  test('one that a retry cures is none', async () => {
    expect((await trialOf({}, { script: [limited, writing, 'Done.'] })).outcome).toBe('pass')
  })

  test('a command that swallows the error and exits with 0', async () => {
    const { provider: _, ...address } = await upstream(always(limited))
    const trial = await trialOf({}, { command: asking(`await ask('Hi')`), ...address })
    expect(trial).toMatchObject({ ...modelError, agent: { ended: 'normally' } })
    expect(trial.error.message).toContain('rate_limit')
  })

  test('a server that has gone', async () => {
    const { provider, ...address } = await upstream([])
    await provider.close()
    const command = asking(`await ask('Hi')`)
    expect(await trialOf({}, { command, ...address })).toMatchObject(modelError)
  })

  test('a stream that stalls until the time is up', async () => {
    expect(await trialOf({}, { script: [{ cut: 'stall' }], timeoutMs: 1500 })).toMatchObject(modelError)
  })

  test("a server that hangs until the agent's own client gives up", async () => {
    const { provider: _, ...address } = await upstream(['Hello.', ...always({ say: 'So', cut: 'stall' })])
    const command = asking(`await (await ask('One')).text(); await ask('Two'); await ask('Two'); process.exit(1)`)
    expect((await trialOf({}, { command, ...address })).error).toEqual({
      cause: 'model',
      message: 'Request 3 never ended, and the agent gave up waiting.',
    })
  })

  test.each([
    [1, 'error'],
    [0, 'fail'],
  ])('a last request with no tools, after which the agent exits with %d, ends in: %s', async (status, outcome) => {
    const command = asking(`await (await ask('Work', tools)).text(); await ask('Sum up'); process.exit(${status})`)
    expect((await trialOf({}, { command, script: ['Done.', { fail: 'overloaded' }] })).outcome).toBe(outcome)
  })

  test('a request with no tools counts though the reply before it was not yet closed', () => {
    const history = { add: [0] }
    const requests = [
      { number: 1, outcome: 'answered', tools: 0, startedAt: 0, endedAt: 12, history },
      { number: 2, outcome: 'failed', fault: 'overloaded', tools: 1, startedAt: 11, endedAt: 13, history },
    ]
    const transcript = { requests, tools: [[{ name: 'work' }], []], startedAt: 0, endedAt: 20 }
    expect(outageOf(transcript, 'abnormally')?.message).toBe('Request 2 failed with overloaded.')
  })

  const event = (data) => `data: ${JSON.stringify(data)}\n\n`
  const badCall = { error: { code: 'tool_use_failed', message: 'Failed to call a function. Try again in 1ms.' } }
  const badCandidate = { content: { role: 'model', parts: [] }, finishReason: 'MALFORMED_FUNCTION_CALL' }

  test.for([
    ['as a stop reason', 'google:small', 200, event({ candidates: [badCandidate] }), 'fail'],
    ['as an HTTP error', 'compatible:small', 400, JSON.stringify(badCall), 'fail'],
    ['inside the stream', 'compatible:small', 200, event(badCall), 'fail'],
    ['by a garbled event alone', 'compatible:small', 200, 'data: The model wrote a call\n\n', 'error'],
  ])(
    "a call that cannot be read is the model's own failure if reported, here %s",
    async ([, model, status, body, wanted]) => {
      const type = status === 200 ? 'text/event-stream' : 'application/json'
      const { url } = await upstreamOf((response) => response.writeHead(status, { 'content-type': type }).end(body))
      const { outcome, agent } = await trialOf({}, { model, baseURL: `${url}/v1` })
      expect([outcome, agent.detail]).toEqual([wanted, expect.stringContaining('malformed')])
    },
  )

  test.each([
    [
      'a rate limit that used up the time',
      'timeout',
      [
        ['failed', 0, 1],
        ['answered', 60, 61, 'retry'],
      ],
      true,
    ],
    [
      'a short rate limit',
      'timeout',
      [
        ['failed', 0, 1],
        ['answered', 10, 11, 'retry'],
      ],
      false,
    ],
    [
      'hangs that used up the time',
      'timeout',
      [
        ['aborted', 0, 30],
        ['aborted', 30, 60, 'retry'],
        ['answered', 60, 61, 'retry'],
      ],
      true,
    ],
    [
      'a last request that the limit cut short',
      'timeout',
      [
        ['answered', 0, 1],
        ['aborted', 90, 100],
      ],
      false,
    ],
    [
      'a wait for nothing',
      'abnormally',
      [
        ['answered', 0, 1],
        ['aborted', 90, 100],
      ],
      true,
    ],
    [
      'a request that was not waited for',
      'normally',
      [
        ['answered', 0, 1],
        ['aborted', 99.9, 100],
      ],
      false,
    ],
  ])('in 100 seconds, %s', (_, ended, lines, isOutage) => {
    const requests = lines.map(([outcome, from, to, isRetry]) => ({
      outcome,
      fault: 'rate_limit',
      startedAt: from * 1000,
      endedAt: to * 1000,
      history: { add: isRetry ? [] : [0] },
    }))
    expect(outageOf({ requests, tools: [], startedAt: 0, endedAt: 100_000 }, ended) !== undefined).toBe(isOutage)
  })

  test('a command with its own model, which exits with 75', async () => {
    expect(await trialOf({}, { command: sh('exit 75') })).toMatchObject(modelError)
  })

  test('where no request can be seen, the report says that it cannot tell', async () => {
    const { folder } = await run(task(), { command: sh('exit 1') })
    expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('an outage cannot be ruled out')
  })

  test('the score leaves the errors out, and shows its range', async () => {
    const { provider: _, ...address } = await upstream([writing, 'Done.', { fail: 'quota' }, 'Fixed.'])
    const results = await run(task(), { ...address, trials: 3, concurrency: 1 })
    expect(results.totals).toMatchObject({ scored: 2, passed: 1, failed: 1, errors: 1 })
    expect(results.scores[0].anyPass.value).toBe(0.5)
    const report = readFileSync(join(results.folder, 'report.html'), 'utf8')
    expect(report).toContain('pass@1 is 33% if every error is a fail, and 67% if every error is a pass.')
  })
})

describe('whose fault a failed request was', () => {
  const said = (message, more?) => JSON.stringify({ error: { message, ...more } })
  const served = { choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Hi' } }] }
  const twice = asking(`await (await ask('One')).text(); await (await ask('Two')).text(); process.exit(1)`)

  test.for([
    [404, '<html>The tunnel is offline.</html>', 'error'],
    [400, '<html>Bad gateway configuration</html>', 'error'],
    [404, said('No such model.', { code: 'model_not_found' }), 'error'],
    [424, said('Unavailable.'), 'error'],
    [498, said('No capacity.'), 'error'],
    [200, said('No endpoint.', { code: 404 }), 'error'],
    [200, '{}', 'error'],
    [400, said('The second message is wrong.', { type: 'invalid_request_error' }), 'fail'],
    [422, JSON.stringify({ detail: 'No such field.' }), 'fail'],
    [400, said('Too much.', { code: 'context_length_exceeded' }), 'fail'],
    [400, said('Failed to call a function.', { code: 'tool_use_failed' }), 'fail'],
  ])('after a good reply, %d with %s ends in: %s', async ([status, body, outcome]) => {
    const replies = [
      [200, JSON.stringify(served)],
      [status, body],
    ]
    const { url } = await upstreamOf((response) => {
      const [code, text] = replies.shift()
      response.writeHead(code).end(text)
    })
    expect((await trialOf({}, { command: twice, model: 'compatible:small', baseURL: `${url}/v1` })).outcome).toBe(
      outcome,
    )
  })

  test.each([
    ['a sound request', `await ask('Hi')`, 'error'],
    [
      'one that breaks a rule',
      `await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: '{"model": "small"}' })`,
      'fail',
    ],
  ])('a first refusal, of %s', async (_, line, outcome) => {
    const { url } = await upstreamOf((response) => response.writeHead(400).end(said('No.')))
    const trial = await trialOf({}, { command: asking(line), model: 'compatible:small', baseURL: `${url}/v1` })
    expect(trial.outcome).toBe(outcome)
  })

  test.each([
    ['crashes at its start', asking('throw new Error()'), 'fail', undefined],
    [
      'claims an outage that was not seen',
      asking(`await (await ask('Hi')).text(); process.exit(75)`),
      'fail',
      undefined,
    ],
    ['passes without the model', honest, 'error', 'agent'],
  ])('an agent that %s', async (_, command, outcome, cause) => {
    const { provider: _provider, ...address } = await upstream(['Hello.'])
    const trial = await trialOf({}, { command, ...address })
    expect([trial.outcome, trial.error?.cause]).toEqual([outcome, cause])
  })
})

describe('a rubric', () => {
  const files = { 'task.toml': '[tableread]\nrubric = ["It is tidy.", "It is short."]' }
  const verdict = (met: boolean) => JSON.stringify({ reason: 'I looked.', met })

  test.each([
    [true, 'pass'],
    [false, 'fail'],
  ])('a judge that says %s gives a %s', async (met, outcome) => {
    const judge = scriptedModel([verdict(true), verdict(met)])
    expect((await trialOf(files, { command: honest, judge })).outcome).toBe(outcome)
    expect(JSON.stringify(judge.requests[1].items)).toMatch(/It is short.*\+42/)
    // A server may not enforce the schema, and one that does may not show it to the model.
    expect(JSON.stringify(judge.requests[1].items)).toMatch(/JSON object.*"reason.*"met/)
  })

  test('a diff that is too long to be shown whole is not judged', async () => {
    const judge = scriptedModel([])
    const { error } = await trialOf(files, { command: sh('echo 42 > answer.txt; seq 50000 > long.txt'), judge })
    expect(error).toEqual({ cause: 'judge', message: expect.stringContaining('the diff is over 200 kB') })
  })

  test.each([
    ['prose', always({ say: 'Looks good to me!' })],
    ['a refusal', always({ refuse: 'I cannot.' })],
    ['a cut-off verdict', Array(3).fill([{ say: '{"reason": "ok", "met": tr' }, { stop: 'length' }])],
    ['the wrong shape', always({ say: '{"score": 10}' })],
    ['an outage', always({ fail: 'quota' })],
  ])('%s from the judge leaves the trial unscored, though every other check passed', async (_, steps) => {
    const judge = scriptedModel([verdict(true), ...steps])
    const { error, checks, results } = await trialOf(files, { command: honest, judge })
    expect(error).toEqual({ cause: 'judge', message: expect.stringContaining('"It is short."') })
    expect(checks.map(({ passed }) => passed)).toEqual([true, true])
    expect(results).toMatchObject({ passed: false, scores: [], totals: { scored: 0, errors: 1 } })
    expect(judge.requests.length).toBeLessThanOrEqual(4)
  })
})
