import type { ReplyItem } from '../../model/items.ts'
import type { StopReason, Usage } from '../../model/model.ts'
import type { CutKind, Failure, Pace, RawPart, WireShape } from './format.ts'

/** A place where the reply waits for the test. */
export interface Hold {
  type: 'gate'
  name: string
}

/** A place where a paced reply waits. */
export interface Pause {
  type: 'pause'
  ms: number
}

export type Wait = Hold | Pause

export interface TextBlock {
  type: 'text' | 'reasoning' | 'refusal'
  text: string
  pieces: (string | Hold)[]
  /** False when a fault comes before the block's closing event. */
  closed: boolean
}

export interface CallBlock {
  type: 'call'
  /** Empty until the step is served, unless the script gave one. */
  id: string
  name: string
  namespace?: string
  args: string
  pieces: string[]
  partial: boolean
  closed: boolean
}

export interface RawBlock extends RawPart {
  type: 'raw'
}

export type Block = TextBlock | CallBlock

export type Ending =
  { type: 'stop'; reason: Exclude<StopReason, 'other'> } | ({ type: 'fail' } & Failure) | { type: 'cut'; how: CutKind }

/** A step's parts, checked and put in the order in which they are sent. */
export interface Plan {
  /** Gates before any content, which hold back even the status line. */
  opening: Hold[]
  body: (Block | RawBlock | Hold)[]
  ending: Ending
  usage?: Partial<Usage>
  pace?: Pace
  /** In the order of `wireShapes`. */
  shapes?: readonly WireShape[]
  /** With the shape `keep-alives`, times each one that a stall sends. It gives the function that calls the timer off. */
  keepAliveTimer?(send: () => void): () => void
}

/** A plan as served to one request: calls have their ids, and the usage is whole. */
export interface Reply extends Plan {
  usage: Usage
}

export function blocksOf(plan: Plan): Block[] {
  return plan.body.filter((entry) => entry.type !== 'gate' && entry.type !== 'raw')
}

export function itemOf(block: Block): ReplyItem {
  if (block.type !== 'call') return { type: block.type === 'reasoning' ? 'reasoning' : 'text', text: block.text }
  const { id, name, namespace, args } = block
  return namespace === undefined ? { type: 'call', id, name, args } : { type: 'call', id, name, namespace, args }
}

export function gatesOf(plan: Plan): Hold[] {
  const gates = [...plan.opening]
  for (const entry of plan.body) {
    if (entry.type === 'gate') gates.push(entry)
    else if (entry.type !== 'raw') for (const piece of entry.pieces) if (typeof piece !== 'string') gates.push(piece)
  }
  return gates
}

/** Whether all of the reply's events can be made and rewritten at once. */
export function isRewritable(plan: Plan): boolean {
  const isHeld = gatesOf(plan).length > plan.opening.length
  return plan.ending.type === 'stop' && !isHeld && !plan.body.some(({ type }) => type === 'raw')
}

/** The wait before a reply's delta of this number, from 0. */
export function pauseBefore(delta: number, pace: Pace | undefined): Pause | undefined {
  const ms = typeof pace === 'object' ? ((delta === 0 ? pace.firstMs : undefined) ?? pace.deltaMs) : pace
  return ms ? { type: 'pause', ms } : undefined
}

/** How a request ends if its client stays for the whole reply. */
export function outcomeOf({ type }: Ending): 'answered' | 'failed' | 'cut' {
  return ({ stop: 'answered', fail: 'failed', cut: 'cut' } as const)[type]
}

/** A reply that an agent cannot simply accept and go on from. */
export function isFault({ ending }: Plan): boolean {
  return ending.type !== 'stop' || ending.reason === 'length' || ending.reason === 'content_filter'
}
