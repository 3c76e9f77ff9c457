import type { Content, Item } from '../model/items.ts'
import { generate, type Model, type ModelResponse, type ModelSettings } from '../model/model.ts'
import { type Infer, type ReadySchema, readySchema, type Schema } from '../schema/schema.ts'
import { checkOptions } from '../text/options.ts'
import { excerpt, messageOf } from '../text/words.ts'
import { addTo, count, noTotals, type Totals } from './outcomes.ts'
import { parseReply, type Unusable, unusable } from './parse.ts'

/** What to do with a reply that cannot be used. `retry` is `{ retries: 2 }`, and `repair` is `{ repair: true }`. */
export type OnInvalid = 'fallback' | 'repair' | 'retry' | { repair?: boolean; retries?: number }

/** What every step that asks a model takes. */
export interface Asking {
  model: Model
  onInvalid?: OnInvalid
  settings?: ModelSettings
  /** Once it is aborted, the promise rejects with its reason. A cancel is never a cause. */
  signal?: AbortSignal
}

export const askingNames = ['model', 'onInvalid', 'settings', 'signal']

export interface AskOptions<Value = unknown> extends Asking {
  prompt: string | readonly Content[]
  instructions?: string
  /** Names what a well-formed value claims without grounds, if anything. The cause is then `ungrounded`. */
  ungrounded?: (value: Value) => string | undefined
}

/** `raw` is the text of the last reply. `error` is what the model threw, for the cause `model_error`. */
export type Answer<Value> =
  { ok: true; value: Value; raw: string; repaired: boolean } | (Unusable & { raw: string; error?: unknown })

export type AskResult<Value = unknown> = Answer<Value> & Totals

const maxRetries = 10
const maxProblemsShown = 5
const policies = new Map<OnInvalid, Exclude<OnInvalid, string>>([
  ['fallback', {}],
  ['repair', { repair: true }],
  ['retry', { retries: 2 }],
])

export function policyOf(onInvalid: OnInvalid = 'fallback'): { repair: boolean; retries: number } {
  const policy = typeof onInvalid === 'string' ? policies.get(onInvalid) : onInvalid
  if (typeof policy !== 'object' || !policy || Object.keys(policy).some((key) => !/^(repair|retries)$/.test(key))) {
    throw new TypeError(`"onInvalid" must be 'fallback', 'repair', 'retry' or { repair, retries }.`)
  }
  const { repair = false, retries = 0 } = policy
  if (!Number.isInteger(retries) || retries < 0 || retries > maxRetries) {
    throw new TypeError(`"onInvalid.retries" must be a whole number from 0 to ${maxRetries}.`)
  }
  return { repair, retries }
}

export function checkModel(model: Model | undefined, subject: string): Model {
  if (typeof model?.stream === 'function') return model
  throw new TypeError(`${subject} must be a Model: scriptedModel(…), or fromAiSdk(…) from "tableread/ai-sdk".`)
}

async function read<Value>(
  response: ModelResponse,
  schema: ReadySchema,
  { ungrounded, onInvalid }: AskOptions<Value>,
): Promise<{ ok: true; value: Value; repaired: boolean } | Unusable> {
  const parsed = parseReply(response, policyOf(onInvalid).repair)
  if (!parsed.ok) return parsed
  const checked = await schema.check(parsed.value)
  if (!checked.ok) {
    const shown = checked.problems.slice(0, maxProblemsShown).map((problem) => excerpt(problem, 200))
    return unusable('schema_mismatch', `The reply does not fit the schema: ${shown.join('; ')}`)
  }
  const value = checked.value as Value
  const problem = ungrounded?.(value)
  return problem ? unusable('ungrounded', excerpt(problem, 400)) : { ...parsed, value }
}

/** It spells the schema out, because a server may neither enforce it nor show it to the model. */
function correction({ cause, message }: Unusable, { json }: ReadySchema): string {
  const brevity = cause === 'truncated' ? ' Make it much shorter.' : ''
  const again = `Answer again.${brevity} Give only JSON that fits this schema: ${JSON.stringify(json)}`
  return `That reply could not be used. ${message}\n${again}`
}

/** Counts each reply that it cannot use. What a usable one counts as is for the caller to say. */
export async function ask<Value>(
  options: AskOptions<Value>,
  schema: ReadySchema,
  totals: Totals,
): Promise<Answer<Value>> {
  const { prompt, instructions, settings, signal } = options
  const model = checkModel(options.model, '"model"')
  if (typeof prompt === 'string' ? prompt.trim() === '' : !Array.isArray(prompt)) {
    throw new TypeError('"prompt" must be some text, or a list of content.')
  }
  let items: Item[] = [{ type: 'input', role: 'user', content: prompt }]
  for (let left = policyOf(options.onInvalid).retries; ; left--) {
    signal?.throwIfAborted()
    totals.requests++
    let response: ModelResponse
    try {
      response = await generate(model, { instructions, items, outputSchema: schema.json, settings }, { signal })
    } catch (error) {
      signal?.throwIfAborted()
      count(totals, 'model_error')
      return { ...unusable('model_error', excerpt(messageOf(error), 800)), raw: '', error }
    }
    addTo(totals.usage, response.usage)
    const answer = { ...(await read(response, schema, options)), raw: response.text }
    if (answer.ok) return answer
    count(totals, answer.cause)
    if (left === 0) return answer
    // Only the text goes back: a call would need a result, and providers refuse blank text.
    const said: Item[] = answer.raw.trim() ? [{ type: 'text', text: answer.raw }] : []
    items = [...items, ...said, { type: 'input', role: 'user', content: correction(answer, schema) }]
  }
}

/** `askJson`, counting into the caller's totals, which then outlive a cancel. */
export async function askCounted<Value>(
  options: AskOptions<Value>,
  schema: Schema,
  totals: Totals,
): Promise<Answer<Value>> {
  const answer = await ask(options, readySchema(schema, '"schema"'), totals)
  if (answer.ok) count(totals, 'ok', answer.repaired)
  return answer
}

/**
 * Asks for JSON of a given shape. A reply that cannot be used is a result with a cause, never a value or a throw.
 *
 * The reply must be JSON, alone or in one fenced block. Reasoning up to `</think>` is dropped. A repeated key, or a
 * number that parsing would change, is `invalid_json`. A `model_error` is not asked again, because only the caller
 * knows how long to wait: see `error.kind` and `error.retryAfterMs`.
 */
export async function askJson<const Given extends Schema>(
  options: AskOptions<NoInfer<Infer<Given>>> & { schema: Given },
): Promise<AskResult<Infer<Given>>> {
  checkOptions('askJson', options, [...askingNames, 'schema', 'prompt', 'instructions', 'ungrounded'])
  const totals = noTotals()
  const answer = await askCounted(options, options.schema, totals)
  return { ...answer, ...totals }
}
