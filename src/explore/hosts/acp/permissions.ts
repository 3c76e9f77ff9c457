// A request for permission, as an approval. ACP does not say which of the model's calls it is about, so that is inferred.

import type {
  PermissionOption,
  RequestPermissionOutcome,
  RequestPermissionRequest,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk'
import type { SentCall } from '../../world/calls.ts'
import type { CallReference } from '../../world/port.ts'
import type { RunState } from '../../world/state.ts'

/** Whether the text has the word, and not only a longer one that begins with it. */
function mentions(text: string, word: string): boolean {
  return text
    .split(word)
    .slice(1)
    .some((rest) => !/^[\w-]/.test(rest))
}

/** Most agents pass on the model's id, perhaps with a prefix. Each clue narrows the calls, unless it fits none. */
export function callAskedAbout(toolCall: ToolCallUpdate, { calls, ledger }: RunState): CallReference {
  const { toolCallId, name, title, rawInput } = toolCall
  const latest = ledger.findLast((entry) => entry.type === 'reply' && entry.slots.length > 0)
  const clues: ((call: SentCall) => unknown)[] = [
    ({ id }) => mentions(toolCallId, id),
    ({ slot }) => mentions(`${name} ${title}`, slot.name),
    ({ slot }) => latest?.type === 'reply' && latest.slots.includes(slot),
    (call) => calls.all.findLast(({ slot }) => slot === call.slot) === call,
    ({ args }) => JSON.stringify(rawInput)?.includes(args),
    ({ claims }) => claims.ask === 0,
  ]
  const [call] = clues.reduce((left, clue) => (left.some(clue) ? left.filter(clue) : left), calls.all)
  return call ? { name: call.slot.name, args: call.args, callId: call.id } : { name: name ?? title ?? toolCallId }
}

/** An answer that holds for good would keep later calls from being asked about. */
export function outcomeOf(approved: boolean, { options }: RequestPermissionRequest): RequestPermissionOutcome {
  const kinds: PermissionOption['kind'][] = approved ? ['allow_once', 'allow_always'] : ['reject_once', 'reject_always']
  const [option] = kinds.flatMap((wanted) => options.filter(({ kind }) => kind === wanted))
  return option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' }
}
