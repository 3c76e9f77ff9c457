// Which test is asking for a search, which names it in a file of known findings and in reports. Runners do not tell the
// code under test, so this asks each in its own way. Where that fails, the user is asked for a name.

import { resolve } from 'node:path'
import type { Origin } from '../../known/names.ts'

interface VitestTask {
  type?: string
  name: string
  concurrent?: boolean
  suite?: VitestTask
  file?: { filepath?: string }
}

interface JestBlock {
  name: string
  concurrent?: boolean
  parent?: JestBlock
}

interface RunnerGlobals {
  __vitest_worker__?: { current?: VitestTask }
  expect?: { getState?(): { testPath?: string } }
  it?: unknown
}

type Test = { file?: string; titles: string[] } | undefined

const globals = globalThis as RunnerGlobals & Record<symbol, { currentlyRunningTest?: JestBlock | null } | undefined>

function vitestTest(): Test {
  const test = globals.__vitest_worker__?.current
  // Among concurrent tests, the current one may be another.
  if (test?.type !== 'test' || test.concurrent) return undefined
  const titlesOf = (task?: VitestTask): string[] => (task ? [...titlesOf(task.suite), task.name] : [])
  return { file: test.file?.filepath, titles: titlesOf(test) }
}

function jestTest(): Test {
  const key = Object.getOwnPropertySymbols(globalThis).find(({ description }) => description === 'JEST_STATE_SYMBOL')
  const test = key && globals[key]?.currentlyRunningTest
  if (!test || test.concurrent) return undefined
  const titlesOf = (block: JestBlock): string[] => (block.parent ? [...titlesOf(block.parent), block.name] : [])
  return { file: globals.expect?.getState?.().testPath, titles: titlesOf(test) }
}

/** A file of tests can also be run as a program, which nothing announces. */
function nodeTest(isNeeded: boolean): Test {
  if (!process.env.NODE_TEST_CONTEXT && !isNeeded) return undefined
  const runner = process.getBuiltinModule('node:test') as {
    getTestContext?(): { fullName?: string; filePath?: string } | undefined
  }
  const { fullName, filePath } = runner.getTestContext?.() ?? {}
  return fullName ? { file: filePath, titles: [fullName] } : undefined
}

/** `place` is the call of `explore`, as `file:line`. */
export function originOf(
  place: string | undefined,
  options: { script?: unknown; agent?: unknown; command?: unknown; module?: unknown; known?: unknown },
): Origin {
  const { script, agent, command, module, known } = options ?? {}
  const caller = resolve(place?.replace(/^script at |:\d+$/g, '') ?? process.argv[1] ?? '')
  const test = vitestTest() ?? jestTest() ?? nodeTest(!!known)
  if (test)
    return {
      file: test.file ?? caller,
      title: test.titles.join(' > '),
      subject: [script, agent ?? module?.toString(), command],
    }
  return {
    file: caller,
    subject: script,
    isAmbiguous: !!(globals.__vitest_worker__ ?? globals.it ?? process.env.NODE_TEST_CONTEXT),
  }
}
