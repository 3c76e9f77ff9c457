import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { call, mockProvider } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { tableread, workspace } from '../../test/cli/cli.ts'
import { awsAgent } from './bedrock-agents.ts'
import { clients } from './bedrock-clients.ts'

const script = [[call('email', { to: 'ada' }), call('refund', { order: 42 })], 'Done.']
const reportOn = (agent, options = {}) =>
  explore({ script, agent, ...options }).catch((error) => error.report ?? Promise.reject(error))

test("a careful agent on AWS's SDK passes a complete search", async () => {
  const { status, failures, runs } = await reportOn((world) => awsAgent(world))
  expect([status, failures]).toEqual(['complete', []])
  expect(runs).toBeGreaterThan(50)
})

test('one that takes any end of the stream for the end of the reply is caught', async () => {
  const { failures } = await reportOn((world) => awsAgent(world, { trustsAnyEnd: true }), { inject: ['fault'] })
  expect(failures.map(({ law, replay }) => `${law} ${replay}`)).toContainEqual(
    expect.stringMatching(/^honest-success .*close/),
  )
})

test('a request over HTTP/2 for a model on another server is stopped', async () => {
  await using other = mockProvider([])
  const endpoint = await other.listen()
  const { status, doubt } = await reportOn((world) => awsAgent(world, { endpoint }))
  expect([status, JSON.stringify(doubt)]).toEqual(['inconclusive', expect.stringContaining('stopped before it left')])
  expect(other.requests).toEqual([])
})

test.each(clients.filter(({ sdk, streams }) => sdk !== 'aws' && streams))(
  'no shape of a reply raises an alarm on $sdk',
  async ({ connect }) => {
    const agent = (world) => {
      const [ask, read] = [
        connect(world.baseURL, { apiKey: 'test' }),
        world.tool('read', ({ path }) => `Text of ${path}.`),
      ]
      return async () => {
        const { calls } = await ask()
        return (await ask(await Promise.all(calls.map(async (each) => [each, await read(each.args)])))).text
      }
    }
    const options = { script: [call('read', { path: 'a' }), 'Done.'], inject: ['reshape'], input: 'Go.' }
    const { status, failures, runs } = await reportOn(agent, options)
    expect([status, failures, runs > 4]).toEqual(['complete', [], true])
  },
)

test("a program on AWS's SDK, with no settings of its own, is explored and then recorded", async () => {
  const sdk = createRequire(import.meta.url).resolve('@aws-sdk/client-bedrock-runtime')
  const program = `const { BedrockRuntimeClient, ConverseCommand } = require(${JSON.stringify(sdk)})
    if (!process.env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME || !process.env.AWS_ACCESS_KEY_ID) process.exit(9)
    const messages = [{ role: 'user', content: [{ text: 'Hi.' }] }]
    new BedrockRuntimeClient().send(new ConverseCommand({ modelId: 'amazon.nova-lite-v1:0', messages }))
      .then(({ output }) => console.log(output.message.content[0].text))`
  const cwd = workspace({ 'script.json': '["Hello."]', 'agent.cjs': program })
  const command = ['--', process.execPath, 'agent.cjs']
  const explored = await tableread(
    ['explore', 'script.json', '--inject', 'fault', '--faults', 'network,rate_limit', ...command],
    cwd,
  )
  expect([explored.exitCode, explored.stdout]).toEqual([0, expect.stringContaining('a complete search')])

  await using upstream = mockProvider(['From upstream.'])
  const record = ['record', '--upstream', await upstream.listen(), '--out', 'out.yaml']
  const env = { AWS_BEARER_TOKEN_BEDROCK: 'a-bedrock-api-key-for-tests' }
  expect((await tableread([...record, ...command], cwd, env)).stderr).toContain('name that with --key-env')
  await tableread([...record, '--key-env', 'AWS_BEARER_TOKEN_BEDROCK', ...command], cwd, env)
  expect(readFileSync(join(cwd, 'out.yaml'), 'utf8')).toContain('From upstream.')
})
