/** The tasks, the options or the results folder cannot be used. */
export class EvalSetupError extends Error {
  override readonly name = 'EvalSetupError'
}

/** What kept a trial from being scored. The union is open: later releases may add causes. */
type ErrorCause = 'model' | 'tests' | 'tests_timeout' | 'judge' | 'sandbox' | 'agent'

/** Something other than the agent went wrong, so the trial is neither a pass nor a fail. */
export class TrialError extends Error {
  override readonly name = 'TrialError'
  readonly kind: ErrorCause

  constructor(kind: ErrorCause, message: string) {
    super(message)
    this.kind = kind
  }
}
