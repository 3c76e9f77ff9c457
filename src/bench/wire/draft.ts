// The recorder's side of a protocol: each folder's read-reply.ts reads a real provider's reply into a draft of a step.

import { field } from '../../model/fields.ts'
import type { Usage } from '../../model/model.ts'
import type { CallBlock, TextBlock } from '../script/reply.ts'
import type { Stop } from './codec.ts'

/** `deltas` are the pieces in which its text or its arguments came. */
export type DraftBlock = (Omit<TextBlock, 'pieces'> | Omit<CallBlock, 'pieces'>) & { deltas?: string[] }
export type DraftCall = Extract<DraftBlock, { type: 'call' }>
type DraftText = Exclude<DraftBlock, DraftCall>

/** Reads the events of one response into a draft. Any JSON may come, so it assumes nothing of their shape. */
export type Reader = (events: readonly unknown[], streamed: boolean, draft: Draft) => void

const maxNotes = 10

export function countAt(root: unknown, ...path: string[]): number | undefined {
  const count = field(root, ...path)
  return Number.isSafeInteger(count) && (count as number) >= 0 ? (count as number) : undefined
}

/** A reply while it is being read. */
export class Draft {
  readonly blocks: DraftBlock[] = []
  /** What the response held that no part can say. A stream that has any is kept raw. */
  readonly leftOut = new Set<string>()
  /** `natural` is the end of a reply whose content tells the reason. Absent until the reply has ended. */
  stop: Stop | 'natural' | undefined
  /** The protocol's last event has come, so a broken connection loses nothing. */
  final = false
  usage: Partial<Usage> = {}
  /** The id by which a later request may continue this response. */
  responseId: string | undefined

  open(type: DraftText['type'], text = ''): DraftText {
    const block: DraftText = { type, text, closed: true }
    this.blocks.push(block)
    return block
  }

  /** Continues the last block if that is of the same type. */
  add(type: DraftText['type'], text: string | undefined): void {
    if (!text) return
    const last = this.blocks.at(-1)
    this.append(last?.type === type ? last : this.open(type), text)
  }

  /** Adds one delta to a block's text, or to a call's arguments. */
  append(block: DraftBlock, delta: string | undefined): void {
    if (!delta) return
    if (block.type === 'call') block.args += delta
    else block.text += delta
    block.deltas ??= []
    block.deltas.push(delta)
  }

  call(given: Partial<DraftCall>): DraftCall {
    const { id = '', name = '', args = '', partial = false, namespace } = given
    const call: DraftCall = { type: 'call', id, name, namespace, args, partial, closed: true }
    this.blocks.push(call)
    return call
  }

  leaveOut(what: string): void {
    if (this.leftOut.size < maxNotes) this.leftOut.add(what.slice(0, 200))
  }

  /** `exact` has the reasons that a script sends back as they came, and `near` those that it sends as another. */
  stopFor(reason: string, exact: Record<string, Draft['stop']>, near: Record<string, Draft['stop']>): void {
    const isExact = Object.hasOwn(exact, reason)
    this.stop = isExact ? exact[reason] : Object.hasOwn(near, reason) ? near[reason] : 'natural'
    if (!isExact) this.leaveOut(`the stop reason "${reason}"`)
  }
}
