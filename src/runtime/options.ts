import { type Clock, systemClock } from '../model/clock.ts'
import type { Model, ModelSettings, ToolSpec } from '../model/model.ts'
import { type ReadySchema, readySchema, type Schema } from '../schema/schema.ts'
import { refuseUnknown } from '../text/options.ts'
import { excerpt } from '../text/words.ts'
import { childRuntime } from './children/parent-call.ts'
import type { Policy } from './core/policy.ts'
import { statuses } from './core/state.ts'
import type { Telemetry } from './observer.ts'
import { memoryStore } from './stores/memory.ts'
import type { ListOptions, Store } from './stores/store.ts'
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
  /** The final reply must be JSON that passes this schema. */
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
  store: Store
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

const optionNames = `model fallbacks store instructions tools settings output maxTurns deadlineMs silenceTimeoutMs
  toolTimeoutMs concurrency maxToolOutputBytes retry onUnknownOutcome telemetry clock`.split(/\s+/)
const toolOptionNames = 'description namespace input needsApproval idempotent alone timeoutMs graceMs execute'.split(
  ' ',
)

function atLeast(least: number, name: string, value: number): number {
  if (typeof value === 'number' && value >= least) return value
  throw new RangeError(`${name} must be a number, ${least} or more, not ${excerpt(String(value))}.`)
}

export function checkedListOptions(options: ListOptions): ListOptions {
  refuseUnknown(options, ['status', 'limit', 'offset'], 'list')
  if (options.limit === Infinity) options = { ...options, limit: Number.MAX_SAFE_INTEGER }
  const { status = 'running', limit = 0, offset = 0 } = options
  if (!statuses.includes(status)) {
    throw new TypeError(`A status is one of ${statuses.join(', ')}, not "${excerpt(String(status))}".`)
  }
  if (![limit, offset].every((count) => Number.isSafeInteger(count) && count >= 0)) {
    throw new RangeError('limit and offset must be whole numbers, 0 or more.')
  }
  return options
}

function readyTool(name: string, tool: Tool): ReadyTool {
  const subject = `Tool "${excerpt(name)}"`
  if (!/^[\w-]{1,64}$/.test(name)) throw new TypeError(`${subject}: a name is 1 to 64 of a-z, A-Z, 0-9, _ and -.`)
  if (typeof tool?.execute !== 'function') throw new TypeError(`${subject} needs an "execute" function.`)
  refuseUnknown(tool, toolOptionNames, subject)
  atLeast(1, `${subject}: timeoutMs`, tool.timeoutMs ?? 1)
  atLeast(0, `${subject}: graceMs`, tool.graceMs ?? 0)
  const schema = readySchema(tool.input, `The input of tool "${name}"`)
  if (schema.json.type !== 'object') throw new TypeError(`${subject}: providers need an input of type "object".`)
  const ready = { ...(tool as Tool<unknown, unknown>), schema, resumes: childRuntime in tool.execute }
  return ready.resumes ? { ...ready, [childRuntime]: Reflect.get(tool.execute, childRuntime) } : ready
}

export function setupOf(options: RuntimeOptions<Schema | undefined>): Setup {
  refuseUnknown(options, optionNames, 'createRuntime')
  const { retry = {}, onUnknownOutcome = 'wait' } = options
  refuseUnknown(retry, ['maxAttempts', 'maxWaitMs', 'baseDelayMs'], 'retry')
  if (onUnknownOutcome !== 'wait' && onUnknownOutcome !== 'tell_model') {
    throw new TypeError('onUnknownOutcome must be "wait" or "tell_model".')
  }
  const ports = [options.model, ...(options.fallbacks ?? [])]
  if (ports.some((model) => typeof model?.stream !== 'function')) {
    throw new TypeError('A model needs a "stream" method. Wrap an AI SDK model in fromAiSdk() from tableread/ai-sdk.')
  }
  if (options.telemetry && typeof options.telemetry.observe !== 'function') {
    throw new TypeError('telemetry must be the result of openTelemetry() from tableread/otel.')
  }
  if (options.store && typeof options.store.append !== 'function') {
    throw new TypeError('store must be the result of memoryStore(), sqliteStore(path) or postgresStore(url).')
  }
  const tools = new Map(Object.entries(options.tools ?? {}).map(([name, tool]) => [name, readyTool(name, tool)]))
  return {
    ports,
    models: ports.map(({ name }) => name),
    store: options.store ?? memoryStore(),
    clock: options.clock ?? systemClock,
    telemetry: options.telemetry,
    instructions: options.instructions,
    settings: options.settings,
    tools,
    toolSpecs: [...tools].map(([name, { description, schema }]) => ({ name, description, inputSchema: schema.json })),
    output: options.output && readySchema(options.output, 'The output schema'),
    maxTurns: atLeast(1, 'maxTurns', options.maxTurns ?? 50),
    deadlineMs: atLeast(1, 'deadlineMs', options.deadlineMs ?? Infinity),
    silenceTimeoutMs: atLeast(1, 'silenceTimeoutMs', options.silenceTimeoutMs ?? 300_000),
    toolTimeoutMs: atLeast(1, 'toolTimeoutMs', options.toolTimeoutMs ?? 600_000),
    concurrency: atLeast(1, 'concurrency', options.concurrency ?? 16),
    maxToolOutputBytes: atLeast(64, 'maxToolOutputBytes', options.maxToolOutputBytes ?? 65_536),
    onUnknownOutcome,
    retry: {
      maxAttempts: atLeast(1, 'retry.maxAttempts', retry.maxAttempts ?? 2 + ports.length),
      maxWaitMs: atLeast(0, 'retry.maxWaitMs', retry.maxWaitMs ?? 60_000),
      baseDelayMs: atLeast(0, 'retry.baseDelayMs', retry.baseDelayMs ?? 500),
    },
  }
}
