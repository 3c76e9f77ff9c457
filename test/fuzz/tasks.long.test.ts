import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { EvalSetupError } from '../../src/eval/errors.ts'
import { writeFiles } from '../../src/eval/tasks/files.ts'
import { loadTasks } from '../../src/eval/tasks/load.ts'
import { workspace } from '../cli/cli.ts'
import { task } from '../eval/tasks.ts'

const lines = (pieces: fc.Arbitrary<string>) => fc.array(pieces, { maxLength: 4 }).map((all) => all.join('\n'))
const oneOf = (words: string) => fc.constantFrom(...words.split(' '))
const path = oneOf('. .. ../.. / /app /app/ /etc notes.txt notes.txt/a *.txt ** src src/ src/a [ {a,b} $HOME "" \u001b')
const key = oneOf(
  'agent.timeout_sec agent verifier.env verifier.env.A environment.workdir environment.docker_image environment.os ' +
    'tableread tableread.unchanged tableread.ran tableread.rubric metadata steps __proto__ constructor "\\u001b"',
)
const value = fc.oneof(
  oneOf('1 -1 nan inf 1e400 9007199254740993 true 2024-01-01 [] [[]] {} [{}] [{command="ls"}] {a=1} "\\u0000"'),
  path.map((text) => JSON.stringify(text)),
)
const toml = lines(fc.tuple(key, value).map((pair) => pair.join(' = ')))
const dockerfile = lines(
  fc
    .tuple(oneOf('COPY COPY COPY ADD WORKDIR ENV ARG'), path, fc.oneof(path, fc.constant('')))
    .map((all) => all.join(' ')),
).map((text) => `FROM debian\nWORKDIR /app\n${text}`)
const noise = fc.oneof(fc.uint8Array(), fc.string({ unit: 'binary' }), fc.constant(undefined))
const anyFile = oneOf('task.toml instruction.md tests/test.sh solution/solve.sh environment/Dockerfile')
const folders = fc.oneof(
  fc.record({ 'task.toml': toml }),
  fc.record({ 'environment/Dockerfile': dockerfile, 'environment/src/a': fc.constant('') }),
  fc.dictionary(anyFile, noise, { maxKeys: 2 }),
)

test('any task folder either loads and lays out inside its workspace, or is refused by name', async () => {
  const root = workspace()
  const seen = { loaded: 0, refused: 0 }
  const property = fc.asyncProperty(folders, async (files) => {
    const place = join(root, String(seen.loaded + seen.refused))
    const loaded = await loadTasks([task(files, join(place, 'fuzzed'))], {}).catch((error) => error)
    seen[loaded instanceof Error ? 'refused' : 'loaded']++
    if (loaded instanceof Error) {
      expect(loaded).toBeInstanceOf(EvalSetupError)
      expect(loaded.message).toMatch(/^\S*fuzzed\S*: \P{Cc}+$/u)
      return
    }
    const [{ files: start, env, tests, workdir }] = loaded
    await writeFiles(join(place, 'app'), start)
    expect(readdirSync(place)).toEqual(['app', 'fuzzed'])
    expect(JSON.stringify([env, tests.env, workdir])).not.toContain('\\u0000')
  })
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 200) })
  expect(Math.min(seen.loaded, seen.refused)).toBeGreaterThan(30)
})
