import * as v from 'valibot'
import { isObject } from '../../../model/fields.ts'
import { checkedJson } from '../../../text/checked-json.ts'
import { type Evidence, noEvidence, TimelineError } from '../evidence.ts'

const story = { story: v.array(v.string()), replay: v.array(v.string()) }
const report = v.object({
  status: v.string(),
  runs: v.number(),
  failures: v.array(v.object({ law: v.string(), message: v.string(), ...story })),
  doubt: v.optional(v.object({ cause: v.string(), cure: v.string(), ...story })),
})

export function isReport(document: unknown): boolean {
  return isObject(document) && 'runs' in document && 'failures' in document
}

export function reportEvidence(document: unknown, name: string): Evidence {
  const refuse = (why: string): Error => new TimelineError(`${name} is an explorer's report${why}`)
  return { ...noEvidence(), explorations: [checkedJson(report, document, refuse)] }
}
