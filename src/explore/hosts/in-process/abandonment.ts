// A test that times out leaves its promise running, and a search would go on for minutes under the tests that follow.
// Runners do not tell the code under test, so this asks each in its own way. One that has changed its ways is not heard.

import { realTimers } from '../../../bench/script/real-timers.ts'

const pollMs = 100

interface VitestWorker {
  current?: { type?: string; concurrent?: boolean; context?: { signal?: AbortSignal } }
}

interface JestState {
  currentlyRunningTest?: { concurrent?: boolean; errors: unknown[] } | null
}

function vitestSignal(): AbortSignal | undefined {
  const { current } = (globalThis as { __vitest_worker__?: VitestWorker }).__vitest_worker__ ?? {}
  // Among concurrent tests, the current one may be another.
  return current?.type === 'test' && !current.concurrent ? current.context?.signal : undefined
}

function nodeTestSignal(): AbortSignal | undefined {
  if (!process.env.NODE_TEST_CONTEXT) return undefined
  const runner = process.getBuiltinModule('node:test') as { getTestContext?(): { signal?: AbortSignal } | undefined }
  return runner.getTestContext?.()?.signal
}

function jestSignal(done: AbortSignal): AbortSignal | undefined {
  const key = Object.getOwnPropertySymbols(globalThis).find(({ description }) => description === 'JEST_STATE_SYMBOL')
  const test = key && (globalThis as Record<symbol, JestState | undefined>)[key]?.currentlyRunningTest
  if (!test || test.concurrent) return undefined
  const aborter = new AbortController()
  const { length } = test.errors
  const poll = (): void => {
    if (test.errors.length > length) aborter.abort(new Error('The test has ended.'))
    else if (!done.aborted) realTimers.setTimeout(poll, pollMs).unref()
  }
  poll()
  return aborter.signal
}

/** The signals that the running test's end will abort. `done` says that nobody listens any more. */
export function testSignals(done: AbortSignal): AbortSignal[] {
  return [vitestSignal(), nodeTestSignal(), jestSignal(done)].flatMap((signal) =>
    signal?.aborted === false ? signal : [],
  )
}
