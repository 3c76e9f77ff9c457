import { excerpt, printable } from '../text/words.ts'

/**
 * What went wrong with a request to the runtime. The codes are open: later releases may add some.
 * A failed exchange is no error: `settled()` gives its reason.
 */
export type RuntimeErrorCode =
  | 'unknown_run'
  | 'run_exists'
  | 'run_busy'
  | 'not_pending'
  | 'compaction_failed'
  | 'closed'
  | 'store_damaged'
  | 'store_too_new'
  | 'store_full'
  | 'store_unavailable'

export class RuntimeError extends Error {
  override readonly name = 'RuntimeError'
  readonly code: RuntimeErrorCode

  constructor(code: RuntimeErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Trying again will not help: the run must be restored or deleted, or tableread upgraded. */
export function isUnreadable(error: unknown): boolean {
  return error instanceof RuntimeError && (error.code === 'store_damaged' || error.code === 'store_too_new')
}

// What every durable store says alike. `place` is its path, or its address without the password.

export function tooNew(place: string, found: number, supported: number): RuntimeError {
  const problem = `The store ${printable(place)} has format ${found}, which a newer release wrote`
  return new RuntimeError('store_too_new', `${problem}; this one reads up to ${supported}. Upgrade tableread.`)
}

export function damagedRun(place: string, runId: string, problem: string, options?: ErrorOptions): RuntimeError {
  const message = `Run "${excerpt(runId)}" in ${printable(place)} is damaged: ${problem}.`
  return new RuntimeError('store_damaged', `${message} Restore the store from a backup, or delete this run.`, options)
}
