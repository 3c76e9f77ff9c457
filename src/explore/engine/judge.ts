// Judges one run: by the laws, by the script's own `expect`, and by the user's `check` and assertions.

import { checkResults } from '../../bench/script/expectations.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { laws } from '../laws/index.ts'
import type { Breach, Evidence } from '../laws/law.ts'
import type { Finding, Law, MoveKind } from '../report.ts'
import {
  effectsOf,
  entriesOf,
  failedAssertion,
  has,
  isScripted,
  type Ledger,
  type LedgerEntry,
} from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'
import type { PlayedRun } from './run.ts'

export interface Effect {
  name: string
  /** The first parameter that the tool was given. */
  args: unknown
  result: unknown
}

/** One finished run, as `check` sees it. */
export interface ExploredRun {
  /**
   * In the order in which they happened. Read-only tools and repeats of a key are left out. A tool that is not wrapped
   * counts if its result came back, unless that is an error, a complaint of wrong arguments, or a failed subagent's.
   */
  effects: Effect[]
  requests: readonly CapturedRequest[]
  /** How the last scripted message ended. */
  outcome: 'succeeded' | 'failed' | 'cancelled'
  /** What `send` resolved with for that message. */
  value: unknown
  disruptions: MoveKind[]
  /** The labels of this run's moves. */
  replay: string[]
}

export interface Rules {
  waive: readonly Law[]
  check?(run: ExploredRun): unknown
}

export type Charge = Breach & Pick<Finding, 'law' | 'harm'>

/** After these alone, a success must have done all that the undisturbed run did. */
const onlyDelay: readonly MoveKind[] = ['fault', 'outage', 'repeat-id']

function exploredRun({ state: { ledger }, model, chooser }: PlayedRun): ExploredRun {
  const [last] = entriesOf(ledger, 'settled').findLast(([{ purpose }]) => isScripted(purpose)) ?? []
  return {
    effects: effectsOf(ledger).map(([{ use, result }]) => ({ name: use.name, args: use.params[0], result })),
    requests: model.playback.requests,
    outcome: has(ledger, 'cancel') ? 'cancelled' : last && !last.error ? 'succeeded' : 'failed',
    value: last?.value,
    disruptions: [...chooser.kinds],
    replay: [...chooser.taken],
  }
}

/** A follow-up that was simply answered adds nothing to a story. */
function endOfInterest(ledger: Ledger): number {
  const sentAt = ledger.findLastIndex((entry) => entry.type === 'sent' && entry.purpose === 'follow-up')
  const isDull = (entry: LedgerEntry): boolean =>
    ['request', 'reply', 'wrote'].includes(entry.type) || (entry.type === 'settled' && !entry.error)
  return sentAt > 0 && ledger.slice(sentAt + 1).every(isDull) ? sentAt - 1 : ledger.length - 1
}

/** Whether the user has a law of their own, in `check` or in the script's `expect`. */
export function isChecked(run: PlayedRun, { check }: Rules): boolean {
  const { results = {}, files = {} } = run.model.playback.script.expect
  return !!check || Object.keys({ ...results, ...files }).length > 0
}

async function objectionTo(run: PlayedRun, rules: Rules, charges: readonly Charge[]): Promise<string | undefined> {
  if (has(run.state.ledger, 'stuck', 'unheeded') || !isChecked(run, rules)) return undefined
  const explored = exploredRun(run)
  // What a law has explained is no second finding.
  const isExplained = charges.some(({ harm, isAdvice }) => !isAdvice && (harm === 'effect' || harm === 'misreported'))
  if (
    explored.outcome === 'succeeded' &&
    !isExplained &&
    explored.disruptions.every((kind) => onlyDelay.includes(kind))
  ) {
    const sameIds = !explored.disruptions.includes('repeat-id')
    const checks = [...(run.remains.fileChecks ?? []), ...(sameIds ? checkResults(run.model.playback) : [])]
    const unmet = checks.find(({ passed }) => !passed)
    if (unmet) return unmet.text
  }
  try {
    return (await rules.check?.(explored)) === false ? 'It returned false.' : undefined
  } catch (error) {
    return errorLine(error, 600)
  }
}

export function lawsBroken(evidence: Evidence, { waive }: Rules): Charge[] {
  return laws.flatMap(({ name: law, harm, check }) =>
    waive.includes(law) ? [] : [...check(evidence)].map((breach) => ({ ...breach, law, harm })),
  )
}

export async function checkBroken(run: PlayedRun, rules: Rules, charges: readonly Charge[]): Promise<Charge[]> {
  const { ledger } = run.state
  const breaches: Breach[] = []
  const objection = await objectionTo(run, rules, charges)
  if (objection !== undefined) breaches.push({ at: endOfInterest(ledger), message: objection })
  const [failed, at = 0] = failedAssertion(ledger) ?? []
  if (failed) {
    const message = `An assertion failed inside ${failed.use.label}: ${errorLine(failed.error, 600)}`
    breaches.push({ at, message, tool: failed.use.name })
  }
  return breaches.map((breach) => ({ ...breach, law: 'check', harm: 'effect' }))
}
