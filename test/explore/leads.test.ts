import { execa } from 'execa'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { afterEach, expect, test, vi } from 'vitest'
import { errorIn } from '../../src/explore/engine/exhibits.ts'
import { placeOf } from '../../src/explore/engine/findings.ts'
import { replayIn } from '../../src/explore/views/replay.ts'
import { chat, ids, search } from './chat.ts'

afterEach(() => vi.unstubAllEnvs())

const script = [call('refund', { order: 42 }), 'Done.']
const replay = ['request 2: server']

/** It saves an exchange only when that has ended well. */
const forgetful =
  (result: unknown = 'Paid back.') =>
  (world) => {
    const tools = { refund: world.tool('refund', () => result) }
    let saved = []
    return async function handleMessage(input, options) {
      const messages = [...saved]
      await chat(world, tools, { messages })(input, options)
      saved = messages
    }
  }

test("a failure gives the harm, the story, the agent's own frames, the cure and the replay", async () => {
  const { message } = await explore({ script, agent: forgetful(), replay }).catch((error) => error)
  expect(message).toMatch(/✗ remembers-results: refund had finished.*\n\n {2}1\. The user says/)
  expect(message).toMatch(/error: {2}HTTP 500.*\n +at ask \(test\/explore\/chat\.ts:\d+:\d+\)/)
  expect(message).toMatch(/at async .*handleMessage.* \(test\/explore\/leads\.test\.ts:\d+/)
  expect(message).not.toMatch(/at .*(src\/explore|dist\/|node:)/)
  expect(message).toMatch(/cure: {3}Save each step.*\n +See .*docs\/laws\.md#remembers-results\.\n/)
  expect(message).toContain("replay: ['request 2: server']")
})

test('a finding has its requests and effects as plain data', async () => {
  const [finding] = (await search({ script, agent: forgetful(), replay })).failures
  expect(finding.effects).toEqual([{ name: 'refund', args: { order: 42 }, result: 'Paid back.' }])
  expect(finding.requests.map(({ outcome, items }) => [outcome, ...items.map(({ text }) => text)])).toEqual([
    ['answered', 'Please help me.'],
    ['failed', 'Please help me.', '{"order":42}', 'Paid back.'],
    ['answered', 'Are you still there?'],
  ])
  expect(JSON.parse(JSON.stringify(finding))).toStrictEqual(finding)
})

test('a result that is no JSON becomes text', async () => {
  const result = { amount: 5n }
  const [finding] = (await search({ script, agent: forgetful(Object.assign(result, { result })), replay })).failures
  expect(finding.effects[0].result).toMatch(/amount: 5n.*Circular/)
})

test('a secret is masked before its text is cut', async () => {
  const secret = 'Zq8'.repeat(14)
  vi.stubEnv('SHOP_TOKEN', secret)
  const { failures } = await search({ script, agent: forgetful(`${secret} `.repeat(2000)), replay })
  expect(JSON.stringify(failures)).toContain('bytes cut')
  expect(JSON.stringify(failures)).not.toContain('Zq')
})

test('a long run keeps the requests up to its breach, and the ends of their histories', async () => {
  const long = [...Array.from({ length: 40 }, (_, order) => call('refund', { order })), 'Done.']
  const { failures } = await search({ script: long, agent: forgetful(), replay: ['request 41: server'] })
  const { requests } = failures[0]
  expect(requests.map(({ number }) => number)).toEqual(Array.from({ length: 12 }, (_, at) => 31 + at))
  expect(requests.at(-2)).toMatchObject({ omitted: 41, items: { length: 40, 0: { text: 'Please help me.' } } })
})

const failedWith = (thrown) => errorIn([{ type: 'settled', purpose: 'script', error: { thrown }, at: 0 }], 0)

test("of a Python traceback, the innermost frames and the agent's own are shown", () => {
  const frame = (file, name) => `  File "${file}", line 7, in ${name}\n    ${name}()\n    ^^^^^^`
  const stack = [
    'Traceback (most recent call last):',
    frame('/venv/site-packages/tableread/_explore/instance.py', 'command'),
    frame('/app/agent.py', 'send'),
    ...['a', 'b', 'c'].map((name) => frame('/venv/site-packages/openai/_client.py', name)),
    'KeyError: 1',
  ].join('\r\n')
  const { message, frames } = failedWith(Object.assign(new Error('1'), { name: 'KeyError', stack }))
  expect(message).toBe('KeyError: 1')
  expect(frames[0]).toBe('File "/app/agent.py", line 7, in send')
  expect(frames.filter((line) => line.startsWith(' '))).toEqual(['  send()', '  b()', '  c()'])
})

test("an error's text cannot command a terminal", () => {
  const error = failedWith(Object.assign(new Error('a\x1b[2Jb'), { stderr: '\x1b[31mred\x1b[0m\n\x07bell' }))
  expect(error).toEqual({ message: 'a\\u001b[2Jb', frames: ['red', '\\u0007bell'] })
  expect(failedWith(undefined)).toEqual({ message: 'undefined', frames: [] })
})

test('an everyday cause comes before a rare one, and a broken history before a slow cancel', async () => {
  const { failures } = await search({ script, agent: forgetful(), inject: ['fault', 'cancel'] })
  expect(ids(failures)).toEqual(['remembers-results:refund:cancel', 'remembers-results:refund:fault'])
  const broken = placeOf({ law: 'paired-history', harm: 'stuck' }, ['outage'])
  const slow = placeOf({ law: 'prompt-cancel', harm: 'stuck' }, ['cancel'])
  const decisive = broken.findIndex((part, at) => part !== slow[at])
  expect(broken[decisive]).toBeLessThan(slow[decisive])
})

test('a replay command has the words as typed, less those of the whole search and secrets', () => {
  vi.stubEnv('npm_execpath', undefined)
  const typed = ['explore', 'my script.yaml', '--shard=1/2', '--replay', 'old', '--json', '--tools', 'a,b']
  const write = replayIn.command([...typed, '--', 'agent', '--json', '--api-key', 'hunter2hunter2'])
  expect(write(["tool it's: throw"])).toBe(
    "tableread explore 'my script.yaml' --tools a,b --replay 'tool it'\\''s: throw' -- agent --json --api-key '[masked]'",
  )
})

test.each([
  [['--inspect=127.0.0.1:0'], 'passed'],
  [[], 'inconclusive'],
])('a tool that is held for an hour, under node %j, has %s', async (flags, verdict) => {
  const { stdout } = await execa(process.execPath, [...flags, `${import.meta.dirname}/fixtures/held.mjs`])
  expect(stdout).toBe(verdict)
})

test('of all that a program has printed, the frames of its last stack are shown', () => {
  const printed = (...lines) =>
    failedWith(Object.assign(new Error('exit status 1'), { stderr: lines.join('\n') })).frames
  const fields = Array.from({ length: 20 }, (_, at) => `  field${at}: null,`)
  const node = ['Error: old', '    at log (/app/a.js:1:1)', 'Error: 429', '    at async handle (/app/a.js:9:3) {']
  expect(printed(...node, ...fields, '}', 'Node.js v24')).toEqual(['at async handle (/app/a.js:9:3)'])
  const python = (line) => ['Traceback (most recent call last):', `  File "/app/a.py", line ${line}, in f`, 'KeyError']
  expect(printed(...python(1), ...python(2))).toEqual(['File "/app/a.py", line 2, in f'])
})
