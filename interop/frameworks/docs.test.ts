import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { blocksIn } from '../../test/project/pages.ts'

const here = import.meta.dirname
const path = join(here, '../../docs/frameworks.md')

/** What the page's fragments leave to their reader. */
const given = `
declare const world: import('tableread/explore').World
declare const tools: never[]
declare const model: import('@earendil-works/pi-ai').Model<'openai-completions'>`

test('the subjects, and the blocks in the docs that need these frameworks, type-check', async () => {
  const blocks = blocksIn([{ path, text: readFileSync(path, 'utf8') }], /^js$/)
  expect(blocks).toHaveLength(5)
  const cwd = mkdtempSync(join(here, 'node_modules/.docs-'))
  onTestFinished(() => rmSync(cwd, { recursive: true }))
  const files = { 'given.d.ts': given, ...Object.fromEntries(blocks.map(({ code }, at) => [`${at}.mts`, code])) }
  for (const [name, code] of Object.entries(files)) writeFileSync(join(cwd, name), code)
  const config = {
    extends: join(here, '../../tsconfig.json'),
    files: Object.keys(files),
    include: [join(here, 'subjects'), join(here, 'apps')],
  }
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify(config))
  const { all, exitCode } = await execa('tsc', ['--pretty', 'false'], {
    cwd,
    preferLocal: true,
    all: true,
    reject: false,
  })
  expect([all, exitCode]).toEqual(['', 0])
})
