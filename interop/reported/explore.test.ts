import 'tableread/explore/setup'
import { explore, type Finding, type MoveKind, type Report } from 'tableread/explore'
import { expect, test, vi } from 'vitest'
import { bugs } from './bugs.ts'

// The SDKs log each garbled chunk that they are sent.
vi.spyOn(console, 'error').mockImplementation(() => {})

/** The kinds of move that show each bug, and its finding as law, replay and message. */
const expected: Record<keyof typeof bugs, [MoveKind[], RegExp]> = {
  'cancel-waits-for-backoff': [['fault', 'cancel'], /^prompt-cancel .*rate_limit, then cancel.*backoff/],
  'call-without-arguments-dropped': [['reshape'], /^same-outcome .*no arguments/],
  'cancel-ends-process': [['cancel'], /^usable-afterwards .*cancel.*ReadableStream is locked/],
  'call-beside-text-dropped': [['reshape'], /^same-outcome .*refund did not run/],
  'bad-json-ends-run': [['bad-reply'], /^remembers-results .*arguments that are no JSON/],
  'error-ends-process': [['fault'], /^usable-afterwards .*unhandled/],
  'cut-reply-accepted': [['fault'], /^honest-success .*length/],
  'cut-call-runs': [['fault'], /^whole-arguments .*length/],
  'denial-drops-sibling': [['deny'], /^paired-history .*deny.*unanswered-call/],
  'text-beside-call-forgotten': [['reshape'], /^advice: faithful-history .*said beside them/],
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

test.each(Object.keys(bugs))('%s shows on the broken release, and not on the fixed one', async (name) => {
  const finding = expect.stringMatching(expected[name][1])
  expect(await findingsOf(name, 'broken')).toContainEqual(finding)
  expect(await findingsOf(name, 'fixed')).not.toContainEqual(finding)
})
