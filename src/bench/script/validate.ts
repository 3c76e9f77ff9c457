import * as v from 'valibot'
import { excerpt, nearest } from '../../text/words.ts'
import { ScriptError } from './errors.ts'
import type { Locator, ScriptPath } from './source.ts'

const maxIssuesShown = 10

function oneOf(words: Iterable<string>): string {
  return [...words].join(', ').replace(/, ([^,]*)$/, ' or $1')
}

/** `steps[2].call` as "step 3, call". */
function describePath(path: ScriptPath): string {
  return path
    .flatMap((key, index) => {
      const before = path[index - 1]
      if (typeof key === 'string') return key === 'steps' && typeof path[index + 1] === 'number' ? [] : excerpt(key, 60)
      if (before === undefined || before === 'steps' || before === 'embeddings') return `step ${key + 1}`
      return typeof before === 'number' ? `part ${key + 1}` : `item ${key + 1}`
    })
    .join(', ')
}

export function problemAt(locate: Locator, path: ScriptPath, problem: string): string {
  return [locate(path), describePath(path), problem].filter(Boolean).join(': ')
}

/** What providers and other tools call the same things. */
const synonyms = new Map([
  ...['arguments', 'input', 'parameters', 'params'].map((word) => [word, 'args'] as const),
  ...['tool', 'tool_call', 'tool_use', 'function_call'].map((word) => [word, 'call'] as const),
  ...['text', 'content', 'reply'].map((word) => [word, 'say'] as const),
  ...['stop', 'end_turn'].map((word) => [word, 'end'] as const),
  ['error', 'fail'],
  ['max_tokens', 'length'],
  ['times', 'repeat'],
  ...['delay', 'latency', 'speed'].map((word) => [word, 'pace'] as const),
])

/** For a key that is valid one level further in, where indentation or braces went wrong. */
function homeOf(key: string, siblings: object): string | undefined {
  const homes = {
    call: ['name', 'args', 'id', 'namespace', 'partial'],
    fail: ['kind', 'retryAfterMs', 'message', 'status', 'inStream'],
  }
  return Object.entries(homes).find(([part, keys]) => part in siblings && keys.includes(key))?.[0]
}

/** The right form, for the keys whose form is most often guessed wrong. */
const forms = new Map([
  ['call', 'Write call: { name: NAME, args: { … } }. Parallel calls are a list of such parts.'],
  ['rules', 'Write rules: { NAME: false } to switch one off, or rules: false for all.'],
  ['lanes', 'Write lanes: { NAME: { when: { … }, steps: [ … ] } }.'],
  ['pace', 'Give the milliseconds before each delta, as in pace: 30.'],
  ['repeat', 'Give a count, or "forever".'],
])

function choices(typed: string, valid: readonly string[]): string {
  const guess = valid.find((word) => word === synonyms.get(typed.toLowerCase())) ?? nearest(typed, valid)
  return `${guess ? `Did you mean "${guess}"? ` : ''}Valid here: ${valid.join(', ')}.`
}

const plainTypes: Record<string, string> = {
  string: 'text',
  Object: 'a map',
  Array: 'a list',
  number: 'a number',
  boolean: 'true or false',
}

function isMissingKey(issue: v.BaseIssue<unknown>): boolean {
  return issue.type === 'strict_object' && issue.expected !== 'never' && issue.path?.at(-1)?.origin === 'key'
}

/** A required key that is there, misspelt, is one mistake and not two. */
function isMisspelt(issue: v.BaseIssue<unknown>): boolean {
  const { input, key } = issue.path?.at(-1) ?? {}
  return isMissingKey(issue) && Object.keys(input ?? {}).some((typed) => nearest(typed, [String(key)]))
}

/** What would have been accepted. A union's own `expected` says "unknown" for its lazy branches. */
function typesOf(issue: v.BaseIssue<unknown>): string[] {
  if (issue.issues) return issue.issues.flatMap(typesOf)
  if (issue.type === 'custom') return ['Object']
  return (issue.expected ?? '').replace(/[()]/g, '').split(' | ')
}

interface Diagnosis {
  problem: string
  at: ScriptPath
  /** The key of `at` that the problem names. */
  key?: string
}

function explain(issue: v.BaseIssue<unknown>, schema: v.GenericSchema): Diagnosis {
  const at = issue.path?.map((step) => step.key as string | number) ?? []
  const key = String(at.at(-1))
  if (issue.type === 'custom') return { problem: issue.message, at }
  if (issue.type === 'strict_object' && issue.expected === 'never') {
    const valid = keysAt(schema, issue)
    const home = valid.includes('say') && homeOf(key, issue.path?.at(-1)?.input as object)
    if (home)
      return { problem: `"${key}" belongs inside "${home}", as in ${home}: { ${key}: … }.`, at: at.slice(0, -1), key }
    const prose =
      valid.includes('say') && !nearest(key, valid)
        ? ' If this is text with ": " in it, or a reply in JSON, put it in quotes.'
        : ''
    return { problem: `unknown key "${excerpt(key, 60)}". ${choices(key, valid)}${prose}`, at: at.slice(0, -1), key }
  }
  if (isMissingKey(issue)) return { problem: `"${key}" is missing.`, at: at.slice(0, -1) }
  if (issue.type === 'picklist' && typeof (issue.input ?? {}) !== 'object') {
    const valid = [...(issue.expected ?? '').matchAll(/"(.+?)"/g)].map((match) => match[1] as string)
    return { problem: `${excerpt(issue.received)} is not known. ${choices(String(issue.input), valid)}`, at }
  }
  if (key === 'version' && at.length === 1 && typeof issue.input === 'number' && issue.input > 1) {
    return { problem: `this release reads version 1, and the script is version ${issue.input}. Upgrade tableread.`, at }
  }
  if (issue.kind === 'validation') {
    const bound =
      issue.type === 'min_length'
        ? 'must not be empty'
        : `must be ${issue.expected?.replace('>=', 'at least ').replace('<=', 'at most ') ?? 'a whole number'}`
    return { problem: `${bound}.`, at }
  }
  const expected = typesOf(issue)
  const wanted = oneOf(new Set(expected.map((type) => plainTypes[type] ?? type)))
  const found = issue.input == null ? 'nothing' : (plainTypes[issue.received] ?? excerpt(issue.received))
  const quote =
    expected.includes('string') && typeof (issue.input ?? {}) !== 'object'
      ? ' If it is meant as text, put it in quotes.'
      : ''
  return { problem: `expected ${wanted}, found ${found}.${quote}`, at }
}

interface Walkable {
  entries?: Record<string, Walkable>
  wrapped?: Walkable
  item?: Walkable
  value?: Walkable
  getter?: (input: unknown) => Walkable
}

/** The keys that are valid in the object that an issue is about. */
function keysAt(root: v.GenericSchema, issue: v.BaseIssue<unknown>): string[] {
  let schema = root as unknown as Walkable
  let entries: Walkable['entries']
  for (const { input, key } of issue.path ?? []) {
    while (schema.getter ?? schema.wrapped) schema = schema.getter?.(input) ?? (schema.wrapped as Walkable)
    entries = schema.entries
    schema = entries?.[key as string] ?? schema.item ?? schema.value ?? schema
  }
  return Object.keys(entries ?? {}).filter((key) => key !== '$schema')
}

/** Throws one error that lists what is wrong with `input`, each with its place. */
export function validate(schema: v.GenericSchema, input: unknown, locate: Locator): void {
  const found = v.safeParse(schema, input).issues
  if (!found) return
  const telling = found.filter((issue) => !isMisspelt(issue))
  const issues = telling.length > 0 ? telling : found
  const lines = issues.slice(0, maxIssuesShown).map((issue) => {
    const { problem, at, key } = explain(issue, schema)
    const form = key === undefined && !isMissingKey(issue) ? forms.get(String(at.at(-1))) : undefined
    return problemAt(
      (path) => locate(key === undefined ? path : [...path, key]),
      at,
      form ? `${problem} ${form}` : problem,
    )
  })
  if (issues.length > maxIssuesShown) lines.push(`And ${issues.length - maxIssuesShown} more.`)
  throw new ScriptError(lines.join('\n'))
}
