import { defined } from '../../model/fields.ts'
import type { Usage } from '../../model/model.ts'
import { ScriptError } from '../script/errors.ts'
import {
  type CallPart,
  type Failure,
  inOrder,
  type Part,
  type PartObject,
  type Step,
  shapesOfAnyReply,
  type WireShape,
} from '../script/format.ts'
import { planOf, spaced } from '../script/plan.ts'
import type { Ending } from '../script/reply.ts'
import { editable } from './editable.ts'
import type { SavedReply } from './transcript.ts'

export type RecordedReply = Omit<SavedReply, 'usage'> & { usage?: Partial<Usage> }

const textKeys = { text: 'say', reasoning: 'think', refusal: 'refuse' } as const

type RecordedCall = Extract<RecordedReply['blocks'][number], { type: 'call' }>

/** The arguments as a map, if that is sent with the same spelling. A partial call's map would be cut again. */
function mapOf({ args, deltas, partial }: RecordedCall, spell: (json: string) => string): CallPart['args'] {
  const map = partial || deltas ? undefined : editable(args)
  return map && spell(JSON.stringify(map)) === args ? map : undefined
}

function callOf(call: RecordedCall, isSpaced: boolean): CallPart {
  const { id, name, namespace, args, deltas, partial } = call
  const given = mapOf(call, isSpaced ? spaced : String) ?? deltas ?? args
  return defined({ name, namespace, args: given, id, partial: partial || undefined })
}

function shapeOf(shapes: readonly WireShape[]): PartObject[] {
  const named = inOrder(shapes)
  return named.length === 0 ? [] : [{ shape: named.length === 1 ? named[0] : named }]
}

function endOf(ending: Ending, content: readonly Part[]): PartObject[] {
  if (ending.type === 'cut') return [{ cut: ending.how }]
  if (ending.type === 'fail') {
    const { type: _type, ...failure } = defined(ending)
    return [{ fail: Object.keys(failure).length === 1 ? failure.kind : (failure as Failure) }]
  }
  const natural = planOf(content, (problem) => {
    throw new ScriptError(problem)
  }).ending
  return natural.type === 'stop' && natural.reason === ending.reason ? [] : [{ stop: ending.reason }]
}

/** Agents decide when to compact by the counts, so a whole reply keeps them. */
function usageOf({ ending, usage = {} }: RecordedReply): PartObject[] {
  const { inputTokens, outputTokens, cachedInputTokens, reasoningTokens } = usage
  const details = { cachedInputTokens: cachedInputTokens || undefined, reasoningTokens: reasoningTokens || undefined }
  const counts = defined({ inputTokens, outputTokens, ...details })
  return ending.type === 'stop' && Object.keys(counts).length > 0 ? [{ usage: counts }] : []
}

/** A reply as the parts of a step. */
export function partsOf(reply: RecordedReply): PartObject[] {
  const { blocks, ending } = reply
  // The mock itself leaves out the others when it breaks a reply.
  const shapes = (reply.shapes ?? []).filter((shape) => ending.type === 'stop' || shapesOfAnyReply.includes(shape))
  const raws = blocks.flatMap((block) =>
    block.type === 'raw' ? { raw: { protocol: block.protocol, events: block.events } } : [],
  )
  if (raws.length > 0) return [...raws, ...(ending.type === 'cut' ? [{ cut: ending.how }] : []), ...shapeOf(shapes)]
  const isSpaced = blocks.some((block) => block.type === 'call' && !mapOf(block, String) && mapOf(block, spaced))
  if (isSpaced) shapes.push('spaced-arguments')
  const content = blocks.flatMap((block): PartObject | [] => {
    if (block.type === 'raw') return []
    return block.type === 'call'
      ? { call: callOf(block, isSpaced) }
      : { [textKeys[block.type]]: block.deltas ?? block.text }
  })
  return [...content, ...endOf(ending, content), ...shapeOf(shapes), ...usageOf(reply)]
}

/** One map where no key comes twice, because that is easier to read than a list. */
export function stepOf(parts: readonly PartObject[]): Step {
  const merged: PartObject = Object.assign({}, ...parts)
  return parts.length === 0 ? { say: '' } : Object.keys(merged).length === parts.length ? merged : parts
}
