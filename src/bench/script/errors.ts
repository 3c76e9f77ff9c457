import { masker } from '../../secrets/masker.ts'

/** The script itself is wrong. The command line exits with 2 for it. */
export class ScriptError extends Error {
  override readonly name = 'ScriptError'
}

/** The agent did not do what the script or an assertion expects. The command line exits with 1 for it. */
export class VerifyError extends Error {
  override readonly name = 'VerifyError'

  /** The message quotes what the agent sent, so it is masked. */
  constructor(message = '') {
    super(masker().text(message))
  }
}

/** A check that has nothing to judge, so that its negation does not hold either. */
export class UndecidedError extends VerifyError {}

export const optionsGoInTheScript =
  ' Steps and options go in the script itself, as in { steps: [...], follow: "history" }.'
