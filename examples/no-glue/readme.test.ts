import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'

test("the README's first command prints the story that it shows", async () => {
  const readme = readFileSync('README.md', 'utf8')
  const [, words = '', story] = /```sh\ntableread (explore .*)\n```\n\n```text\n([^`]+)```/.exec(readme) ?? []
  const options = { cwd: import.meta.dirname, reject: false }
  const { stdout, exitCode } = await execa(process.execPath, [resolve('dist/cli/bin.js'), ...words.split(' ')], options)
  expect(stdout).toContain(story)
  expect(exitCode).toBe(1)
})
