import { type Clock, systemClock } from '../model/clock.ts'
import type { Model, ModelSettings, ToolSpec } from '../model/model.ts'
import { type ReadySchema, readySchema, type Schema } from '../schema/schema.ts'
import { checkOptions, is, type OptionSchemas } from '../text/options.ts'
import { excerpt } from '../text/words.ts'
import { childRuntime } from './children/parent-call.ts'
import type { Policy } from './core/policy.ts'
import { statuses } from './core/state.ts'
import type { Telemetry } from './observer.ts'
import { memoryStore } from './stores/memory.ts'
import { type ListOptions, portOf, type Store, type StorePort } from './stores/store.ts'
import type { Tool } from './tool.ts'

export interface RuntimeOptions<Output extends Schema | undefined = undefined> {
  model: Model
  /** Tried in order when the model before cannot answer. */
  fallbacks?: readonly Model[]
  /** Memory if left out. */
  store?: Store
  instructions?: string
  tools?: Readonly<Record<string, Tool>>
  settings?: ModelSettings
  /**
   * The final reply must be JSON that passes this schema.
   *
   * It may stand in one fenced block. If it does not fit, `send` the `reason.message` to ask again.
   */
  output?: Output
  /** For each exchange. 50 if left out. */
  maxTurns?: number
  /** For each exchange. Time with the status `waiting` does not count. None if left out. */
  deadlineMs?: number
  /** The longest silence in a reply. 5 minutes if left out. */
  silenceTimeoutMs?: number
  /** For each call. 10 minutes if left out. */
  toolTimeoutMs?: number
  /** How many calls may run at once. 16 if left out. */
  concurrency?: number
  /** Longer text in a result is cut. 64 KiB if left out. */
  maxToolOutputBytes?: number
  /** One budget for each turn, across all models. */
  retry?: {
    /** 3, and one more for each fallback, if left out. */
    maxAttempts?: number
    /** All waits together. 60 seconds if left out. */
    maxWaitMs?: number
    /** The first wait, which then doubles, unless the provider names one. 500 ms if left out. */
    baseDelayMs?: number
  }
  /** For an interrupted call that is not idempotent: `wait` for `recordOutcome` (the default), or `tell_model`. */
  onUnknownOutcome?: Policy['onUnknownOutcome']
  /** From `openTelemetry()` in `tableread/otel`. */
  telemetry?: Telemetry
  clock?: Clock
}

export interface ReadyTool extends Tool<unknown, unknown> {
  schema: ReadySchema
  /** Starting a call again resumes its child run, and does nothing else: no code of the user's is around it. */
  resumes: boolean
  [childRuntime]?: object
}

/** The options, checked and with their defaults. */
export interface Setup extends Omit<Policy, 'tools'> {
  ports: readonly Model[]
  store: StorePort
  clock: Clock
  telemetry?: Telemetry
  instructions?: string
  settings?: ModelSettings
  tools: ReadonlyMap<string, ReadyTool>
  toolSpecs: readonly ToolSpec[]
  output?: ReadySchema
  silenceTimeoutMs: number
  toolTimeoutMs: number
  maxToolOutputBytes: number
}

const runtimeSchemas: OptionSchemas<RuntimeOptions> = {
  model: is.anything,
  fallbacks: is.anything,
  store: is.withMethod('append', 'the result of memoryStore(), sqliteStore(path) or postgresStore(url)'),
  instructions: is.anything,
  tools: is.anything,
  settings: is.anything,
  output: is.anything,
  maxTurns: is.number(1),
  deadlineMs: is.number(1),
  silenceTimeoutMs: is.number(1),
  toolTimeoutMs: is.number(1),
  concurrency: is.number(1),
  maxToolOutputBytes: is.number(64),
  retry: is.anything,
  onUnknownOutcome: is.oneOf(['wait', 'tell_model']),
  telemetry: is.withMethod('observe', 'the result of openTelemetry() from tableread/otel'),
  clock: is.anything,
}

const retrySchemas = { maxAttempts: is.number(1), maxWaitMs: is.number(0), baseDelayMs: is.number(0) }

const toolSchemas = {
  description: is.anything,
  namespace: is.anything,
  input: is.anything,
  needsApproval: is.anything,
  idempotent: is.anything,
  alone: is.anything,
  timeoutMs: is.number(1),
  graceMs: is.number(0),
  execute: is.function,
}

const listSchemas: OptionSchemas<ListOptions> = {
  status: is.oneOf(statuses),
  limit: is.whole(0),
  offset: is.whole(0, Number.MAX_SAFE_INTEGER),
}

export function checkedListOptions(options: ListOptions): ListOptions {
  checkOptions('list', options, listSchemas)
  return options.limit ? { ...options, limit: Math.min(options.limit, Number.MAX_SAFE_INTEGER) } : options
}

function readyTool(name: string, tool: Tool): ReadyTool {
  const subject = `Tool "${excerpt(name)}"`
  if (!/^[\w-]{1,64}$/.test(name)) throw new TypeError(`${subject}: a name is 1 to 64 of a-z, A-Z, 0-9, _ and -.`)
  if (typeof tool?.execute !== 'function') throw new TypeError(`${subject} needs an "execute" function.`)
  checkOptions(subject, tool, toolSchemas)
  const schema = readySchema(tool.input, `The input of tool "${name}"`)
  if (schema.json.type !== 'object') throw new TypeError(`${subject}: providers need an input of type "object".`)
  const ready = { ...(tool as Tool<unknown, unknown>), schema, resumes: childRuntime in tool.execute }
  return ready.resumes ? { ...ready, [childRuntime]: Reflect.get(tool.execute, childRuntime) } : ready
}

export function setupOf(options: RuntimeOptions<Schema | undefined>): Setup {
  checkOptions('createRuntime', options, runtimeSchemas)
  const { retry = {}, onUnknownOutcome = 'wait' } = options
  checkOptions('retry', retry, retrySchemas)
  const ports = [options.model, ...(options.fallbacks ?? [])]
  if (ports.some((model) => typeof model?.stream !== 'function')) {
    throw new TypeError('A model needs a "stream" method. Wrap an AI SDK model in fromAiSdk() from tableread/ai-sdk.')
  }
  const tools = new Map(Object.entries(options.tools ?? {}).map(([name, tool]) => [name, readyTool(name, tool)]))
  return {
    ports,
    models: ports.map(({ name }) => name),
    store: portOf(options.store ?? memoryStore()),
    clock: options.clock ?? systemClock,
    telemetry: options.telemetry,
    instructions: options.instructions,
    settings: options.settings,
    tools,
    toolSpecs: [...tools].map(([name, { description, schema }]) => ({ name, description, inputSchema: schema.json })),
    output: options.output && readySchema(options.output, 'The output schema'),
    maxTurns: options.maxTurns ?? 50,
    deadlineMs: options.deadlineMs ?? Infinity,
    silenceTimeoutMs: options.silenceTimeoutMs ?? 300_000,
    toolTimeoutMs: options.toolTimeoutMs ?? 600_000,
    concurrency: options.concurrency ?? 16,
    maxToolOutputBytes: options.maxToolOutputBytes ?? 65_536,
    onUnknownOutcome,
    retry: {
      maxAttempts: retry.maxAttempts ?? 2 + ports.length,
      maxWaitMs: retry.maxWaitMs ?? 60_000,
      baseDelayMs: retry.baseDelayMs ?? 500,
    },
  }
}
