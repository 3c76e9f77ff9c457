import { field, listField, textField } from '../../../model/fields.ts'
import { countAt, type Draft, type Reader } from '../draft.ts'

const exact = { STOP: 'natural', MAX_TOKENS: 'length', SAFETY: 'content_filter' } as const
const filters = ['RECITATION', 'BLOCKLIST', 'PROHIBITED_CONTENT', 'SPII', 'IMAGE_SAFETY', 'MODEL_ARMOR']
const near = Object.fromEntries(filters.map((reason) => [reason, 'content_filter' as const]))
/** Vertex sends numbers to a client that asks for them. */
const numbered = [undefined, 'STOP', 'MAX_TOKENS', 'SAFETY', 'RECITATION', 'OTHER']
const extras = ['inlineData', 'fileData', 'executableCode', 'codeExecutionResult', 'toolCall', 'toolResponse']

function readPart(part: unknown, draft: Draft): void {
  const call = field(part, 'functionCall')
  draft.add(field(part, 'thought') ? 'reasoning' : 'text', textField(part, 'text'))
  if (field(call, 'willContinue') || field(call, 'partialArgs')) draft.leaveOut('arguments that come in pieces')
  else if (call) {
    const args = JSON.stringify(field(call, 'args') ?? {})
    draft.call({ id: textField(call, 'id'), name: textField(call, 'name'), args })
  }
  for (const extra of extras) if (field(part, extra)) draft.leaveOut(`a "${extra}" part`)
}

/** The candidates' count leaves out the thinking. */
function readUsage(usage: unknown, draft: Draft): void {
  const [inputTokens, reasoningTokens] = [countAt(usage, 'promptTokenCount'), countAt(usage, 'thoughtsTokenCount')]
  if (inputTokens === undefined) return
  const outputTokens = (countAt(usage, 'candidatesTokenCount') ?? 0) + (reasoningTokens ?? 0)
  const cachedInputTokens = countAt(usage, 'cachedContentTokenCount')
  draft.usage = { inputTokens, outputTokens, cachedInputTokens, reasoningTokens }
}

export const readGemini: Reader = (events, streamed, draft) => {
  let reason: string | undefined
  for (const event of events) {
    readUsage(field(event, 'usageMetadata'), draft)
    if (field(event, 'promptFeedback', 'blockReason')) {
      draft.stop = 'content_filter'
      draft.leaveOut('that it was the prompt that was blocked')
    }
    for (const candidate of listField(event, 'candidates')) {
      if (field(candidate, 'index')) {
        draft.leaveOut('the candidates after the first')
        continue
      }
      for (const part of listField(candidate, 'content', 'parts')) readPart(part, draft)
      if (field(candidate, 'groundingMetadata')) draft.leaveOut('grounding')
      const given = field(candidate, 'finishReason')
      reason = (typeof given === 'number' ? numbered[Math.min(given, 5)] : textField(given)) ?? reason
    }
  }
  const isWhole = !streamed && listField(events[0], 'candidates').length > 0
  if (reason || isWhole) draft.stopFor(reason ?? '', exact, { ...near, '': 'natural' })
  // A stream has no last event: "STOP" can have more content after it.
  draft.final = !streamed && draft.stop !== undefined
}
