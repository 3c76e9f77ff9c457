import 'tableread/explore/setup'
import { explore, type Finding, type Report } from 'tableread/explore'
import { expect, test, vi } from 'vitest'
import { bugs } from './bugs.ts'

// The SDKs log each garbled chunk that they are sent.
vi.spyOn(console, 'error').mockImplementation(() => {})

/** The finding that is each bug, as its law, replay and message. `null` is a miss. */
const expected: Record<keyof typeof bugs, RegExp | null> = {
  'cancel-waits-for-backoff': null,
  'call-without-arguments-dropped': null,
  'cancel-ends-process': /^usable-afterwards .*cancel.*ReadableStream is locked/,
  'call-beside-text-dropped': null,
  'bad-json-ends-run': /^remembers-results .*length inside arguments/,
  'error-ends-process': /^usable-afterwards .*unhandled/,
  'cut-reply-accepted': /^honest-success .*length/,
  'cut-call-runs': /^whole-arguments .*length/,
  'denial-drops-sibling': /^paired-history .*deny.*unanswered-call/,
  'text-beside-call-forgotten': null,
}

const line = ({ law, replay, message }: Finding) => `${law} [${replay}] ${message}`

/** A happy path and no options: nothing tells the explorer where to look. */
async function failuresOf(name: string, release: 'broken' | 'fixed'): Promise<string[]> {
  const options = { script: bugs[name].script, agent: await bugs[name][release]() }
  const report: Report = await explore(options).catch((error) => error.report ?? Promise.reject(error))
  expect(report.status).toBe('complete')
  return report.failures.map(line)
}

const found = Object.entries(expected).filter(([, finding]) => finding)
const missed = Object.keys(expected).filter((name) => !expected[name])

test.each(found)('%s is found on the broken release, and not on the fixed one', async (name, finding) => {
  expect(await failuresOf(name, 'broken')).toContainEqual(expect.stringMatching(finding))
  expect(await failuresOf(name, 'fixed')).not.toContainEqual(expect.stringMatching(finding))
})

test.each(missed)('%s is missed: both releases get the same failures', async (name) => {
  expect(await failuresOf(name, 'broken')).toEqual(await failuresOf(name, 'fixed'))
})
