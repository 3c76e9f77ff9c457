import 'tableread/explore/setup'
import { explore, type Finding, type MoveKind, type Report } from 'tableread/explore'
import { expect, test, vi } from 'vitest'
import { bugs } from './bugs.ts'

// The SDKs log each garbled chunk that they are sent.
vi.spyOn(console, 'error').mockImplementation(() => {})

/** The kinds of move that show each bug, and its finding as law, replay and message. One with no finding is a miss. */
const expected: Record<keyof typeof bugs, [MoveKind[], RegExp?]> = {
  'cancel-waits-for-backoff': [['fault', 'cancel'], /^prompt-cancel .*rate_limit, then cancel.*backoff/],
  'call-without-arguments-dropped': [['reshape', 'throw']],
  'cancel-ends-process': [['cancel'], /^usable-afterwards .*cancel.*ReadableStream is locked/],
  'call-beside-text-dropped': [['reshape']],
  'bad-json-ends-run': [['bad-reply'], /^remembers-results .*arguments that are no JSON/],
  'error-ends-process': [['fault'], /^usable-afterwards .*unhandled/],
  'cut-reply-accepted': [['fault'], /^honest-success .*length/],
  'cut-call-runs': [['fault'], /^whole-arguments .*length/],
  'denial-drops-sibling': [['deny'], /^paired-history .*deny.*unanswered-call/],
  'text-beside-call-forgotten': [['reshape']],
}

/** The figure is measured with default options. Without `ALL_MOVES`, the searches are narrowed to save time. */
async function findingsOf(name: string, release: 'broken' | 'fixed'): Promise<string[]> {
  const moves = process.env.ALL_MOVES ? {} : { inject: expected[name][0] }
  const options = { script: bugs[name].script, agent: await bugs[name][release](), ...moves }
  const report: Report = await explore(options).catch((error) => error.report ?? Promise.reject(error))
  expect(report.status).toBe('complete')
  const line = ({ law, replay, message }: Finding) => `${law} [${replay}] ${message}`
  return [...report.failures.map(line), ...report.advice.map((advice) => `advice: ${line(advice)}`)]
}

for (const [name, [, finding]] of Object.entries(expected)) {
  if (finding) {
    test(`${name} shows on the broken release, and not on the fixed one`, async () => {
      expect(await findingsOf(name, 'broken')).toContainEqual(expect.stringMatching(finding))
      expect(await findingsOf(name, 'fixed')).not.toContainEqual(expect.stringMatching(finding))
    })
  } else {
    test(`${name} is missed: both releases get the same findings`, async () => {
      expect(await findingsOf(name, 'broken')).toEqual(await findingsOf(name, 'fixed'))
    })
  }
}
