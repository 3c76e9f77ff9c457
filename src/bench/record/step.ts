import { defined } from '../../model/fields.ts'
import type { Usage } from '../../model/model.ts'
import { isPortableId } from '../../model/portable.ts'
import { ScriptError } from '../script/errors.ts'
import type { CallPart, Failure, Part, PartObject, Step } from '../script/format.ts'
import { planOf } from '../script/plan.ts'
import type { Ending } from '../script/reply.ts'
import type { DraftCall } from '../wire/draft.ts'
import { editable } from './editable.ts'
import type { SavedReply } from './transcript.ts'

export type RecordedReply = Omit<SavedReply, 'usage'> & { usage?: Partial<Usage> }

const textKeys = { text: 'say', reasoning: 'think', refusal: 'refuse' } as const

/** Keeps the provider's id where it can, so that the script can be read beside the agent's own logs. */
function idFor(given: string, taken: Set<string>): string {
  let id = given
  for (let nth = taken.size + 1; !isPortableId(id) || taken.has(id); nth++) id = `call_${nth}`
  taken.add(id)
  return id
}

function callOf({ id, name, namespace, args, partial }: DraftCall, taken: Set<string>): CallPart {
  // A partial call's map would be cut again.
  const given = (partial ? undefined : editable(args)) ?? args
  return defined({ name, namespace, args: given, id: idFor(id, taken), partial: partial || undefined })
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

/** A reply as the parts of a step. `takenIds` has the call ids of the script so far, and gains this step's. */
export function partsOf(said: RecordedReply, takenIds: Set<string>): PartObject[] {
  const { blocks, ending } = said
  const raws = blocks.flatMap((block) =>
    block.type === 'raw' ? { raw: { protocol: block.protocol, events: block.events } } : [],
  )
  if (raws.length > 0) return ending.type === 'cut' ? [...raws, { cut: ending.how }] : raws
  const content = blocks.flatMap((block): PartObject | [] => {
    if (block.type === 'raw') return []
    return block.type === 'call' ? { call: callOf(block, takenIds) } : { [textKeys[block.type]]: block.text }
  })
  return [...content, ...endOf(ending, content), ...usageOf(said)]
}

/** One map where no key comes twice, because that is easier to read than a list. */
export function stepOf(parts: readonly PartObject[]): Step {
  const merged: PartObject = Object.assign({}, ...parts)
  return parts.length === 0 ? { say: '' } : Object.keys(merged).length === parts.length ? merged : parts
}
