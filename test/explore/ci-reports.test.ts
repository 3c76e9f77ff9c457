import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { search } from './chat.ts'
import { script, shop } from './shop.ts'

const secret = 'hunter2-hunter2-hunter2'
const options = { script, agent: shop(), inject: ['crash'] }

function files() {
  const folder = workspace()
  const [junit, summary, known] = ['out/junit.xml', 'summary.md', 'known.yaml'].map((name) => join(folder, name))
  vi.stubEnv('GITHUB_ACTIONS', 'true').stubEnv('GITHUB_STEP_SUMMARY', summary).stubEnv('SHOP_PASSWORD', secret)
  return { junit, summary, known, read: (path) => readFileSync(path, 'utf8') }
}

afterEach(() => void vi.unstubAllEnvs())

test('JUnit has a case for each finding and each law kept, and a suite for each search', async () => {
  const { junit, known, read } = files()
  const { coverage } = await search({ ...options, junit, name: 'red' })
  const names = [...read(junit).matchAll(/<testcase classname="red" name="(.*?)">(<\w+)?/g)].map((match) =>
    match.slice(1),
  )
  const kept = coverage.laws.filter((law) => law !== 'effect-once').map((law) => [law, undefined])
  expect(names).toEqual([['effect-once:refund:crash', '<failure'], ...kept])

  await search({ ...options, junit, name: 'accepted', known, updateKnown: true })
  await search({ ...options, junit, name: 'silent', agent: () => async () => {} })
  expect(read(junit)).toMatch(/<testsuites .* failures="1" errors="1" skipped="1">/)
  await search({ ...options, junit, name: 'red', agent: shop('checks') })
  expect(read(junit)).toMatch(/<testsuites .* failures="0" errors="1" skipped="1">/)
  expect(read(junit).match(/<testsuite /g)).toHaveLength(3)
})

test('an interrupted search does not look green', async () => {
  const { junit, summary, read } = files()
  const stop = new AbortController()
  const check = () => stop.abort(new Error('Enough.'))
  await expect(search({ ...options, junit, signal: stop.signal, check })).rejects.toThrow('Enough.')
  expect(read(junit)).toContain('errors="1"')
  expect(read(summary)).toContain('❌')
})

test('text stays text, and secrets are masked', async () => {
  const { junit, summary, known, read } = files()
  const text = `</pre></testsuite><img src=x>\n\n# [a](b) \u0000\uffff ${secret}`
  const check = () => Promise.reject(new Error(text))
  await search({ ...options, junit, known, check, name: text })
  await search({ ...options, known, check, name: text, updateKnown: true })
  expect((await search({ ...options, known, check, name: text })).failures).toEqual([])
  for (const path of [junit, summary, known]) expect(read(path)).not.toContain(secret)
  for (const path of [junit, summary]) {
    expect(read(path)).toContain('&lt;/pre&gt;&lt;/testsuite&gt;&lt;img src=x&gt;')
    expect(read(path)).not.toMatch(/<img|\0/)
  }
  // Markdown is read again after a blank line, unless HTML follows.
  expect(read(summary)).not.toMatch(/\n\s*\n(?!\s*(<h3>|$))/)
})

test('the summary is added to, only on GitHub Actions, and within its limit', async () => {
  const { summary, read } = files()
  vi.stubEnv('GITHUB_ACTIONS', '')
  await search(options)
  expect(existsSync(summary)).toBe(false)
  vi.stubEnv('GITHUB_ACTIONS', 'true')
  await search({ ...options, name: 'first' })
  await search({ ...options, name: 'second', agent: shop('checks') })
  expect(read(summary).match(/<h3>.*/g)).toEqual([
    '<h3>❌ 1 finding: <code>first</code></h3>',
    '<h3>✅ No law was broken: <code>second</code></h3>',
  ])
  writeFileSync(summary, 'x'.repeat(2 ** 20 - 400))
  await search({ ...options, name: 'last' })
  expect(read(summary)).toMatch(/1 finding: <code>last<\/code>.*\n<p>.*\s*$/)
})
