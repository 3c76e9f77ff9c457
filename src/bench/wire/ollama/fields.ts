// The fields of a chat request, after the structs in Ollama's api/types.go. Go's decoder requires none of them, takes
// null anywhere, and passes over a field that it does not know, even one of another protocol.

import type { Violation } from '../../script/rule-names.ts'
import * as t from '../field-types.ts'

const strings = t.list(t.nullable(t.string))

const message = t.object({
  'role?': t.string,
  'content?': t.string,
  'thinking?': t.string,
  'images?': strings,
  'tool_calls?': t.list(
    t.object({
      'id?': t.string,
      'function?': t.object({ 'index?': t.integer(), 'name?': t.string, 'arguments?': t.anyObject }),
    }),
  ),
  'tool_name?': t.string,
  'tool_call_id?': t.string,
})

/** Versions differ in how deep they read a schema. All read this far. */
const property = t.object({ 'type?': t.either(t.string, strings), 'description?': t.string, 'enum?': t.anyList })

const tool = t.object({
  'type?': t.string,
  'function?': t.object({
    'name?': t.string,
    'description?': t.string,
    'parameters?': t.object({ 'type?': t.string, 'required?': strings, 'properties?': t.mapOf(t.nullable(property)) }),
  }),
})

const numericOptions = `num_keep seed num_predict top_k top_p min_p typical_p repeat_last_n temperature repeat_penalty
  presence_penalty frequency_penalty num_ctx num_batch num_gpu main_gpu num_thread`.split(/\s+/)

const ollamaFields = t.object({
  'model?': t.string,
  'messages?': t.list(message),
  'tools?': t.list(tool),
  'stream?': t.boolean,
  'think?': t.either(t.boolean, t.string),
  'keep_alive?': t.either(t.string, t.number()),
  'truncate?': t.boolean,
  'shift?': t.boolean,
  'logprobs?': t.boolean,
  'top_logprobs?': t.integer(0, 20),
  'options?': t.object({
    ...Object.fromEntries(numericOptions.map((name) => [`${name}?`, t.number()])),
    'stop?': t.strings,
    'use_mmap?': t.boolean,
  }),
})

const goKinds: Partial<Record<string, string>> = { integer: 'number', boolean: 'bool' }

export function flawsOf(json: unknown): t.Flaw[] {
  return t.flawsIn(json, ollamaFields, 'null is absent')
}

export function violationOf(flaw: t.Flaw): Violation {
  const rule = t.ruleOfFlaw[flaw.problem]
  const keys = t.keysOf(flaw.path).filter((key) => typeof key === 'string')
  const at = keys.join('.')
  if (flaw.problem === 'range') return { rule, message: `${at} must be between 0 and ${flaw.bounds.max}` }
  if (flaw.problem !== 'type') return { rule, message: `${at} is required` }
  const [got, expected] = [t.kindOf(flaw.got), flaw.expected.join(' or ')]
  // Options are read only when the model is loaded, and what fails there is a 500.
  if (keys[0] === 'options' && keys[1]) {
    return { rule, status: 500, message: `option "${keys[1]}" must be of type ${expected}` }
  }
  const message = `json: cannot unmarshal ${goKinds[got] ?? got} into Go struct field ChatRequest.${at} of type ${expected}`
  return { rule, message }
}
