import { VerifyError } from './errors.ts'
import type { Gate } from './gates.ts'
import type { Playback } from './playback.ts'
import type { CapturedRequest, CapturedResult } from './request.ts'
import { resultOf } from './results.ts'
import { problemsOf, requestProblems } from './verify.ts'

/** What `scriptedModel` and `mockProvider` both offer to a test. */
export interface Bench extends AsyncDisposable {
  /** Every request for a reply, in order of arrival. */
  readonly requests: readonly CapturedRequest[]
  /** What the agent sent back for a call: the latest, if its step was served again. Throws if there is none. */
  resultOf(callId: string): CapturedResult
  gate(name: string): Gate
  /**
   * Throws for an unscripted request, a rejected request, an unknown route or an unused step, even if the agent
   * swallowed the error, and for each of the script's `expect.results` and `expect.files` that does not hold.
   */
  verify(): void
  /** Ends the replies that are still held or stalled. It does not verify; disposal does both. */
  close(): Promise<void>
}

/**
 * Verifies when the test asks, and once more when it is over. By then the test may have left its working directory, or
 * removed the files that it has verified.
 */
export class Verifier {
  readonly playback: Playback
  #folder = process.cwd()
  #isVerified = false

  constructor(playback: Playback) {
    this.playback = playback
  }

  /** Call it when a request arrives. */
  noteRequest(): void {
    this.#folder = process.cwd()
    this.#isVerified = false
  }

  problemsNow(): string[] {
    const problems = problemsOf(this.playback)
    this.#isVerified = problems.length === 0
    return problems
  }

  problemsAtEnd(): string[] {
    return this.#isVerified ? requestProblems(this.playback) : problemsOf(this.playback, this.#folder)
  }
}

const verifierKey = Symbol.for('tableread.verifier')

function refuse(problems: readonly string[]): void {
  if (problems.length > 0) throw new VerifyError(problems.join('\n\n'))
}

/** Joins a Bench's members to those of one of its two forms. */
export function benchOver<Own extends object>(
  verifier: Verifier,
  own: Own,
  hangUp: () => Promise<void> | void,
): Bench & Own {
  const { playback } = verifier
  const close = async (): Promise<void> => {
    playback.close()
    await hangUp()
  }
  const bench: Bench & Own = {
    ...own,
    requests: playback.requests,
    resultOf: (callId) => resultOf(playback, callId),
    gate: (name) => playback.gate(name),
    verify: () => refuse(verifier.problemsNow()),
    close,
    async [Symbol.asyncDispose]() {
      await close()
      refuse(verifier.problemsAtEnd())
    },
  }
  return Object.defineProperty(bench, verifierKey, { value: verifier })
}

export function verifierOf(bench: Bench): Verifier {
  const verifier = (bench as { [verifierKey]?: Verifier } | undefined)?.[verifierKey]
  if (!verifier) throw new TypeError('Expected the result of mockProvider() or scriptedModel().')
  return verifier
}

export function playbackOf(bench: Bench): Playback {
  return verifierOf(bench).playback
}
