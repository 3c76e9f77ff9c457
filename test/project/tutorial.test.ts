import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { applyPatch } from 'diff'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { blocksIn } from './pages.ts'

const page = [{ path: '', text: readFileSync('docs/tutorial.md', 'utf8') }]
const [source, story, fix] = [/^ts$/, /^text$/, /^diff$/].map((kind) =>
  blocksIn(page, kind)[0].code.replace(/^\n+/, ''),
)

test("the tutorial's agent fails with its story, and passes with its fix", async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'tutorial-'))
  onTestFinished(() => rmSync(scratch, { recursive: true }))
  const cwd = join(scratch, 'project')
  mkdirSync(join(cwd, 'node_modules'), { recursive: true })
  symlinkSync(resolve('node_modules'), join(scratch, 'node_modules'), 'junction')
  symlinkSync(resolve('.'), join(cwd, 'node_modules/tableread'), 'junction')
  function run(code) {
    writeFileSync(join(cwd, 'refund.test.mts'), code)
    return execa(process.execPath, ['--test'], { cwd, extendEnv: false, all: true, reject: false })
  }
  const words = (text) => text.replace(/\s+/g, ' ')

  const broken = await run(source)
  expect(words(broken.all)).toContain(words(story))
  expect(broken.exitCode).toBe(1)

  const count = (lines) => fix.match(lines).length
  const fixed = await run(applyPatch(source, `@@ -1,${count(/^[ -]/gm)} +1,${count(/^[ +]/gm)} @@\n${fix}`))
  expect(fixed.all).toMatch(/No law was broken in \d+ runs \(a complete search\).*Not checked:.*crash/s)
  expect(fixed.exitCode).toBe(0)
})
