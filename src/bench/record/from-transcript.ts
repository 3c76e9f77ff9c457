import * as v from 'valibot'
import { errorKinds } from '../../model/errors.ts'
import { isObject } from '../../model/fields.ts'
import { stopReasons } from '../../model/model.ts'
import { excerpt } from '../../text/words.ts'
import { compile } from '../script/compile.ts'
import { ScriptError } from '../script/errors.ts'
import { cutKinds } from '../script/format.ts'
import { protocols } from '../script/request.ts'
import { ruleNames } from '../script/rule-names.ts'
import { type Recording, recordingOf, type Take } from './recording.ts'

// The parts of a transcript that a script needs. transcript.ts writes the format.

const newestVersion = 1
const words = v.optional(v.string())
const count = v.optional(v.number())
const rules = v.array(v.picklist(ruleNames))

const block = v.variant('type', [
  v.object({ type: v.picklist(['text', 'reasoning', 'refusal']), text: v.string(), closed: v.boolean() }),
  v.object({
    type: v.literal('call'),
    id: v.string(),
    name: v.string(),
    namespace: words,
    args: v.string(),
    partial: v.boolean(),
    closed: v.boolean(),
  }),
  v.object({
    type: v.literal('raw'),
    protocol: v.picklist(protocols),
    events: v.array(v.union([v.string(), v.record(v.string(), v.unknown())])),
  }),
])

const ending = v.variant('type', [
  v.object({ type: v.literal('stop'), reason: v.picklist(stopReasons) }),
  v.object({ type: v.literal('cut'), how: v.picklist(cutKinds) }),
  v.object({
    type: v.literal('fail'),
    kind: v.picklist(errorKinds),
    status: count,
    message: words,
    retryAfterMs: count,
    inStream: v.optional(v.boolean()),
  }),
])

const usage = v.object({ inputTokens: count, outputTokens: count, cachedInputTokens: count, reasoningTokens: count })

const request = v.object({
  number: v.number(),
  model: words,
  lane: words,
  instructions: count,
  tools: v.number(),
  outcome: v.picklist(['pending', 'answered', 'failed', 'cut', 'aborted', 'rejected', 'unscripted']),
  problem: v.optional(v.object({ rule: words, message: v.string() })),
  reply: v.optional(v.object({ blocks: v.array(block), ending, usage })),
  leftOut: v.optional(v.array(v.string())),
  breaks: v.optional(rules),
})

const condition = v.object({
  model: words,
  header: v.optional(v.record(v.string(), v.string())),
  noTools: v.optional(v.boolean()),
  contains: words,
})

const transcript = v.object({
  setup: v.optional(v.object({ lanes: v.array(v.object({ name: v.string(), when: condition })), rulesOff: rules })),
  requests: v.array(request),
  instructions: v.array(v.string()),
  tools: v.array(v.array(v.object({ name: v.string(), namespace: words }))),
})

/** The script that gives the replies of a transcript again. `name` is for messages. */
export function recordingOfTranscript(document: unknown, name: string): Recording {
  if (!isObject(document) || document.format !== 'tableread-transcript') {
    throw new ScriptError(`${name} is not a transcript. "tableread run --transcript" and "tableread eval" write them.`)
  }
  if (Number(document.version) > newestVersion) {
    const versions = `version ${Number(document.version)}, and this release reads up to ${newestVersion}`
    throw new ScriptError(`${name} is a transcript of ${versions}. Upgrade tableread.`)
  }
  const damaged = (how: string): ScriptError => new ScriptError(`${name} is a transcript, but it is damaged${how}`)
  const read = v.safeParse(transcript, document, { abortEarly: true })
  if (!read.success) {
    const [issue] = read.issues
    throw damaged(` at ${excerpt(v.getDotPath(issue) ?? 'the top')}: ${excerpt(issue.message, 200)}.`)
  }
  const { setup, requests, instructions, tools } = read.output
  const takes = requests.map(
    (each): Take => ({
      ...each,
      instructions: instructions[each.instructions ?? -1],
      tools: tools[each.tools] ?? [],
      items: [],
    }),
  )
  try {
    const recording = recordingOf(takes, setup)
    compile(recording.script)
    return recording
  } catch (error) {
    throw error instanceof ScriptError ? damaged(`: ${error.message}`) : error
  }
}
