// The order of a report's findings, of which a terminal tells only the first few in full.

import { laws } from '../laws/index.ts'
import { type Finding, harms, type MoveKind } from '../report.ts'

/** How seldom each is met in use, by judgement. A reshaped reply is no fault at all. */
const rarities: Record<MoveKind, number> = {
  reshape: 1,
  cancel: 2,
  ...{ fault: 3, throw: 3, deny: 3, steer: 3 },
  ...{ 'bad-reply': 4, crash: 4, compact: 4, fork: 4 },
  ...{ 'tool-fault': 5, 'store-fault': 5 },
  ...{ outage: 6, 'repeat-id': 6, duplicate: 6 },
}

/** To break these costs only time. */
const ofTiming: readonly Finding['law'][] = ['prompt-cancel', 'retry-after']

/** The lower, the sooner, part by part: the harm, then anything before mere timing, then the everyday cause. */
export function placeOf({ law, harm }: Pick<Finding, 'law' | 'harm'>, kinds: readonly MoveKind[]): number[] {
  const rarity = kinds.reduce((sum, kind) => sum + rarities[kind], 0)
  return [harms.indexOf(harm), Number(ofTiming.includes(law)), rarity, laws.findIndex(({ name }) => name === law) >>> 0]
}
