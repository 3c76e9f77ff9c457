import type { Violation } from '../../../script/rule-names.ts'
import type { ReportedFailure } from '../../codec.ts'
import type { OpenAiError } from '../../openai.ts'
import type { ReasoningField } from '../reasoning.ts'
import type { ChatRequest } from '../request.ts'

/** What one mock remembers of the calls that it has sent in one dialect. */
export class SentCalls {
  readonly #hadReasoning = new Map<string, boolean>()
  #allHadReasoning: boolean | undefined

  note(id: string, hadReasoning: boolean): void {
    this.#hadReasoning.set(id, hadReasoning)
    this.#allHadReasoning = hadReasoning && (this.#allHadReasoning ?? true)
  }

  has(id: string): boolean {
    return this.#hadReasoning.has(id)
  }

  /**
   * Whether the client has reasoning to send back with this call. It has none where the step had none. An unknown id
   * may be its own name for any call, so that counts only if every call had some.
   */
  owesReasoning(id: string): boolean {
    return this.#hadReasoning.get(id) ?? this.#allHadReasoning ?? false
  }
}

/**
 * How one provider's Chat Completions differ from OpenAI's. Every dialect keeps the rules on roles and on the pairing of
 * calls and results, and only those other checks of OpenAI's that no compatible server is known to waive.
 */
export interface Dialect {
  /** Its hosts are this one and those under it. */
  host?: string
  /** Names that only this provider gives its models. */
  models?: RegExp

  reasoning: ReasoningField
  /** Whether a real reply to this request might have reasoning. It might, if this is left out. */
  reasons?(body: ChatRequest): boolean
  /** Fields of every reply and chunk. */
  head?: object
  /** A stream has the usage in the chunk with the finish reason, asked for or not. */
  usageWithFinish?: true

  /** Its own rules. */
  violations?(body: ChatRequest, sent: SentCalls): Iterable<Violation>
  /** Its own words for the rules that it shares. */
  wording?: Partial<Record<Violation['rule'], Pick<Violation, 'message' | 'code'>>>
  overflow?(tokens: number, limit: number): Pick<Violation, 'message' | 'code'>
  /** The failures that it reports unlike OpenAI. */
  failures?: Partial<Record<ReportedFailure['kind'], { status: number } & Partial<OpenAiError>>>
  /** The body of an HTTP error, if that is not `{ error }`. `rule` is given for a request that broke one. */
  errorBody?(error: OpenAiError, status: number, rule?: Violation['rule']): Record<string, unknown>
}
