import type { Violation } from '../../script/rule-names.ts'
import type { Envelope } from '../codec.ts'
import { findInSchema, optionalKeys, propertiesOf } from '../subschemas.ts'
import { historyViolations } from './history-rules.ts'
import type { AnthropicRequest } from './request.ts'

/** An escaped backslash and a whole pair are matched first, so that the group catches only a half. */
const surrogateEscapes = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi

function* loneSurrogates(text: string): Generator<Violation> {
  if (!text.includes('\\ud') && !text.includes('\\uD')) return
  for (const { 1: half, index } of text.matchAll(surrogateEscapes)) {
    if (!half) continue
    const lacking = /d[89ab]/i.test(half.slice(2, 4)) ? 'low' : 'high'
    const message = `The request body is not valid JSON: no ${lacking} surrogate in string: line 1 column ${index + 7} (char ${index + 6})`
    yield { rule: 'well-formed-text', message }
    return
  }
}

/** The names along a cycle of `$ref`s, if the schema has one. */
function referenceCycle(root: Record<string, unknown>): string[] | undefined {
  const references = new Map<string, string[]>()
  findInSchema(root, (schema, path) => {
    if (typeof schema.$ref !== 'string') return
    const owner = path[0] === '$defs' || path[0] === 'definitions' ? (path[1] as string) : '#'
    references.set(owner, references.get(owner) ?? [])
    references.get(owner)?.push(schema.$ref.split('/')[2] ?? '#')
  })
  const cleared = new Set<string>()
  const visit = (name: string, trail: string[]): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name]
    if (cleared.has(name) || trail.length > 200) return undefined
    for (const next of references.get(name) ?? []) {
      const cycle = visit(next, [...trail, name])
      if (cycle) return cycle
    }
    cleared.add(name)
    return undefined
  }
  return visit('#', [])
}

function* strictLimits(tools: NonNullable<AnthropicRequest['tools']>): Generator<Violation> {
  const broken = (message: string): Violation => ({ rule: 'strict-schema', message })
  let [strict, optional, unions] = [0, 0, 0]
  for (const [index, { input_schema: root, strict: isStrict }] of tools.entries()) {
    if (!isStrict || !root) continue
    strict++
    const cycle = referenceCycle(root)
    if (cycle) {
      yield broken(
        `tools.${index}.custom: Invalid schema: Circular reference detected in schema definitions: ${cycle.join(' -> ')}. Self-referencing or mutually-referencing definitions are not supported.`,
      )
    }
    findInSchema(root, (schema) => {
      optional += optionalKeys(schema).length
      const properties = Object.values(propertiesOf(schema)) as ({ type?: unknown; anyOf?: unknown } | null)[]
      unions += properties.filter((property) => Array.isArray(property?.type) || property?.anyOf).length
    })
  }
  if (strict > 20) {
    yield broken(
      `Too many strict tools (${strict}). The maximum number of strict tools supported is 20. Try reducing the number of tools marked as strict.`,
    )
  }
  if (optional > 24) {
    yield broken(
      `Schemas contains too many optional parameters (${optional}), which would make grammar compilation inefficient. Reduce the number of optional parameters in your tool schemas (limit: 24).`,
    )
  }
  if (unions > 16) {
    yield broken(
      `Schemas contains too many parameters with union types (${unions} parameters with type arrays or anyOf). This causes exponential compilation cost. Reduce the number of nullable or union-typed parameters (limit: 16 parameters with unions).`,
    )
  }
}

function* toolFields(tools: NonNullable<AnthropicRequest['tools']>): Generator<Violation> {
  const names = new Set<string>()
  for (const [index, { type, name, input_schema: schema }] of tools.entries()) {
    if (name && names.has(name)) yield { rule: 'duplicate-tool', message: 'tools: Tool names must be unique.' }
    if (name) names.add(name)
    if (type && type !== 'custom') continue
    const at = `tools.${index}.custom`
    if (!/^[a-zA-Z0-9_-]{1,128}$/.test(name ?? '')) {
      yield { rule: 'tool-name', message: `${at}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'` }
    }
    if (!schema) yield { rule: 'tool-schema', message: `${at}.input_schema: Field required` }
    else if (schema.type !== 'object') {
      const flaw = schema.type === undefined ? 'Field required' : "Input should be 'object'"
      yield { rule: 'tool-schema', message: `${at}.input_schema.type: ${flaw}` }
    }
  }
}

function* parameters(body: AnthropicRequest, betas = ''): Generator<Violation> {
  const { thinking, max_tokens: most, tool_choice: choice } = body
  const broken = (message: string): Violation => ({ rule: 'parameters', message })
  if (most == null) yield broken('max_tokens: Field required')
  if (thinking?.type !== 'enabled') return
  const budget = thinking.budget_tokens ?? 0
  if (budget < 1024) yield broken('thinking.enabled.budget_tokens: Input should be greater than or equal to 1024')
  // With interleaved thinking the budget covers a whole tool loop, and so may exceed one reply's limit.
  if (most != null && budget >= most && !betas.includes('interleaved-thinking')) {
    yield broken('`max_tokens` must be greater than `thinking.budget_tokens`.')
  }
  if (choice?.type === 'any' || choice?.type === 'tool') {
    yield broken('Thinking may not be enabled when tool_choice forces tool use.')
  }
}

export function* anthropicViolations(
  body: AnthropicRequest,
  { text, headers, model }: Envelope,
  thoughtBefore: ReadonlySet<string>,
): Generator<Violation> {
  yield* loneSurrogates(text)
  yield* historyViolations(body, body.model ?? model ?? '', thoughtBefore)
  yield* toolFields(body.tools ?? [])
  yield* strictLimits(body.tools ?? [])
  yield* parameters(body, headers['anthropic-beta'])
}
