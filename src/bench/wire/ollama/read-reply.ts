import { field, listField, textField } from '../../../model/fields.ts'
import { countAt, type Reader } from '../draft.ts'

export const readOllama: Reader = (events, _streamed, draft) => {
  for (const event of events) {
    const message = field(event, 'message')
    draft.add('reasoning', textField(message, 'thinking'))
    draft.add('text', textField(message, 'content'))
    for (const call of listField(message, 'tool_calls')) {
      const args = JSON.stringify(field(call, 'function', 'arguments') ?? {})
      draft.call({ id: textField(call, 'id'), name: textField(call, 'function', 'name'), args })
    }
    if (listField(message, 'images').length > 0) draft.leaveOut('images')
    if (field(event, 'done') !== true) continue
    draft.final = true
    draft.usage = {
      inputTokens: countAt(event, 'prompt_eval_count'),
      outputTokens: countAt(event, 'eval_count'),
      cachedInputTokens: countAt(event, 'prompt_eval_cached_count'),
    }
    const reason = textField(event, 'done_reason') ?? 'stop'
    draft.stopFor(reason, { stop: 'natural', length: 'length' }, { load: 'natural', unload: 'natural' })
  }
}
