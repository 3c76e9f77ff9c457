import { textField } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import { badName, badRole, isName, tooLong, type Waived } from '../openai-rules.ts'
import { isMisused } from '../signatures.ts'
import { isCall, isOutput, type OfferedTool, type ResponsesRequest, type WireItem } from './request.ts'
import { isReference, type ServerState, type Thread } from './state.ts'

const roles = ['assistant', 'system', 'developer', 'user']

function kindOf({ type }: WireItem): string {
  return type?.startsWith('custom') ? 'custom tool call' : 'function call'
}

export function* pairing({ held, input, whole }: Thread, tools: readonly OfferedTool[]): Generator<Violation> {
  const called = new Set<string>()
  const open = new Map<string, WireItem>()
  for (const item of [...held, ...input]) {
    const callId = item.call_id
    if (!callId) continue
    if (!item.type?.endsWith('_output')) {
      // Any call item counts: a function's output may answer a tool search.
      called.add(callId)
      if (isCall(item)) open.set(callId, item)
      continue
    }
    open.delete(callId)
    if (whole && isOutput(item) && !called.has(callId)) {
      const message = `No tool call found for ${kindOf(item)} output with call_id ${callId}.`
      yield { rule: 'orphan-result', callId, param: 'input', message }
    }
  }
  for (const [callId, call] of open) {
    if (call.async || tools.some((tool) => tool.async && tool.name === call.name)) continue
    yield {
      rule: 'unanswered-call',
      callId,
      param: 'input',
      message: `No tool output found for ${kindOf(call)} ${callId}.`,
    }
  }
}

function fileViolation(parts: unknown, at: () => string): Violation | undefined {
  if (!Array.isArray(parts)) return undefined
  for (let index = 0; index < parts.length; index++) {
    if (parts[index]?.type !== 'input_file') continue
    const [, mediaType] = textField(parts[index], 'file_data')?.match(/^data:((?:audio|video)\/[^;,]*)/) ?? []
    if (mediaType) {
      const param = `${at()}[${index}].file_data`
      const message =
        `Invalid file data: '${param}'. Expected a base64-encoded data URL with a valid file MIME type ` +
        `(e.g. 'data:text/plain;base64,SGVsbG8sIFdvcmxkIQ=='), but got unsupported MIME type '${mediaType}'. ` +
        'Please see https://platform.openai.com/docs/assistants/tools/file-search#supported-files for supported file types.'
      return { rule: 'media', param, code: 'invalid_value', message }
    }
    if (/\.(mp3|wav|ogg|flac|m4a|mp4|mov|webm)$/i.test(textField(parts[index], 'file_url') ?? '')) {
      const message = 'The file type you uploaded is not supported. Please try again with a pdf'
      return { rule: 'media', param: 'input', code: 'unsupported_file', message }
    }
  }
  return undefined
}

export function* itemViolations({ input }: Thread, waived: Waived): Generator<Violation> {
  const [checksIds, checksNames, checksMedia] = [!waived.has('ids'), !waived.has('names'), !waived.has('media')]
  const ids = new Set<string>()
  for (let index = 0; index < input.length; index++) {
    const item = input[index] as WireItem
    const { id, role, content, call_id: callId } = item
    if (role && !roles.includes(role)) yield badRole(`input[${index}]`, role, roles)
    if (id && checksIds && ids.has(id)) {
      const message = `Duplicate item found with id ${id}. Remove duplicate items from your input and try again.`
      yield { rule: 'duplicate-id', callId: callId ?? undefined, param: 'input', message }
    }
    if (id) ids.add(id)
    const file =
      checksMedia && fileViolation(content ?? item.output, () => `input[${index}].${content ? 'content' : 'output'}`)
    if (file) yield file
    if (!isCall(item) && !isOutput(item)) continue
    if (callId === '') {
      const param = `input[${index}].call_id`
      const message = `Invalid '${param}': empty string. Expected a string with minimum length 1, but got an empty string instead.`
      yield { rule: 'id-format', param, code: 'empty_string', message }
    }
    if (checksIds && callId && callId.length > 64) yield tooLong('id-length', `input[${index}].call_id`, callId, 64)
    if (item.type !== 'function_call') continue
    if (checksIds && id && !id.startsWith('fc')) {
      const param = `input[${index}].id`
      const message = `Invalid '${param}': '${id}'. Expected an ID that begins with 'fc'.`
      yield { rule: 'id-format', callId: callId ?? undefined, param, code: 'invalid_value', message }
    }
    if (checksNames && !isName(item.name ?? '')) yield badName(`input[${index}].name`, item.name ?? '')
  }
}

/** A stored reasoning item is tied to a following message by id. A call needs none: the AI SDK never sends it. */
function followsReasoning(next: WireItem | undefined, stored: boolean): boolean {
  if (!next || next.type?.endsWith('_output') || (next.role && next.role !== 'assistant')) return false
  return !stored || Boolean(next.id ?? next.call_id)
}

export function* reasoningViolations(
  body: ResponsesRequest,
  { input }: Thread,
  state: ServerState,
  waived: Waived,
): Generator<Violation> {
  const stored = body.store !== false
  const ids = new Set(input.map(({ id }) => id))
  for (let index = 0; index < input.length; index++) {
    const item = input[index] as WireItem
    const { id, type, encrypted_content: sealed } = item
    if (sealed && isMisused(sealed, 'responses')) {
      const message = `The encrypted content${id ? ` for item ${id}` : ''} could not be verified.`
      yield { rule: 'signature', code: 'invalid_encrypted_content', message }
    }
    if (!id) continue
    if (!stored && !sealed && (type === 'reasoning' || isReference(item)) && !state.holds(id)) {
      const message =
        `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. ` +
        'Try again with `store` set to true, or remove this item from your input.'
      yield { rule: 'stored-state', status: 404, param: 'input', message }
    }
    if (type === 'reasoning' && !waived.has('reasoning-order') && !followsReasoning(input[index + 1], stored)) {
      const message = `Item '${id}' of type 'reasoning' was provided without its required following item.`
      yield { rule: 'reasoning-follower', param: 'input', message }
    }
    const needed = state.reasoningBefore(id)
    if (needed && !ids.has(needed)) {
      const message = `Item '${id}' of type '${type ?? 'message'}' was provided without its required 'reasoning' item: '${needed}'.`
      yield { rule: 'reasoning-kept', callId: item.call_id ?? undefined, param: 'input', message }
    }
  }
}
