import { globSync, readFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { laws } from '../../src/explore/laws/index.ts'
import { sectionOf } from '../../src/explore/views/terminal.ts'
import { deadLinks, packedFiles, scriptErrors, typeErrors } from './pages.ts'

const read = (path) => ({ path, text: readFileSync(path, 'utf8') })
const pages = ['README.md', ...globSync('docs/*.md')].map(read)
const packed = await packedFiles()

test('every TypeScript block type-checks', async () => expect(await typeErrors(pages)).toEqual([]))

test('every YAML block is a script', async () => expect(await scriptErrors(pages)).toEqual([]))

test('the package has the whole manual, and no link in it is dead', () => {
  expect(packed).toEqual(expect.arrayContaining(pages.map(({ path }) => path)))
  expect(deadLinks(packed.filter((path) => path.endsWith('.md')).map(read), packed)).toEqual([])
})

test('the section that a finding names is in the package, for every law', () => {
  const sections = [...laws.map(({ name }) => name), 'check'].map((law) => sectionOf(law).replace("tableread's ", ''))
  const text = sections.map((section) => `[](${section})`).join('\n')
  expect(deadLinks([{ path: 'findings', text }], packed)).toEqual([])
})

test('each check can fail, and names the page and the line', async () => {
  const lines = [
    '# Title',
    '```ts',
    "import 'tableread/vitest'",
    "import { fail, scriptedModel } from 'tableread'",
    "import { expect } from 'vitest'",
    "expect(scriptedModel([fail('rate-limit')])).not.toHaveAnswered('a', /fine/)",
    'expect(scriptedModel([])).toHaveAnswered(42)',
    '```',
    '```yaml',
    '- sya: Hi',
    '```',
    '[Good](#title), [good](../README.md), [bad](absent.md)',
    '[Bad](../README.md#absent)',
    '[Not packed](../src/index.ts)',
  ]
  const bad = [{ path: 'docs/bad.md', text: lines.join('\n') }]
  const errors = [...(await typeErrors(bad)), ...(await scriptErrors(bad)), ...deadLinks(bad, packed)]
  expect(errors.map((error) => error.split(': ')[0])).toEqual(
    [6, 7, 10, 12, 13, 14].map((line) => `docs/bad.md:${line}`),
  )
})

test('"npm start" finds the bug of the example agent, and none in its fix', async () => {
  const { stdout } = await execa(process.execPath, ['examples/start.ts'], { extendEnv: false })
  expect(stdout).toMatch(/(✓.*){3}✗ remembers-results.*no law is broken in \d+ runs \(a complete search\)/s)
})
