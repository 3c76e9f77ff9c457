import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'

test("the README's first command prints the story that it shows", { timeout: 400_000 }, async () => {
  const readme = readFileSync('README.md', 'utf8')
  const [, words, story] = /^npx tableread explore (.*)$[\s\S]*?```text\n([^`]+)```/m.exec(readme)
  // Most of a run is spent waiting, and the report does not depend on the number of jobs.
  const args = [resolve('dist/cli/bin.js'), 'explore', '--jobs', '4', ...words.split(' ')]
  const { stdout, exitCode } = await execa(process.execPath, args, { cwd: 'examples/no-glue', reject: false })
  expect(stdout.split('\n\n').slice(1, 3).join('\n\n')).toBe(story.trimEnd())
  expect(exitCode).toBe(1)
})
