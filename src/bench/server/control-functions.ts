import { field } from '../../model/fields.ts'
import type { Part, StepFunction } from '../script/format.ts'
import type { CapturedRequest } from '../script/request.ts'
import { ControlError } from './control-error.ts'

// A step function in a posted script runs in the client. The script has `{ "function": NAME }` in its place. When a
// request reaches that step, the call waits here until the client fetches it and posts the reply. So the server runs no
// code of the client's, and opens no connection.

export interface FunctionCall {
  number: number
  function: string
  request: CapturedRequest
}

type Reply = Part | readonly Part[]

/** Puts functions in the places of their names, in a script that has not been checked yet. */
export function reviveFunctions(script: object, named: (name: string) => StepFunction): void {
  const lanes = Object.values(field(script, 'lanes') ?? {})
  for (const steps of [script, ...[script, ...lanes].map((owner) => field(owner, 'steps'))].filter(Array.isArray)) {
    for (const list of [steps, ...steps.filter(Array.isArray)]) {
      for (const [index, part] of list.entries()) {
        const name = field(part, 'function')
        if (typeof name === 'string' && Object.keys(part).length === 1) list[index] = named(name)
      }
    }
  }
}

export class RemoteFunctions {
  /** The client's name for this script, so that one who waits for an earlier script takes none of its calls. */
  readonly key: string
  readonly #unfetched: FunctionCall[] = []
  readonly #unanswered = new Map<number, PromiseWithResolvers<Reply>>()
  readonly #waiting = new Set<(call: FunctionCall | undefined) => void>()

  constructor(key: string) {
    this.key = key
  }

  readonly revive = (script: object): void => reviveFunctions(script, (name) => this.#named(name))

  #named(name: string): StepFunction {
    return (request) => {
      const call = { number: request.number, function: name, request }
      const reply = Promise.withResolvers<Reply>()
      this.#unanswered.set(call.number, reply)
      const [give] = this.#waiting
      if (give) give(call)
      else this.#unfetched.push(call)
      return reply.promise
    }
  }

  /** The oldest call that nobody has fetched. It is undefined if `until` is aborted or the script ends first. */
  async next(until: AbortSignal): Promise<FunctionCall | undefined> {
    if (this.#unfetched.length > 0) return this.#unfetched.shift()
    return new Promise((resolve) => {
      const give = (call?: FunctionCall): void => {
        this.#waiting.delete(give)
        resolve(call)
      }
      this.#waiting.add(give)
      until.addEventListener('abort', () => give())
    })
  }

  answer(number: number, answer: unknown): void {
    const reply = this.#unanswered.get(number)
    if (!reply) throw new ControlError('no_request', `Request ${number} is not waiting for a function.`)
    this.#unanswered.delete(number)
    const error = field(answer, 'error')
    if (typeof error === 'string') reply.reject(new Error(error))
    else reply.resolve(field(answer, 'reply') as Reply)
  }

  close(): void {
    for (const give of this.#waiting) give(undefined)
    for (const reply of this.#unanswered.values()) reply.reject(new Error('The script was closed first.'))
  }
}
