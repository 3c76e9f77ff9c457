// Changes to a plan that leave its meaning alone: a tool gets the same values, and the user the same answer.

import { spaced } from '../../bench/script/plan.ts'
import { blocksOf, type CallBlock, type Plan, type TextBlock } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { parseObject } from '../../model/fields.ts'

/** Characters of two, three and four bytes. It is plain prose, because some agents run the model's text. */
const remark = 'Voilà, one moment. 少々お待ちください 🙂'
const thought = 'The next step is clear.'
const jsonString = /"[^"\\]*(?:\\.[^"\\]*)*"/g

export function isAscii(text: string): boolean {
  return Buffer.byteLength(text) === text.length
}

/** A custom tool takes free text, in which every space counts even if it looks like JSON. */
export function isJsonCall({ name, args }: CallBlock, { raw }: CapturedRequest): boolean {
  const { tools } = (raw?.body ?? {}) as { tools?: { type?: string; name?: string; custom?: { name: string } }[] }
  const isCustom = tools?.some((tool) => tool.type === 'custom' && (tool.custom ?? tool).name === name)
  return !isCustom && parseObject(args) !== undefined
}

/** A path keeps its spelling, by which a command's host finds it and leads it to the run's own copy. */
export function escaped(json: string): string {
  const unitEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return json.replace(jsonString, (text) => (/\/|\\\\/.test(text) ? text : text.replace(/[\x80-\uffff]/g, unitEscape)))
}

function withCalls(plan: Plan, change: (call: CallBlock) => CallBlock): Plan {
  return { ...plan, body: plan.body.map((block) => (block.type === 'call' ? change(block) : block)) }
}

/** The pieces are short, so that some end inside an escape. */
export function withArguments(plan: Plan, request: CapturedRequest, respell: (args: string) => string): Plan {
  return withCalls(plan, (call) => {
    const args = isJsonCall(call, request) ? respell(call.args) : call.args
    return args === call.args ? call : { ...call, args, pieces: args.match(/[\s\S]{1,5}/gu) ?? [] }
  })
}

export function withTrailingDelta(plan: Plan, request: CapturedRequest): Plan {
  return withCalls(
    withArguments(plan, request, (args) => ` ${spaced(args)}`),
    (call) => (isJsonCall(call, request) ? { ...call, args: `${call.args} `, pieces: [...call.pieces, ' '] } : call),
  )
}

/** Ids of one tool differ only after 40 characters, OpenAI's limit, so that to cut them there makes them equal. */
export function withLongIds(plan: Plan): Plan {
  return withCalls(plan, (call) => ({ ...call, id: `${`functions.${call.name}:`.padEnd(40, '0')}${call.id}` }))
}

/** What `withText` adds. */
export function addedText(plan: Plan): string {
  return plan.body.some(({ type }) => type === 'text') ? ` ${remark}` : remark
}

/** At the end of the plan's own text, or else before its first call. */
export function withText(plan: Plan): Plan {
  const text = addedText(plan)
  const body = blocksOf(plan)
  const own = body.findLast((block): block is TextBlock => block.type === 'text')
  const block: TextBlock = {
    type: 'text',
    text: (own?.text ?? '') + text,
    pieces: [...(own?.pieces ?? []), text],
    closed: true,
  }
  const at = own ? body.indexOf(own) : body.findIndex(({ type }) => type === 'call')
  return { ...plan, body: body.toSpliced(at, own ? 1 : 0, block) }
}

export function withReasoning(plan: Plan, isShown: boolean): Plan {
  const pieces = isShown ? [thought] : []
  return { ...plan, body: [{ type: 'reasoning', text: pieces.join(''), pieces, closed: true }, ...plan.body] }
}
