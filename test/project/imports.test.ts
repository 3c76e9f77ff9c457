import { globSync, readFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { brokenRules, cyclesIn } from './import-rules.ts'

const files = globSync('**/*.ts', { cwd: 'src' }).map((file) => file.replaceAll('\\', '/'))
const sources = Object.fromEntries(files.map((file) => [file, readFileSync(`src/${file}`, 'utf8')]))

test('the source keeps the import rules, and has no cycle', () => {
  expect(files).toContain('bench/script/playback.ts')
  expect([...brokenRules(sources), ...cyclesIn(sources)]).toEqual([])
})

test.each([
  ['model/a.ts', "import { a } from '../text/words.ts'"],
  ['text/a.ts', "import type { A } from '../model/items.ts'"],
  ['process/a.ts', "export * from '../model/items.ts'"],
  ['bench/a.ts', "import {\n  a,\n  type B,\n} from '../runtime/a.ts'"],
  ['bench/a.ts', "const a = await import('../providers/a.ts')"],
  ['bench/a.ts', "import { a } from '../cli/a.ts'"],
  ['bench/a.ts', "import { a } from 'tableread/runtime'"],
  ['bench/wire/a.ts', "import 'node:fs'"],
  ['bench/wire/a.ts', "import { a } from '../server/a.ts'"],
  ['bench/wire/a.ts', 'await fetch(url)'],
  ['runtime/a.ts', "import { a } from '../bench/a.ts'"],
  ['runtime/core/a.ts', "import { a } from 'node:crypto'"],
  ['runtime/core/a.ts', "import { a } from '../stores/a.ts'"],
  ['providers/a.ts', "import { a } from '../bench/wire/a.ts'"],
  ['unlisted/a.ts', ''],
])('%s may not have %j', (file, source) => {
  expect(brokenRules({ [file]: source })).toEqual([expect.stringContaining(file)])
  expect(brokenRules({ [`cli/${file}`]: source })).toEqual([])
})

test('a cycle of types alone is found', () => {
  const cycle = { 'a.ts': "import type { B } from './b.ts'", 'b.ts': "export type { A } from './a.ts'" }
  expect(cyclesIn(cycle)).toEqual(['a.ts → b.ts → a.ts'])
})

test('a cycle between folders is found, although no file is in one', () => {
  const cycle = {
    'top/a/one.ts': "import { b } from '../b/deep/one.ts'",
    'top/b/two.ts': "import type { A } from '../a/two.ts'",
    'top/a/two.ts': '',
    'top/b/deep/one.ts': '',
  }
  expect(cyclesIn(cycle)).toEqual(['top/a/ → top/b/ → top/a/'])
})

/** Every module that Node resolves while it runs `code`. */
async function loadedBy(code: string): Promise<string[]> {
  const spy = `import { registerHooks } from 'node:module'
    registerHooks({ resolve: (name, context, next) => (console.log(name), next(name, context)) })`
  const { stdout } = await execa(process.execPath, ['--input-type=module', '-e', `${spy};\n${code}`], { lines: true })
  return stdout
}

test('importing tableread loads no database, telemetry, MCP SDK, YAML parser or test runner', async () => {
  const heavy =
    /^(?:node:sqlite|node:test|better-sqlite3|pg|pg-boss|postgres|@opentelemetry|@modelcontextprotocol|yaml|@?vitest)(?:\/|$)/
  const heavyIn = async (code) => (await loadedBy(code)).filter((name) => heavy.test(name))
  expect(await heavyIn("(await import('tableread')).mockProvider(['Hi'])")).toEqual([])
  expect(
    await heavyIn("await (await import('tableread')).loadScript('test/bench/script/fixtures/script-v1.yaml')"),
  ).toEqual(['yaml'])
})
