import { jsonrepair } from 'jsonrepair'
import type { ModelResponse } from '../model/model.ts'
import { lossesIn } from '../text/exact-json.ts'
import { excerpt, messageOf } from '../text/words.ts'
import type { Cause } from './outcomes.ts'

export interface Unusable {
  ok: false
  cause: Cause
  message: string
}

type Parsed = { ok: true; value: unknown; repaired: boolean } | Unusable

const fence = '```'
/** The repair library is quadratic on some inputs. */
const maxRepairedLength = 100_000

export function unusable(cause: Cause, message: string): Unusable {
  return { ok: false, cause, message }
}

/** Local servers leave a model's reasoning in its text, at times without the opening tag. A draft there is no answer. */
function afterReasoning(text: string): string {
  const end = text.startsWith('<think>') ? /<\/think>|$/.exec(text) : /^<\/think>/m.exec(text)
  return end ? text.slice(end.index + end[0].length) : text
}

/**
 * From the first fence to the last, so that two blocks leave fences inside and do not parse.
 * With an object outside it, the block may be a draft, a quotation or a part of that object.
 */
function fenced(text: string): string | undefined {
  const [start, end] = [text.indexOf(fence), text.lastIndexOf(fence)]
  if (end - start < fence.length || text.slice(0, start).includes('{') || text.includes('{', end)) return undefined
  return text.slice(start, end).replace(/^`+(json[c5]?)?|(?<!`)`+$/gi, '')
}

function tryParse(text: string): { value: unknown; json: string } | { problem: string } {
  try {
    return { value: JSON.parse(text), json: text }
  } catch (error) {
    return { problem: messageOf(error) }
  }
}

/** A rounded id, or one of two values for a key, is not what the model said. */
function unlessLossy({ value, json }: { value: unknown; json: string }, repaired: boolean): Parsed {
  const [loss] = lossesIn(json, 1)
  return loss
    ? unusable('invalid_json', `The reply cannot be read as it is written. ${loss}`)
    : { ok: true, value, repaired }
}

function closersIn(text: string): number {
  return text.match(/[}\]]/g)?.length ?? 0
}

/** The library fills a missing value with null, and a lone sign with 0. With the reply's own taken out, these show. */
function needsInvention(broken: string): boolean {
  let isInvented = false
  JSON.parse(jsonrepair(broken.replace(/0|null|None/g, '1')), (_key, value) => {
    isInvented ||= value === 0 || value === null
  })
  return isInvented
}

/** Mends the syntax of one whole object or list. Left alone, the library would quote prose and finish a cut reply. */
function repaired(text: string): Parsed | undefined {
  const opener = /^\s*\[/.test(text) || !text.includes('{') ? '[' : '{'
  const [start, end] = [text.indexOf(opener), text.lastIndexOf(opener === '{' ? '}' : ']') + 1]
  if (start < 0 || end <= start || text.includes(opener, end) || text.length > maxRepairedLength) return undefined
  const broken = text.slice(start, end)
  try {
    const mended = jsonrepair(broken)
    if (closersIn(mended) > closersIn(broken) || needsInvention(broken)) return undefined
    return unlessLossy({ value: JSON.parse(mended), json: mended }, true)
  } catch {
    return undefined
  }
}

/** The stop reason comes first: a reply that was cut or refused is no answer, even if it parses. */
export function parseReply({ stop, text: reply, items }: ModelResponse, repair: boolean): Parsed {
  if (stop === 'length') return unusable('truncated', 'The reply was cut off by the output token limit.')
  if (stop === 'refusal') return unusable('refused', 'The model refused to answer.')
  if (stop === 'content_filter') return unusable('refused', "The provider's content filter stopped the reply.")
  const text = afterReasoning(reply.trim()).trim()
  if (text === '') {
    const called = items.some((item) => item.type === 'call')
    return unusable('empty', called ? 'The reply is a tool call, and no tool was offered.' : 'The reply has no text.')
  }
  const whole = tryParse(text)
  const block = 'value' in whole ? undefined : fenced(text)
  const parsed = block === undefined ? whole : tryParse(block)
  if ('value' in parsed) return unlessLossy(parsed, false)
  const mended = repair ? repaired(block ?? text) : undefined
  return mended ?? unusable('invalid_json', `The reply is not JSON: ${excerpt(parsed.problem, 200)}`)
}
