import {
  checkMode,
  checkRequest,
  RetrievalError,
  type Retriever,
  type SearchMode,
  type SearchRequest,
  type SearchResult,
  searchModes,
} from '../../retrieval/port.ts'
import { checkOptions } from '../../text/options.ts'
import { didYouMean, excerpt, messageOf, plural } from '../../text/words.ts'
import { ScriptError, VerifyError } from '../script/errors.ts'
import { type Gate, GateState } from '../script/gates.ts'
import { locatorOf, rememberCallSite } from '../script/source.ts'
import { checkRounds, type RetrieverRound } from './rounds.ts'

export interface ScriptedRetriever extends Retriever, AsyncDisposable {
  /** Every search, in order of arrival. */
  readonly queries: readonly SearchRequest[]
  gate(name: string): Gate
  /** Throws for an unscripted search, a malformed search or an unused round, even if the caller swallowed the error. */
  verify(): void
  /** Fails the searches that are still held. It does not verify; disposal does both. */
  close(): Promise<void>
}

const maxShown = 5

class RetrieverPlayback {
  readonly queries: SearchRequest[] = []
  readonly #rounds: (ReturnType<typeof checkRounds>[number] & { uses: number; times: number })[]
  readonly #gates = new Map<string, GateState>()
  readonly #problems: string[] = []
  readonly #closing = new AbortController()
  readonly #modes: readonly SearchMode[]
  readonly #where: string

  constructor(rounds: readonly RetrieverRound[], modes: readonly SearchMode[], where: string) {
    this.#modes = modes
    this.#where = where
    this.#rounds = checkRounds(rounds, where).map((round) => {
      if (round.gate !== undefined) this.#gates.set(round.gate, new GateState(round.gate))
      return { ...round, uses: 0, times: round.repeat === 'forever' ? Infinity : (round.repeat ?? 1) }
    })
  }

  async search(request: SearchRequest, signal: AbortSignal | undefined): Promise<SearchResult> {
    const gone = AbortSignal.any(signal ? [signal, this.#closing.signal] : [this.#closing.signal])
    gone.throwIfAborted()
    const { query, mode, limit } = this.#admit(request)
    const round = this.#rounds.find(({ uses, times }) => uses < times)
    if (!round) {
      const problem = `("${excerpt(query)}") came after the last of ${plural(this.#rounds.length, 'round')}`
      throw new RetrievalError('rejected', this.#note(`${problem}${this.#where}.`))
    }
    round.uses++
    if (round.gate !== undefined) await this.#gates.get(round.gate)?.hold(gone)
    gone.throwIfAborted()
    if (round.fail) throw new RetrievalError(round.fail, `Scripted ${round.fail}.`)
    const passages = structuredClone(round.passages ?? [])
      .slice(0, limit)
      .map(({ id, text, metadata = {}, score }, rank) => ({ id, text, metadata, score: score ?? 1 / (rank + 1) }))
    return { mode, passages }
  }

  gate(name: string): Gate {
    const gate = this.#gates.get(name)
    if (gate) return gate
    throw new ScriptError(`No round has the gate "${excerpt(name)}".${didYouMean(name, [...this.#gates.keys()])}`)
  }

  verify(): void {
    const unused = this.#rounds.flatMap(({ uses, times, optional }, index) => {
      if (optional || uses >= (times === Infinity ? 1 : times)) return []
      const how = uses === 0 ? 'was never used' : `was used ${uses} of ${times} times`
      return `Round ${index + 1}${this.#where} ${how}. If that is right, mark it "optional".`
    })
    const problems = [...this.#problems, ...unused]
    if (problems.length === 0) return
    const more = problems.length > maxShown ? [`And ${problems.length - maxShown} more.`] : []
    throw new VerifyError([...problems.slice(0, maxShown), ...more].join('\n'))
  }

  close(): void {
    const closed = new RetrievalError('unavailable', 'The scripted retriever was closed.')
    for (const gate of this.#gates.values()) gate.giveUp(closed)
    this.#closing.abort(closed)
  }

  /** Refuses what an adapter would. A mode that the test itself left out is no failure of the test. */
  #admit(request: SearchRequest): Required<SearchRequest> {
    this.queries.push({ ...request })
    try {
      checkRequest(request)
      checkMode(request.mode, searchModes, 'The scripted retriever')
    } catch (error) {
      this.#note(`was refused: ${messageOf(error)}`)
      throw error
    }
    checkMode(request.mode, this.#modes, 'The scripted retriever')
    return checkRequest(request)
  }

  #note(problem: string): string {
    const message = `Search ${this.queries.length} ${problem}`
    this.#problems.push(message)
    for (const gate of this.#gates.values()) gate.giveUp(new VerifyError(message))
    return message
  }
}

/** A Retriever that answers each search with the next round. It offers every mode, unless `modes` lists fewer. */
export function scriptedRetriever(
  rounds: readonly RetrieverRound[],
  options: { modes?: readonly SearchMode[] } = {},
): ScriptedRetriever {
  checkOptions('scriptedRetriever', options, ['modes'])
  const { modes = searchModes } = options
  for (const mode of modes) checkMode(mode, searchModes, 'The scripted retriever')
  const site = locatorOf(undefined, rememberCallSite({}, scriptedRetriever))([])
  const playback = new RetrieverPlayback(rounds, modes, site ? ` (${site})` : '')
  return {
    modes,
    queries: playback.queries,
    search: (request, options) => playback.search(request, options?.signal),
    gate: (name) => playback.gate(name),
    verify: () => playback.verify(),
    close: async () => playback.close(),
    async [Symbol.asyncDispose]() {
      playback.close()
      playback.verify()
    },
  }
}
