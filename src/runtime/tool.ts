import type { Item } from '../model/items.ts'
import type { Infer, Schema } from '../schema/schema.ts'

/** What a tool knows of its call. */
export interface ToolContext<Context = unknown> {
  /** Aborted on cancel, on timeout, and when the runtime closes. */
  readonly signal: AbortSignal
  readonly runId: string
  readonly callId: string
  /**
   * The same each time this call is started, and different for every other call.
   *
   * It is `RUN_ID:CALL_ID:INSTANCE`, where the instance is random, so a run that reuses an id shares no keys with the
   * old one. Runs from journal format 1 keep `RUN_ID:CALL_ID`.
   */
  readonly idempotencyKey: string
  /** What the run was started with. */
  readonly context: Context
  /** The conversation up to and including this call's turn. */
  readonly history: readonly Item[]
}

export interface Tool<Args = never, Context = never> {
  description?: string
  /** Where the tool comes from, for telemetry. The model never sees it. */
  namespace?: string
  /** The arguments. They must be an object. */
  input: Schema
  /** Holds the call until a person approves it. A function that throws rejects the call. */
  needsApproval?: boolean | ((args: Args, call: ToolContext<Context>) => boolean | Promise<boolean>)
  /** Running it again with the same `idempotencyKey` does no harm, so an interrupted call is simply repeated. */
  idempotent?: boolean
  /**
   * It runs after the calls before it and before the calls after it, and overlaps none.
   *
   * If a call ignores its signal and runs on after a timeout, a later call waits for it when either is `alone`.
   */
  alone?: boolean
  /** In place of the runtime's `toolTimeoutMs`. */
  timeoutMs?: number
  /** How long a cancel or a timeout waits for the tool to stop. By default it does not wait. */
  graceMs?: number
  /**
   * Gives text, a list of content, or any JSON value. What it throws is told to the model.
   *
   * Content is `{ type: 'text', text }`, or `{ type: 'image' | 'file', mediaType }` with base64 `data` or a `url`.
   * Nothing is reported as "Done.", and what JSON cannot hold as an error which says that the tool ran to its end.
   */
  execute: (args: Args, call: ToolContext<Context>) => unknown
}

/** Defines a tool, and gives its functions the type of its `input`. */
export function tool<const Input extends Schema, Context = unknown>(
  definition: Omit<Tool<Infer<Input>, Context>, 'input'> & { input: Input },
): Tool<Infer<Input>, Context> {
  return definition
}
