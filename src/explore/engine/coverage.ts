// What a search has looked at, and what it has not. Most gaps fall out of what the moves and the laws need, against
// what the host sees and the agent can do.

import { demandsCall } from '../../bench/script/request.ts'
import { excerpt, plural } from '../../text/words.ts'
import { laws } from '../laws/index.ts'
import type { Evidence } from '../laws/law.ts'
import { moves } from '../moves/index.ts'
import { type Coverage, type Gap, type Law, type MoveKind, moveKinds } from '../report.ts'
import type { Calibration } from '../world/calibration.ts'
import type { Host, Need } from '../world/host.ts'
import { entriesOf } from '../world/ledger.ts'
import { listed } from '../world/story.ts'
import { isMet, type PlayedRun } from './run.ts'

export interface Scope {
  host: Host
  /** Absent if the user has left the choice to the explorer. */
  inject?: readonly MoveKind[]
  disruptions: number
  waive: readonly Law[]
  sparedLanes: readonly string[]
}

const namesShown = 8

export function some(names: Iterable<string>): string {
  const all = [...new Set(names)].map((name) => excerpt(name, 60))
  return listed(
    all.length > namesShown ? [...all.slice(0, namesShown - 1), `${all.length - namesShown + 1} more`] : all,
  )
}

/** The calls of the undisturbed run that were seen only on the wire, a list for each reply. */
function unwrappedCalls({ state }: PlayedRun, { steps }: Calibration): { names: string[]; areMany: boolean }[] {
  return steps.flatMap(({ reply: { slots }, request, isAnswer }) => {
    const names = slots.flatMap(({ name }) =>
      (isAnswer && demandsCall(request)) || state.wrapped.has(name) ? [] : name,
    )
    return names.length > 0 ? { names, areMany: slots.length > 1 } : []
  })
}

/** One thing that a run has tried or met. */
export type Covered = [list: keyof Coverage | 'lifted', name: string]

export class CoverageTally {
  readonly #scope: Scope
  readonly #lists: Record<Covered[0], Set<string>> = {
    points: new Set(),
    moves: new Set(),
    tools: new Set(),
    writes: new Set(),
    agents: new Set(),
    laws: new Set(),
    lifted: new Set(),
  }

  constructor(scope: Scope) {
    this.#scope = scope
  }

  /** Gives what was new, for the tally of another process. */
  add({ chooser, state }: PlayedRun, evidence: Evidence, isChecked: boolean): Covered[] {
    const news: Covered[] = []
    const note = (list: Covered[0], name: string): void => {
      if (!this.#lists[list].has(name)) news.push([list, name])
      this.#lists[list].add(name)
    }
    for (const point of chooser.takenAt) note('points', point)
    for (const kind of chooser.kinds) note('moves', kind)
    for (const entry of evidence.ledger) {
      if (entry.type === 'started' || entry.type === 'finished') note('tools', entry.use.name)
      else if (entry.type === 'wrote') note('writes', entry.name)
      else if (entry.type === 'request' && !this.#scope.sparedLanes.includes(entry.agent as string))
        note('agents', entry.agent ?? 'main')
    }
    for (const { name, applies } of laws)
      if (!this.#lists.laws.has(name) && !this.#scope.waive.includes(name) && applies(evidence)) note('laws', name)
    if (isChecked) note('laws', 'check')
    if (state.liftedOutage) note('lifted', 'outage')
    return news
  }

  merge(news: readonly Covered[]): void {
    for (const [list, name] of news) this.#lists[list].add(name)
  }

  get coverage(): Coverage {
    const sorted = (list: Covered[0]): string[] =>
      [...this.#lists[list]].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    return {
      points: sorted('points'),
      moves: moveKinds.filter((kind) => this.#lists.moves.has(kind)),
      tools: sorted('tools'),
      writes: sorted('writes'),
      agents: sorted('agents'),
      laws: sorted('laws') as Coverage['laws'],
    }
  }

  /** Calls that ran side by side where the explorer could not order them. */
  assumesOrders(calm: PlayedRun, calibration: Calibration): boolean {
    return unwrappedCalls(calm, calibration).some(({ areMany }) => areMany)
  }

  /** `isWhole` if every schedule was played, so that a move that was never made could never be made. */
  gaps(calm: PlayedRun, calibration: Calibration, isWhole: boolean): Gap[] {
    return [
      ...this.#lacks(calm),
      ...(isWhole ? this.#unmade(calm) : []),
      ...this.#toolGaps(calm, calibration),
      ...this.#laneGaps(calm),
      ...this.#memoryGaps(calm),
      ...this.#outageGaps(),
    ]
  }

  #missingNeed(needs: readonly Need[], { can, state }: PlayedRun): Need | undefined {
    return needs.find((need) => need !== 'duplicate' && !isMet(need, this.#scope.host, can, state))
  }

  /** What the host or the agent lacks for a move that was asked for. */
  whyNoMove(calm: PlayedRun): string | undefined {
    const { host, inject = [] } = this.#scope
    const need = inject.map((kind) => this.#needOfKind(kind, calm)).find(Boolean)
    const lack = need && host.lack(need)
    return lack && `${lack.why} ${lack.cure}`
  }

  #needOfKind(kind: MoveKind, calm: PlayedRun): Need | undefined {
    const needs = moves.filter((move) => move.kind === kind).map((move) => this.#missingNeed(move.needs, calm))
    return needs.includes(undefined) ? undefined : needs[0]
  }

  #lacks(calm: PlayedRun): Gap[] {
    const { host, inject, disruptions, waive } = this.#scope
    // Duplicates are for agents that say they handle them.
    const kinds = disruptions === 0 ? [] : (inject ?? moveKinds.filter((kind) => kind !== 'duplicate'))
    const isAskedFor = (need: Need): boolean =>
      !moves.some(({ needs }) => needs.includes(need)) ||
      moves.some(({ kind, needs }) => needs.includes(need) && kinds.includes(kind))
    const lacking = [
      ...kinds.map((kind) => ({ name: kind, isLaw: false, need: this.#needOfKind(kind, calm) })),
      ...laws.map(({ name, needs }) => ({
        name,
        isLaw: true,
        need: waive.includes(name) ? undefined : this.#missingNeed(needs, calm),
      })),
    ].flatMap(({ need, ...rest }) => (need && isAskedFor(need) ? { ...rest, ...host.lack(need) } : []))
    return [...Map.groupBy(lacking, ({ why }) => why)].map(([why, group]) => {
      const part = (noun: string, isLaw: boolean): string[] => {
        const names = group.filter((each) => each.isLaw === isLaw).map(({ name }) => name)
        return names.length > 0 ? [`the ${noun}${names.length > 1 ? 's' : ''} ${listed(names)}`] : []
      }
      const what = [...part('move', false), ...part('law', true)].join(', and ')
      const cures = new Set(group.map(({ cure }) => cure))
      return {
        what,
        why,
        cure: [...cures, ...(inject ? [] : [`Or leave them out of ${host.option('inject')}.`])].join(' '),
      }
    })
  }

  /** Moves that were asked for by name, and for which the script gave no occasion. */
  #unmade(calm: PlayedRun): Gap[] {
    const { inject = [], disruptions } = this.#scope
    const isPossible = (kind: MoveKind): boolean =>
      moves.some((move) => move.kind === kind && !this.#missingNeed(move.needs, calm))
    // An outage is played only against an agent that retries.
    const unmade = inject.filter(
      (kind) => disruptions > 0 && kind !== 'outage' && isPossible(kind) && !this.#lists.moves.has(kind),
    )
    return unmade.map((kind) => ({ what: `the move ${kind}`, why: 'No run gave an occasion for it.', cure: occasions }))
  }

  #toolGaps(calm: PlayedRun, calibration: Calibration): Gap[] {
    const { host } = this.#scope
    const unwrapped = unwrappedCalls(calm, calibration)
    const idle = [...calm.state.wrapped].filter((name) => !this.#lists.tools.has(name))
    const gaps: Gap[] = []
    if (unwrapped.length > 0) {
      const names = unwrapped.flatMap((calls) => calls.names)
      const orders = this.assumesOrders(calm, calibration) ? 'other orders, ' : ''
      gaps.push({
        // A process is cancelled and crashed between a call and its result, whoever has the tool.
        what: `${orders}a throw${host.sees.has('files') ? ' in' : ', and a cancel or a crash during'} ${some(names)}`,
        why: `${new Set(names).size > 1 ? 'They are' : 'It is'} seen only on the wire, so a repeat counts only if the model gets both results.`,
        cure: host.lack('tools').cure,
      })
    }
    if (idle.length > 0)
      gaps.push({ what: some(idle), why: 'No run called this tool.', cure: 'Call it in the script.' })
    return gaps
  }

  #laneGaps({ model }: PlayedRun): Gap[] {
    const unused = model.lanes.slice(1).flatMap((lane) => lane.unusedSteps().slice(0, 1))
    return unused.map((step) => ({
      what: step.label(),
      why: 'No undisturbed request came to it.',
      cure: 'Check the lane\'s "when". If only a disturbed run needs the step, mark it "optional".',
    }))
  }

  #memoryGaps({ state: { ledger }, can }: PlayedRun): Gap[] {
    const isSilent =
      can.has('send') && !this.#lists.laws.has('remembers-results') && !this.#scope.waive.includes('remembers-results')
    if (!isSilent || !entriesOf(ledger, 'finished').some(([{ use }]) => use.call?.slot.lane === 0)) return []
    const why = "Even undisturbed, the next message's request has no call with its result."
    return [
      {
        what: 'the law remembers-results',
        why,
        cure: 'If the agent keeps a history, keep it from one message to the next. If it retells calls as text, have each tool return words that are in no prompt or reply.',
      },
    ]
  }

  #outageGaps(): Gap[] {
    if (!this.#lists.lifted.has('outage')) return []
    const what = `an outage of more than ${plural(this.#scope.host.timing.outageMs / 1000, 'second')}`
    return [
      { what, why: 'The agent was still retrying then, in real time.', cure: 'Give it fewer retries in this test.' },
    ]
  }
}

export const occasions = '"deny" needs a call of world.ask, "throw" a wrapped tool, and "repeat-id" two calls.'
