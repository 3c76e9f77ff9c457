import * as v from 'valibot'
import { errorKinds } from '../../model/errors.ts'
import { stopReasons } from '../../model/model.ts'
import { cutKinds, wireShapes } from './format.ts'
import { dialectNames, protocols } from './request.ts'
import { ruleNames } from './rule-names.ts'

type Schema = v.GenericSchema

/**
 * A union that picks its branch by the kind of the input, so that an error points into that branch.
 * The JSON Schema generator passes no input, and gets every branch.
 */
function either(branches: Partial<Record<'string' | 'number' | 'boolean' | 'array' | 'object', Schema>>): Schema {
  const any = v.union(Object.values(branches))
  const kindOf = (input: unknown): string => (Array.isArray(input) ? 'array' : input === null ? 'null' : typeof input)
  return v.lazy((input) => branches[kindOf(input) as keyof typeof branches] ?? any)
}

/** Valibot takes a list for an object, and passes over keys that every object inherits. */
function mapOnly(schema: Schema, ownKeys: 'any' | 'checked' = 'checked'): Schema {
  const notAList = v.custom(() => false, 'expected a map, found a list.')
  return v.lazy((input) => {
    if (Array.isArray(input)) return notAList
    const reserved = ownKeys === 'checked' && Object.keys(input ?? {}).find((key) => key in {} || key === 'prototype')
    return reserved ? v.custom(() => false, `"${reserved}" cannot be a key here.`) : schema
  })
}

function fields(entries: v.ObjectEntries): Schema {
  return mapOnly(v.strictObject(entries))
}

function named(value: Schema): Schema {
  return mapOnly(v.record(v.string(), value))
}

function described(text: string, schema: Schema): v.OptionalSchema<Schema, undefined> {
  return v.optional(v.pipe(schema, v.description(text)))
}

const count = v.pipe(v.number(), v.integer(), v.minValue(0))
const positive = v.pipe(v.number(), v.integer(), v.minValue(1))
const name = v.pipe(v.string(), v.minLength(1))
const deltas = either({ string: v.string(), array: v.array(v.string()) })
const jsonObject = mapOnly(v.record(v.string(), v.unknown()), 'any')
const follow = described('How a request finds its step.', v.picklist(['order', 'history']))

const call = fields({
  name,
  args: described(
    'A string is sent as it is. A list of strings fixes the deltas.',
    either({ object: jsonObject, string: v.string(), array: v.array(v.string()) }),
  ),
  id: v.optional(v.string()),
  namespace: v.optional(name),
  partial: described('Leave the call unfinished.', v.boolean()),
})

const failure = fields({
  kind: v.picklist(errorKinds),
  retryAfterMs: v.optional(count),
  message: v.optional(v.string()),
  status: v.optional(v.pipe(v.number(), v.integer(), v.minValue(400), v.maxValue(599))),
  inStream: described('Send the error inside a 200 stream.', v.boolean()),
})

const kindOrFailure = either({ string: v.picklist(errorKinds), object: failure })
const repeat = described(
  'How many requests the step answers.',
  either({ number: positive, string: v.picklist(['forever']) }),
)
const optional = described('The step may go unused.', v.boolean())

const waitMs = v.pipe(v.number(), v.minValue(0), v.maxValue(3_600_000))
const pace = described(
  'Milliseconds before each delta.',
  either({ number: waitMs, object: fields({ deltaMs: v.optional(waitMs), firstMs: v.optional(waitMs) }) }),
)
const shape = v.picklist(wireShapes)

const partObject = fields({
  say: described('Text. A list of strings fixes the deltas.', deltas),
  think: described('Reasoning, signed where the protocol signs.', deltas),
  refuse: described('A refusal.', deltas),
  call: described('A tool call.', call),
  fail: described('An HTTP error or, after content, an error inside the stream.', kindOrFailure),
  cut: described('End the reply early: reset the socket, close it cleanly, or fall silent.', v.picklist(cutKinds)),
  stop: described('The stop reason.', v.picklist(stopReasons)),
  gate: described('Hold the reply here until the test releases this gate.', name),
  repeat,
  optional,
  usage: described(
    'Token counts to report.',
    fields({
      inputTokens: v.optional(count),
      outputTokens: v.optional(count),
      cachedInputTokens: v.optional(count),
      reasoningTokens: v.optional(count),
    }),
  ),
  raw: described(
    'Exact stream events for one protocol.',
    fields({
      protocol: v.picklist(protocols),
      events: v.array(either({ object: jsonObject, string: v.string() })),
    }),
  ),
  pace,
  shape: described('Other ways to put the same reply on the wire.', either({ string: shape, array: v.array(shape) })),
})

/** Functions exist only in TypeScript, so they are no branch of the JSON Schema. */
function orFunction(schema: Schema): Schema {
  return v.lazy((input) => (typeof input === 'function' ? v.function() : schema))
}

const part = orFunction(either({ string: v.string(), object: partObject }))

export const stepSchema = orFunction(either({ string: v.string(), object: partObject, array: v.array(part) }))

const steps = v.array(stepSchema)

const embeddingPart = {
  string: v.picklist(['vectors']),
  object: fields({ fail: described('The request fails.', kindOrFailure), repeat, optional }),
}
const embeddingStep = either({ ...embeddingPart, array: v.array(either(embeddingPart)) })

const lane = fields({
  when: fields({
    model: described('The model name, in which * matches anything.', name),
    header: described('Header names, and text that each value contains.', named(v.string())),
    noTools: described('The request offers no tools.', v.boolean()),
    contains: described('Text in the instructions or in an input.', name),
  }),
  steps,
  follow,
})

const tool = fields({
  description: v.optional(v.string()),
  input: described('The JSON Schema of its arguments.', jsonObject),
  result: described("Text, a value that is sent as JSON, or MCP's own { content, isError }.", v.unknown()),
  readOnly: described('It has no effect, so running it twice is no fault.', v.boolean()),
})

const contains = fields({ contains: v.string() })

const expectations = fields({
  rejected: described('Rules that the test means to see broken.', v.array(v.picklist(ruleNames))),
  files: described(
    'Paths to exact text, { contains }, or false for absent.',
    named(either({ string: v.string(), object: contains, boolean: v.literal(false) })),
  ),
  results: described(
    'Call ids to exact text or { contains }.',
    named(either({ string: v.string(), object: contains })),
  ),
  toolCalls: described("How many times each of the script's tools runs.", named(count)),
  exitCode: described('The exit code of the command. 0 if left out.', count),
})

const switchableRules = ruleNames.filter((rule) => rule !== 'request-shape')

const scriptObject = fields({
  $schema: v.optional(v.string()),
  version: described('The script format.', v.literal(1)),
  steps: v.pipe(steps, v.description('One step answers one request.')),
  follow,
  lanes: described('Side scripts, for titles, summaries, judges and subagents.', named(lane)),
  embeddings: described('The answers to the first requests for embeddings.', v.array(embeddingStep)),
  tools: described('Tools that are served over MCP, by name.', named(tool)),
  rules: described(
    'Request rules to switch off, or false for all.',
    either({
      boolean: v.literal(false),
      object: fields(Object.fromEntries(switchableRules.map((rule) => [rule, v.optional(v.boolean())]))),
    }),
  ),
  contextWindow: described('A limit in tokens, at four characters a token.', positive),
  dialect: described(
    "Whose Chat Completions to speak. By default the request's host or model tells.",
    v.picklist(dialectNames),
  ),
  pace,
  allowRoutes: described('Requests that may get a 404, as in "POST /v1/moderations".', v.array(name)),
  expect: v.optional(expectations),
})

export const scriptSchema = either({ object: scriptObject, array: steps })
