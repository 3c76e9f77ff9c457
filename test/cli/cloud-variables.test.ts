import { readFileSync, symlinkSync } from 'node:fs'
import { devNull } from 'node:os'
import { join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { listening } from '../bench/record/helpers.ts'
import { tableread, workspace } from './cli.ts'

async function variablesUnder(env, options = [], files = {}) {
  const program = `require('fs').writeFileSync('seen.json', JSON.stringify(process.env))`
  const cwd = workspace({ 'script.json': '[]', ...files })
  const { exitCode } = await tableread(
    ['run', 'script.json', ...options, '--', process.execPath, '-e', program],
    cwd,
    env,
  )
  expect(exitCode).toBe(0)
  return JSON.parse(readFileSync(join(cwd, 'seen.json'), 'utf8'))
}

const account = {
  AWS_PROFILE: 'production',
  AWS_SESSION_TOKEN: 'a-session-token',
  AWS_BEARER_TOKEN_BEDROCK: 'a-bedrock-api-key',
  AWS_CONFIG_FILE: '/nowhere/config',
  AWS_REGION: 'eu-west-1',
}

test("run points Bedrock's clients at the mock, with a dummy account in the user's region", async () => {
  const env = await variablesUnder(account)
  expect(env).toMatchObject({
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: env.TABLEREAD_URL,
    AWS_BEDROCK_RUNTIME_ENDPOINT: env.TABLEREAD_URL,
    ANTHROPIC_BEDROCK_BASE_URL: env.TABLEREAD_URL,
    AWS_ACCESS_KEY_ID: 'tableread-dummy',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_DEFAULT_REGION: 'eu-west-1',
  })
  expect(Object.keys(env).filter((name) => /PROFILE|TOKEN|AZURE/.test(name))).toEqual([])
})

test('--env AWS_PROFILE gives the account back, and Bedrock is still the mock', async () => {
  const env = await variablesUnder(account, ['--env', 'AWS_PROFILE'])
  expect(env).toMatchObject({ AWS_PROFILE: 'production', AWS_ENDPOINT_URL_BEDROCK_RUNTIME: env.TABLEREAD_URL })
  expect([env.AWS_CONFIG_FILE, env.AWS_ACCESS_KEY_ID]).toEqual(['/nowhere/config', undefined])
})

test("a loader of .env finds Azure's endpoint and AWS's token already set", async () => {
  const env = await variablesUnder({}, [], {
    '.env': 'AZURE_OPENAI_ENDPOINT=http://127.0.0.1:9\nAWS_SESSION_TOKEN=real-one\n',
  })
  expect(env).toMatchObject({ AZURE_OPENAI_ENDPOINT: env.TABLEREAD_URL, AWS_SESSION_TOKEN: 'tableread-dummy' })
})

test("in one program, OpenAI's client and Azure's reach the mock, even with an endpoint in the code", async () => {
  const other = await listening([])
  const agent = `import OpenAI, { AzureOpenAI } from 'openai'
    const azure = (endpoint) => new AzureOpenAI({ endpoint, apiKey: 'test', apiVersion: '2024-10-21' })
    for (const client of [new OpenAI(), azure(process.env.AZURE_OPENAI_ENDPOINT), azure('${other.url}')]) {
      const { choices } = await client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] })
      console.log(choices[0].message.content)
    }`
  const cwd = workspace({ 'script.json': '["One.", "Two.", "Three."]', 'agent.mjs': agent })
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'), 'junction')
  for (const env of [{}, { AZURE_OPENAI_ENDPOINT: other.url }]) {
    const { stdout, exitCode } = await tableread(['run', 'script.json', '--', process.execPath, 'agent.mjs'], cwd, env)
    expect([exitCode, stdout]).toEqual([0, expect.stringContaining('One.\nTwo.\nThree.')])
  }
  expect(other.provider.requests).toEqual([])
})
