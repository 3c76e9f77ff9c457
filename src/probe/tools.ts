import { parseObject } from '../model/fields.ts'
import type { CallItem, Item } from '../model/items.ts'
import type { ModelRequest, ToolSpec } from '../model/model.ts'
import { type Answer, type ProbeClient, Unanswered } from './client.ts'
import { broken, modelChoice, type ProbeFinding, passed } from './findings.ts'
import { quoted, stoppedShort, user } from './replies.ts'

const tool: ToolSpec = {
  name: 'locker_code',
  description: 'Gives the code of one locker.',
  inputSchema: {
    type: 'object',
    properties: { locker: { type: 'string', description: "The locker's colour" } },
    required: ['locker'],
    additionalProperties: false,
  },
}
const code = '7351'
/** The tool's description alone takes more tokens than this, beyond those of the plain request. */
const minToolTokens = 20
const callMarks = /<\|?(tool_?call|function)|\[TOOL_CALLS\]|"name"\s*:\s*"locker_code"/i

export const toolsFix =
  'Turn on tool calling in the server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and a --tool-call-parser), ' +
  'and use a model whose chat template has tools.'
export const parallelFix = 'Make the server take several calls in one turn, or have the agent ask for one at a time.'

const asking = (prompt: string): ModelRequest => ({ items: [user(prompt)], tools: [tool] })

function faultIn({ id, name, args }: CallItem): ProbeFinding | undefined {
  if (!id) return broken('A call has no id, so it cannot be answered.', toolsFix)
  if (name !== tool.name) return modelChoice(`The model called ${quoted(name)}, which was not offered.`)
  const parsed = parseObject(args)
  if (typeof parsed?.locker === 'string') return undefined
  if (!parsed && /\}\s*\{/.test(args)) {
    const fix = 'The server must give each streamed call an index of its own, and send its arguments once.'
    return broken(`Several sets of arguments came as one call: ${quoted(args)}.`, fix)
  }
  return modelChoice(`The model's arguments do not fit the tool: ${quoted(args)}.`)
}

/** A call ends its reply. A model that only talks about calls, or shows one in a code block, has made none. */
function isCallAsText(text: string): boolean {
  return callMarks.test(text) && text.includes(tool.name) && /[}\]>]$/.test(text.trimEnd())
}

function faultInCalls(answer: Answer): ProbeFinding | undefined {
  const { calls, text, stop } = answer
  if (calls.length === 0 && isCallAsText(text)) {
    return broken(`The model wrote a call, and the server passed it on as text: ${quoted(text)}.`, toolsFix)
  }
  if (calls.length === 0 && stop === 'tool_calls') return broken('The reply stops for calls, and has none.', toolsFix)
  if (new Set(calls.map(({ id }) => id)).size < calls.length) {
    return broken('Two calls have the same id.', 'The server must give each call an id of its own.')
  }
  return stoppedShort(answer) ?? calls.map(faultIn).find(Boolean)
}

function answering(client: ProbeClient, request: ModelRequest, { items, calls }: Answer): Promise<Answer> {
  const results = calls.map(({ id }): Item => ({ type: 'result', callId: id, content: `The code is ${code}.` }))
  return client.ask({ ...request, items: [...request.items, ...items, ...results] })
}

/** Where a call is required, a reply with none is the server's fault. Not every server lets one be required. */
async function forcing(client: ProbeClient, request: ModelRequest): Promise<Answer | undefined> {
  try {
    return await client.ask({ ...request, settings: { toolChoice: 'required' } })
  } catch (failure) {
    if (failure instanceof Unanswered && failure.error.kind === 'invalid_request') return undefined
    throw failure
  }
}

/** A chat template without tools leaves them out in silence. A model that then rambles is not at fault. */
function toolDropped({ calls, text, usage: { inputTokens } }: Answer, plain: Answer): ProbeFinding | undefined {
  const tooFew = inputTokens > 0 && inputTokens < plain.usage.inputTokens + minToolTokens
  if (calls.length > 0 || text === '' || !tooFew) return undefined
  const evidence = `the server counted ${inputTokens} tokens in, too few to hold the tool`
  return broken(`The model was not shown the tool: it made no call, and ${evidence}.`, toolsFix)
}

export async function roundTrip(client: ProbeClient, plain: Answer): Promise<ProbeFinding> {
  const request = asking('What is the code of the red locker? Use the tool, then tell me the code.')
  const free = await client.ask(request)
  const declined = free.calls.length === 0 && !faultInCalls(free)
  const answer = declined ? await forcing(client, request) : free
  const dropped = toolDropped(answer ?? free, plain)
  if (dropped) return dropped
  if (!answer) return modelChoice(`The model made no call, and the server cannot require one: ${quoted(free.text)}.`)
  const fault = faultInCalls(answer)
  if (fault) return fault
  if (answer.calls.length === 0) {
    return broken(`A call was required, and the server sent none: ${quoted(answer.text)}.`, toolsFix)
  }
  const last = await answering(client, request, answer)
  if (!last.text.includes(code)) {
    const said = last.calls.length > 0 ? 'called again' : `said ${quoted(last.text)}`
    return stoppedShort(last) ?? modelChoice(`The server took the result, "${code}", and the model ${said}.`)
  }
  if (declined) return modelChoice('The round trip works, but the model called the tool only when it had to.')
  return passed('The model called the tool, and used its result.')
}

export async function parallel(client: ProbeClient): Promise<ProbeFinding> {
  const request = asking('Get the codes of the red locker and the blue locker. Make both calls at once.')
  const answer = await client.ask(request)
  const fault = faultInCalls(answer)
  if (fault) return fault
  const { length } = answer.calls
  if (length < 2)
    return modelChoice(`The model made ${length === 0 ? 'no call' : 'one call'} where two were asked for.`)
  await answering(client, request, answer)
  return passed(`${length} calls came in one reply, and the server took their results.`)
}
