// The other legal ways in which real servers deliver a reply. docs/shapes.md gives the evidence for each.
// A label may have several entries, for protocols on which it has other senders or takes another form.
// A protocol has only the shapes that any server may send, until an entry here gives evidence of another.

import type { WireShape } from '../../bench/script/format.ts'
import { spaced } from '../../bench/script/plan.ts'
import { blocksOf, type CallBlock, type Plan } from '../../bench/script/reply.ts'
import { type CapturedRequest, demandsCall, type Protocol, protocols as wires } from '../../bench/script/request.ts'
import { commonest } from '../../bench/wire/protocols.ts'
import { isObject } from '../../model/fields.ts'
import {
  addedText,
  escaped,
  isAscii,
  isJsonCall,
  withArguments,
  withLongIds,
  withReasoning,
  withText,
  withTrailingDelta,
} from './shaped-plans.ts'
import { traitsOf } from './traits.ts'

/** A reply that is due, and the request that it answers. */
export interface DueReply {
  request: CapturedRequest
  plan: Plan
  calls: CallBlock[]
  /** The first reply of its conversation. A shape that has no bearing on the content is tried only there. */
  isFirst: boolean
}

export interface Shape {
  label: string
  protocols: readonly CapturedRequest['protocol'][]
  /** False where it would change nothing, or where no server would send it. */
  applies(due: DueReply): boolean
  /** For a story, following "The model calls refund, ". */
  telling: string
  /** Follows "known to be sent by". */
  sentBy: string
  wire?: WireShape
  apply?(plan: Plan, due: DueReply): Plan
  /** The text that it puts beside the calls. */
  adds?(due: DueReply): string | undefined
}

function fieldAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((outer, key) => (isObject(outer) ? outer[key] : undefined), value)
}

function isSse(request: CapturedRequest): boolean {
  return request.stream && (traitsOf(request).streamsEvents?.(request) ?? true)
}

function opensStream({ request, isFirst }: DueReply): boolean {
  return isFirst && isSse(request)
}

function streamsCalls({ request, calls }: DueReply, least = 1): boolean {
  return isSse(request) && calls.filter((call) => isJsonCall(call, request)).length >= least
}

/** Nothing stands between or after the calls, so their events can be moved without changing the reply's order. */
function endsInCalls({ plan, calls }: DueReply): boolean {
  return plan.body.slice(-calls.length).every(({ type }) => type === 'call')
}

function hasStrictTool({ raw }: CapturedRequest): boolean {
  const tools = fieldAt(raw?.body, 'tools')
  return Array.isArray(tools) && tools.some((tool) => fieldAt(tool, 'function', 'strict'))
}

function respells({ request, calls }: DueReply, respell: (args: string) => string): boolean {
  return calls.some((call) => isJsonCall(call, request) && respell(call.args) !== call.args)
}

function respelling(respell: (args: string) => string): Pick<Shape, 'applies' | 'apply'> {
  return {
    applies: (due) => respells(due, respell),
    apply: (plan, { request }) => withArguments(plan, request, respell),
  }
}

function emptied(args: string): string {
  return args === '{}' ? '' : args
}

function has({ plan }: DueReply, type: 'text' | 'reasoning'): boolean {
  return plan.body.some((block) => block.type === type)
}

/** A forced call comes with no text, and under an output schema all text is JSON. */
function maySpeak({ request, calls }: DueReply): boolean {
  return calls.length > 0 && !demandsCall(request) && !request.outputSchema
}

/** A character can be split only if it takes several bytes. */
function textToSplit(due: DueReply): string | undefined {
  const texts = blocksOf(due.plan).map((block) => (block.type === 'call' ? block.args : block.text))
  return maySpeak(due) && texts.every(isAscii) ? addedText(due.plan) : undefined
}

function reasoningFirst(protocol: Protocol): Shape {
  const { sentBy, mayCome, isShown } = traitsOf({ protocol }).reasoning
  return {
    label: 'reasoning first',
    protocols: protocol === commonest ? [protocol, 'model'] : [protocol],
    applies: (due) => !has(due, 'reasoning') && mayCome(due.request),
    telling: 'after some reasoning',
    sentBy,
    apply: (plan, { request }) => withReasoning(plan, isShown?.(request) ?? true),
  }
}

/** In the order in which they are tried. */
export const shapes: readonly Shape[] = [
  {
    label: 'text beside calls',
    protocols: [...wires, 'model'],
    applies: (due) => maySpeak(due) && !has(due, 'text'),
    telling: 'after a line of text',
    sentBy: 'Claude, DeepSeek, Mistral and most other models',
    adds: ({ plan }) => addedText(plan),
    apply: withText,
  },
  // A shape that includes another comes after it, so that the simpler one is blamed.
  {
    label: 'split bytes',
    protocols: wires,
    applies: () => true,
    telling: 'in reads that end inside an event or a character',
    sentBy: 'any server, since the network chooses the reads',
    wire: 'split-bytes',
    adds: textToSplit,
    apply: (plan, due) => (textToSplit(due) ? withText(plan) : plan),
  },
  ...wires.map(reasoningFirst),
  {
    label: 'stop with calls',
    protocols: ['chat', 'model'],
    applies: ({ plan: { ending } }) => ending.type === 'stop' && ending.reason === 'tool_calls',
    telling: 'with the stop reason of a final answer',
    sentBy: "Gemini's OpenAI endpoint and gpt-4o",
    apply: (plan) => ({ ...plan, ending: { type: 'stop', reason: 'end' } }),
  },
  {
    label: 'whole calls',
    protocols: ['chat'],
    applies: streamsCalls,
    telling: 'all in the chunk that has the finish reason',
    sentBy: 'Mistral',
    wire: 'whole-calls',
  },
  {
    label: 'whole calls',
    protocols: ['responses'],
    applies: streamsCalls,
    telling: 'with the arguments in the closing events and in no delta',
    sentBy: 'gpt-5.3-codex-spark',
    wire: 'whole-calls',
  },
  {
    label: 'whole calls',
    protocols: ['gemini'],
    applies: (due) => isSse(due.request) && due.calls.length > 1 && endsInCalls(due),
    telling: 'all in one chunk',
    sentBy: 'gemini-2.5-flash',
    wire: 'whole-calls',
  },
  {
    label: 'whole calls',
    protocols: ['ollama'],
    applies: (due) => due.request.stream && due.calls.length > 0 && endsInCalls(due),
    telling: 'all in the line that is done',
    sentBy: 'Ollama, when it parses them from the last token',
    wire: 'whole-calls',
  },
  {
    label: 'interleaved calls',
    protocols: ['chat'],
    // OpenAI's SDK parses a strict tool's arguments as soon as the next call opens, and OpenAI gives it no cause not to.
    applies: (due) => streamsCalls(due, 2) && !hasStrictTool(due.request),
    telling: 'with the pieces of the calls in turn',
    sentBy: 'gateways that translate another protocol',
    wire: 'interleaved-calls',
  },
  {
    label: 'interleaved calls',
    protocols: ['responses'],
    applies: (due) => streamsCalls(due, 2) && endsInCalls(due),
    telling: 'opening every call before it closes the first',
    sentBy: "OpenCode's Go gateway",
    wire: 'interleaved-calls',
  },
  {
    label: 'trailing delta',
    protocols: ['chat', 'model'],
    applies: streamsCalls,
    telling: 'with spaced arguments, and a delta of one space after they are whole',
    sentBy: 'Kimi K2.6 through OpenRouter',
    apply: (plan, { request }) => withTrailingDelta(plan, request),
  },
  {
    label: 'spaced arguments',
    protocols: ['chat', 'anthropic'],
    ...respelling(spaced),
    // Chat's streams have `trailing delta`, and only a stream of Anthropic's shows the spelling.
    applies: (due) => due.request.stream === (due.request.protocol === 'anthropic') && respells(due, spaced),
    telling: 'with spaces in the JSON',
    sentBy: 'Claude, DeepSeek and Mistral',
  },
  {
    label: 'escaped arguments',
    protocols: ['chat', 'model'],
    ...respelling(escaped),
    telling: 'with \\u escapes in the JSON',
    sentBy: 'vLLM',
  },
  {
    label: 'no arguments',
    protocols: ['chat', 'model'],
    ...respelling(emptied),
    telling: 'with "" in place of {}',
    sentBy: 'Claude through OpenAI-compatible endpoints',
  },
  {
    label: 'no arguments',
    protocols: ['gemini'],
    applies: ({ request, calls }) => (!request.stream || isSse(request)) && calls.some(({ args }) => args === '{}'),
    telling: 'with no "args" in place of {}',
    sentBy: 'Gemini on Vertex',
    wire: 'no-arguments',
  },
  {
    label: 'long ids',
    protocols: ['chat', 'model'],
    // The test may look for an id that its script gave.
    applies: ({ calls }) => calls.length > 0 && calls.every(({ id }) => id === ''),
    telling: 'under long ids with punctuation',
    sentBy: 'OpenRouter and Kimi',
    wire: 'long-ids',
    apply: withLongIds,
  },
  {
    label: 'long ids',
    protocols: ['responses'],
    applies: ({ calls }) => calls.length > 0 && calls.every(({ id }) => id === ''),
    telling: 'under long ids with punctuation',
    sentBy: 'gateways such as LiteLLM, which pass on the ids of a model like Kimi',
    wire: 'long-ids',
    apply: withLongIds,
  },
  {
    label: 'no ids',
    protocols: ['gemini'],
    applies: ({ request, calls }) => (!request.stream || isSse(request)) && calls.length > 0,
    telling: 'with no id on a call',
    sentBy: 'most Gemini models',
    wire: 'no-ids',
  },
  {
    label: 'no ids',
    protocols: ['ollama'],
    applies: ({ calls }) => calls.length > 0,
    telling: 'with no id on a call',
    sentBy: 'older versions of Ollama',
    wire: 'no-ids',
  },
  {
    label: 'repeated ids',
    protocols: ['chat'],
    applies: streamsCalls,
    telling: "with the call's id, type and name in every delta",
    sentBy: 'MiniMax on NVIDIA NIM and other compatible servers',
    wire: 'repeated-ids',
  },
  {
    label: 'empty fields',
    protocols: ['chat'],
    applies: (due) => !due.request.stream || streamsCalls(due),
    telling: 'with "" or [] for the fields that do not apply',
    sentBy: 'Alibaba, Mistral and Venice',
    wire: 'empty-fields',
  },
  {
    label: 'null fields',
    protocols: ['chat'],
    applies: ({ request, calls }) => request.stream || calls.length === 0,
    telling: 'with null for the fields that do not apply',
    sentBy: 'Venice, SGLang and Mistral',
    wire: 'null-fields',
  },
  {
    label: 'early finish',
    protocols: ['chat'],
    applies: ({ request, plan, calls }) => request.stream && calls.length === 0 && !!blocksOf(plan).at(-1)?.pieces[0],
    telling: 'with the last words in the chunk that has the finish reason',
    sentBy: 'Mistral',
    wire: 'early-finish',
  },
  {
    label: 'late finish',
    protocols: ['gemini'],
    applies: ({ request, plan }) => isSse(request) && !!blocksOf(plan).at(-1)?.pieces[0],
    telling: 'with the finish reason in a later chunk of empty text',
    sentBy: 'Gemini 3',
    wire: 'late-finish',
  },
  {
    label: 'second finish',
    protocols: ['chat'],
    applies: opensStream,
    telling: 'with the role in every delta and the finish reason twice',
    sentBy: 'OpenRouter',
    wire: 'second-finish',
  },
  {
    label: 'empty choices',
    protocols: ['chat'],
    applies: opensStream,
    telling: 'after a chunk with no choices',
    sentBy: "Azure's content filter",
    wire: 'empty-choices',
  },
  {
    label: 'keep-alives',
    protocols: ['chat', 'responses', 'anthropic'],
    applies: ({ request, isFirst }) => isFirst && (request.stream || request.protocol === 'chat'),
    telling: 'among keep-alives',
    sentBy: 'OpenRouter, xAI and Anthropic',
    wire: 'keep-alives',
  },
  {
    label: 'other framing',
    protocols: ['chat', 'anthropic'],
    applies: opensStream,
    telling: 'with CRLF line ends and no space after "data:"',
    sentBy: 'Perplexity, Kimi and some gateways',
    wire: 'other-framing',
  },
  {
    label: 'done marker',
    protocols: ['responses'],
    applies: opensStream,
    telling: 'with "data: [DONE]" after the final event',
    sentBy: 'OpenRouter',
    wire: 'done-marker',
  },
]
