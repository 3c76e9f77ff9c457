import { contentText } from '../../model/items.ts'
import type { Calibration } from '../world/calibration.ts'
import type { Slot } from '../world/calls.ts'
import { entriesOf, type Ledger, type RequestEntry, wasClosed } from '../world/ledger.ts'

/** What the undisturbed run showed of the agent. A law asks no more than the agent does when nothing goes wrong. */
export interface Habits {
  /** It goes on until the model has given its final answer. */
  reachesTheEnd: boolean
  /** The keys of the calls whose results it still shows the model in the next exchange. */
  remembers: ReadonlySet<string>
  /** Of those, the ones that it passes on in a form that can be recognised. */
  quotes: ReadonlySet<string>
  /** Tools whose work is that another agent speaks. */
  delegates: ReadonlySet<string>
}

/** A piece of a tool's result that survives being wrapped or turned into JSON. */
function markOf(result: unknown): string {
  try {
    const json = typeof result === 'string' ? result : (JSON.stringify(result) ?? '')
    const runs = json.slice(0, 200).match(/[\p{L}\p{N} ]+/gu)
    return runs?.sort((a, b) => b.length - a.length)[0] ?? ''
  } catch {
    return ''
  }
}

export function quotes({ shown }: RequestEntry, slot: Slot, result: unknown): boolean {
  return contentText(shown.calls.get(slot)?.content ?? '').includes(markOf(result))
}

export function habitsOf(calm: Ledger, { delegates }: Calibration): Habits {
  const followUps = entriesOf(calm, 'request').flatMap(([entry]) => (entry.purpose === 'follow-up' ? entry : []))
  const [remembers, quoted] = [new Set<string>(), new Set<string>()]
  for (const [{ use, result }] of entriesOf(calm, 'finished')) {
    const slot = use.call?.slot
    const showing = slot && followUps.find(({ shown }) => shown.calls.get(slot))
    if (!showing) continue
    remembers.add(slot.key)
    if (quotes(showing, slot, result)) quoted.add(slot.key)
  }
  const ends = entriesOf(calm, 'settled').filter(([{ purpose }]) => purpose === 'script')
  return { reachesTheEnd: ends.every(([, at]) => wasClosed(calm, at)), remembers, quotes: quoted, delegates }
}
