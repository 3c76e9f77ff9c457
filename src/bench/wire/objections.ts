import { parseObject } from '../../model/fields.ts'
import { blocksOf, type Reply } from '../script/reply.ts'

// Reasons, common to several protocols, why a reply cannot be carried.

export function namespaceObjection(reply: Reply): string | undefined {
  const namespaced = blocksOf(reply).some((block) => block.type === 'call' && block.namespace !== undefined)
  return namespaced ? 'it has no namespaced calls' : undefined
}

export function bareRefusalObjection(reply: Reply): string | undefined {
  const refuses = reply.ending.type === 'stop' && reply.ending.reason === 'refusal'
  if (!refuses || blocksOf(reply).some(({ type }) => type === 'refusal')) return undefined
  return 'it has no stop reason for a refusal, so the step needs a "refuse" part'
}

export function wholeCallsObjection(reply: Reply): string | undefined {
  const isBroken = blocksOf(reply).some((block) => block.type === 'call' && (block.partial || !parseObject(block.args)))
  return isBroken ? 'its calls arrive whole, with arguments that are a JSON object' : undefined
}
