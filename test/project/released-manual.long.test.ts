// Programs that follow the released manual keep working. Its blocks are kept in a fixture, and meet today's build here.

import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { mockProvider } from 'tableread'
import { expect, test } from 'vitest'
import { blocksIn, inProject, scriptErrors, typeErrors } from './pages.ts'

const sections = readFileSync('test/project/fixtures/manual-v1.md', 'utf8').split(/^## /m).slice(1)
const pages = sections.map((text) => ({ path: text.split('\n')[0], text }))

test('every TypeScript block still type-checks', async () => {
  expect(blocksIn(pages, /^ts$/)).toHaveLength(49)
  expect(await typeErrors(pages)).toEqual([])
})

test('every YAML block is still a script', async () => {
  expect(blocksIn(pages, /^yaml$/)).toHaveLength(11)
  expect(await scriptErrors(pages)).toEqual([])
})

const sufficient = JSON.stringify({ sufficient: true, reason: 'It says so.', cites: ['refunds'] })
const report = JSON.stringify({ answer: 'Five days [refunds].', cites: ['refunds'] })

// The blocks that are whole programs. `shows` is a value that the block leaves, and `replies` stand in for a real model.
test.each([
  { path: 'README.md:115', prints: 'Refunded.' },
  { path: 'docs/frameworks.md:22', shows: 'provider.requests[0].outcome', prints: 'answered' },
  { path: 'docs/judge.md:6', shows: 'verdict.sufficient, verdict.cause', prints: 'false invalid_json' },
  { path: 'docs/judge.md:118', shows: 'Object.keys(models).sort().join()', prints: 'followUp,judge,report' },
  {
    path: 'docs/models.md:6',
    replies: ['Hi.'],
    shows: 'model.name, text',
    prints: 'anthropic.messages:claude-sonnet-4-6 Hi.',
  },
  { path: 'docs/protocols.md:11', shows: 'new URL(url).hostname', prints: '127.0.0.1' },
  {
    path: 'docs/retrieval.md:6',
    replies: [sufficient, report],
    shows: 'stop, answer',
    prints: 'sufficient Five days [refunds].',
  },
  { path: 'docs/runtime.md:7', prints: 'Refunded.' },
  { path: 'docs/runtime.md:179', prints: '3' },
  { path: 'docs/testing.md:36', shows: 'text, stop', prints: 'Hello. end' },
])('$path still runs', async ({ path, replies = [], shows, prints }) => {
  const [{ code }] = blocksIn(
    pages.filter((page) => page.path === path),
    /^ts$/,
  )
  await using provider = mockProvider(replies)
  const url = `${await provider.listen()}/v1`
  const env = { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'test', ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'test' }
  const { stdout } = await inProject((cwd) => {
    writeFileSync(join(cwd, 'block.mts'), shows ? `${code}\nconsole.log(${shows})` : code)
    return execa(process.execPath, ['block.mts'], { cwd, env, extendEnv: false })
  })
  expect(stdout).toBe(prints)
})
