import type { Fact } from '../../runtime/core/facts.ts'
import { callOf, hasWork, type State } from '../../runtime/core/state.ts'

// Many handles see each fact, in many processes, and one must report it. All work that out from the journal alone:
//
// 1. A fact that anyone may write, such as input or a decision, waits for the next fact of an owner.
// 2. Whoever writes an owner's fact reports it, with all that waited.
// 3. A cancel can end an exchange with no owner's fact. The owner reports that, or the canceller if there is none.
// 4. What came before a fork is the business of the run that it was forked from.

const fromAnyone = new Set<Fact['type']>([
  'created',
  'input',
  'decided',
  'had_no_effect',
  'child_answered',
  'handed_over',
  'compaction_requested',
  'stop_requested',
])

export class FactAssignment {
  #owned = false
  /** No owner has written since a cancel. */
  #cancelling = false

  /** Whose it is to report this fact and those that wait. Must be asked of every fact, in order. */
  of(fact: Fact, before: State, handle: { wrote: boolean; drives: boolean }): 'ours' | 'theirs' | 'undecided' {
    if (!hasWork(before) || fact.type === 'forked') this.#owned = false
    if (fact.type === 'forked') return 'theirs'
    if (fact.type === 'stop_requested' && fact.cause === 'cancelled') this.#cancelling = true
    if (fromAnyone.has(fact.type)) return 'undecided'
    if (fact.type === 'result' && callOf(before, fact.callId)?.phase !== 'running') return 'undecided'
    const byCanceller = fact.type === 'ended' && this.#cancelling
    this.#cancelling = false
    if (!byCanceller) this.#owned = true
    return (byCanceller && this.#owned ? handle.drives : handle.wrote) ? 'ours' : 'theirs'
  }
}
