import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { assertThat, call, generate, mockProvider, scriptedModel, VerifyError } from 'tableread'
import { test } from 'tableread/vitest'
import { afterEach, beforeEach, describe, expect, onTestFinished, vi } from 'vitest'
import { called, hello, messageFrom, result, user } from './helpers.ts'

const home = process.cwd()
let folder: string
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'expect-'))
  process.chdir(folder)
})
afterEach(() => {
  process.chdir(home)
  rmSync(folder, { recursive: true })
})

const script = {
  steps: [call('read', {}, { id: 'a' }), 'Done.'],
  expect: { results: { a: 'RIGHT' }, files: { 'out.txt': { contains: 'ok' }, 'junk.txt': false } },
}

async function overModel(make, answer) {
  const model = make(script)
  await generate(model, hello)
  await generate(model, { items: [user('Hello'), called('a'), result('a', answer)] })
  return model
}

async function overWire(make, answer) {
  const provider = make(script)
  const messages = [{ role: 'user', content: 'Hello' }]
  const ask = () =>
    provider.fetch('http://mock/v1/chat/completions', {
      method: 'POST',
      body: JSON.stringify({ model: 'm', messages }),
    })
  messages.push((await (await ask()).json()).choices[0].message, { role: 'tool', tool_call_id: 'a', content: answer })
  await (await ask()).json()
  return provider
}

describe.each([
  ['scriptedModel', (answer) => overModel(scriptedModel, answer)],
  ['mockProvider', (answer) => overWire(mockProvider, answer)],
])('%s', (_, play) => {
  test('verify and disposal name each expectation that does not hold', async () => {
    const bench = await play('WRONG')
    writeFileSync('junk.txt', '')
    expect(messageFrom(bench.verify).split('\n\n')).toEqual([
      'Result [a] differs at line 1.\n  expected  "RIGHT"\n  found     "WRONG"',
      'File out.txt does not exist.',
      'File junk.txt exists, and the script expects it to be absent.',
    ])
    await expect(bench[Symbol.asyncDispose]()).rejects.toThrow(VerifyError)
  })

  test('each verify reads the files anew', async () => {
    const bench = await play('RIGHT')
    writeFileSync('out.txt', 'ok')
    bench.verify()
    writeFileSync('out.txt', 'no')
    expect(bench.verify).toThrow('File out.txt does not contain "ok"')
  })

  test('disposal looks in the folder in which the agent ran', async () => {
    const bench = await play('RIGHT')
    writeFileSync('out.txt', 'ok')
    writeFileSync('junk.txt', '')
    process.chdir(home)
    await expect(bench[Symbol.asyncDispose]()).rejects.toThrow(/^File junk.txt exists[^\n]*$/)
  })
})

test('the fixture does not ask again for files that were verified and then cleaned up', async ({ scriptedModel }) => {
  const model = await overModel(scriptedModel, 'RIGHT')
  writeFileSync('out.txt', 'ok')
  expect(model.verify).not.toThrow()
})

test.fails('the fixture checks the results', async ({ mockProvider }) => {
  await overWire((script) => mockProvider({ ...script, expect: { results: { a: 'RIGHT' } } }), 'WRONG')
})

test.fails('the fixture checks the files', async ({ scriptedModel }) => {
  await overModel(scriptedModel, 'RIGHT')
})

test('a failure shows no secret of a result or a file, not even from the middle of one', async () => {
  const secret = `${'q7Zx'.repeat(20)}-1`
  vi.stubEnv('SHOP_TOKEN', secret)
  onTestFinished(() => void vi.unstubAllEnvs())
  const expected = { results: { a: 'q7Z' }, files: { 'out.txt': 'x' } }
  const model = await overModel((script) => scriptedModel({ ...script, expect: expected }), `q7Z ${secret}`)
  writeFileSync('out.txt', `x${'.'.repeat(290)}${secret}`)
  for (const message of [messageFrom(model.verify), messageFrom(() => assertThat(model).answered('a', 'other'))]) {
    expect(message).toContain('[masked]')
    expect(message).not.toContain('q7Zx')
  }
})
