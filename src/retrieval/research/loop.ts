import type { Asking } from '../../judge/ask.ts'
import { judgeCounted, type Verdict } from '../../judge/evidence.ts'
import { addTo, type Cause, noTotals, type Totals } from '../../judge/outcomes.ts'
import type { RoleModels } from '../../judge/roles.ts'
import { unlessAborted } from '../../model/abort.ts'
import { checkOptions, is } from '../../text/options.ts'
import { plural } from '../../text/words.ts'
import { checkQuery, checkResult, type Hit, type SearchMode } from '../port.ts'
import { askFollowUp, isSearchable } from './follow-up.ts'
import { type Plan, planOf, planSchemas, type ResearchOptions } from './options.ts'
import { askReport } from './report.ts'

interface Round {
  query: string
  /** As the retriever reported it. */
  mode: SearchMode
  /** The ids that it returned, and those that no earlier round had. */
  found: string[]
  fresh: string[]
  /** Absent if the round brought nothing new, or was cancelled first. */
  verdict?: Verdict
}

interface Ending {
  /** Why the loop ended. The union is open. */
  stop: 'sufficient' | 'max_rounds' | 'nothing_new' | 'unreadable' | 'cancelled'
  reason: string
}

export interface Research extends Ending, Totals {
  /** What the last verdict made of the passages. `unassessed` means that nobody could tell. */
  evidence: 'sufficient' | 'insufficient' | 'unassessed'
  /** Never empty. Unless the evidence is sufficient, it opens by saying so. */
  answer: string
  citations: Hit[]
  /** Why the model's report is not in the answer, if it was asked for one. */
  reportFailure?: { cause: Cause; message: string; raw: string }
  rounds: Round[]
  /** All that was found, in order of arrival. */
  passages: Hit[]
}

type WrittenReport = Pick<Research, 'citations' | 'reportFailure'> & { text?: string }

const caveats = {
  insufficient: 'The evidence found is insufficient to answer the question.',
  unassessed: 'Whether the evidence answers the question could not be assessed.',
}

/** One question's rounds. Its state outlives a cancel, so that the result can show it. */
class ResearchLoop {
  readonly #options: ResearchOptions
  readonly #plan: Plan
  readonly #rounds: Round[] = []
  readonly #found = new Map<string, Hit>()
  readonly #totals = noTotals()

  constructor(options: ResearchOptions) {
    checkOptions('research', options, { ...planSchemas, question: is.anything, signal: is.signal })
    checkQuery('question', options.question)
    this.#options = options
    this.#plan = planOf(options)
  }

  async run(): Promise<Research> {
    try {
      const ending = await this.#gather()
      return this.#result(ending, this.#found.size > 0 ? await this.#report() : { citations: [] })
    } catch (error) {
      if (!this.#options.signal?.aborted) throw error
      return this.#result({ stop: 'cancelled', reason: 'The research was cancelled.' }, { citations: [] })
    }
  }

  /** Every way to stop is here. */
  async #gather(): Promise<Ending> {
    const { maxRounds, maxUnreadable, modes } = this.#plan
    let query = this.#options.question
    let unreadable = 0
    for (let number = 1; number <= maxRounds; number++) {
      const round = await this.#retrieve(query)
      if (round.fresh.length === 0) {
        // The next mode of a list may find what this one missed.
        if (round.mode !== this.#nextMode && this.#rounds.length < modes.length) continue
        const what = this.#found.size === 0 ? 'nothing' : 'nothing new'
        return { stop: 'nothing_new', reason: `Round ${number} found ${what}.` }
      }
      const verdict = await this.#judge()
      round.verdict = verdict
      if (verdict.sufficient) return { stop: 'sufficient', reason: verdict.reason }
      unreadable = verdict.assessed || verdict.cause === 'disagreement' ? 0 : unreadable + 1
      if (unreadable === maxUnreadable) return { stop: 'unreadable', reason: verdict.reason }
      if (number === maxRounds) break
      const next = await this.#nextQuery(verdict)
      if (typeof next !== 'string') return next
      query = next
    }
    return { stop: 'max_rounds', reason: `The limit of ${plural(maxRounds, 'round')} was reached.` }
  }

  get #passages(): Hit[] {
    return [...this.#found.values()]
  }

  get #nextMode(): SearchMode {
    const { modes } = this.#plan
    return modes[Math.min(this.#rounds.length, modes.length - 1)] as SearchMode
  }

  get #evidence(): Research['evidence'] {
    if (this.#rounds.length > 0 && this.#found.size === 0) return 'insufficient'
    const verdict = this.#rounds.findLast(({ fresh }) => fresh.length > 0)?.verdict
    if (!verdict?.assessed) return 'unassessed'
    return verdict.sufficient ? 'sufficient' : 'insufficient'
  }

  async #retrieve(query: string): Promise<Round> {
    const { retriever, signal } = this.#options
    const request = { query, mode: this.#nextMode, limit: this.#plan.limit }
    const { mode, passages } = checkResult(await unlessAborted(signal, () => retriever.search(request, { signal })))
    const round: Round = { query, mode, found: passages.map(({ id }) => id), fresh: [] }
    for (const hit of passages) {
      if (this.#found.has(hit.id)) continue
      this.#found.set(hit.id, hit)
      round.fresh.push(hit.id)
    }
    this.#rounds.push(round)
    return round
  }

  async #as<Result>(
    role: keyof RoleModels,
    step: (asking: Asking, totals: Totals) => Promise<Result>,
  ): Promise<Result> {
    const { onInvalid, settings, signal } = this.#options
    const asking = { model: this.#plan.models[role], onInvalid, settings, signal }
    const totals = noTotals()
    try {
      return await unlessAborted(signal, () => step(asking, totals))
    } finally {
      addTo(this.#totals.counts, totals.counts)
      addTo(this.#totals.usage, totals.usage)
      this.#totals.requests += totals.requests
    }
  }

  #judge(): Promise<Verdict> {
    const { question, bothOrders, prompts } = this.#options
    const given = { question, passages: this.#passages, bothOrders, prompt: prompts?.judge }
    return this.#as('judge', (asking, totals) => judgeCounted({ ...asking, ...given }, totals))
  }

  /** The judge's own suggestion costs no request, so the follow-up role is asked only if that is of no use. */
  async #nextQuery({ nextQuery = '', assessed, reason }: Verdict): Promise<string | Ending> {
    const { question, prompts } = this.#options
    const isRepeat = this.#rounds.some(({ query, mode }) => query === nextQuery && mode === this.#nextMode)
    if (isSearchable(nextQuery) && !isRepeat) return nextQuery
    const tried = this.#rounds.map(({ query }) => query)
    const given = { question, passages: this.#passages, tried, missing: assessed ? reason : undefined }
    const written = await this.#as('followUp', (asking, totals) =>
      askFollowUp(asking, totals, given, prompts?.followUp),
    )
    if (written.ok) return written.value.query.trim()
    return { stop: 'unreadable', reason: `follow_up_${written.cause}: ${written.message}` }
  }

  async #report(): Promise<WrittenReport> {
    const { question, prompts } = this.#options
    const given = { question, passages: this.#passages, sufficient: this.#evidence === 'sufficient' }
    const report = await this.#as('report', (asking, totals) => askReport(asking, totals, given, prompts?.report))
    if (report.ok) {
      const { answer, cites } = report.value
      return { text: answer, citations: cites.map((id) => this.#found.get(id) as Hit) }
    }
    const { cause, message, raw } = report
    return { text: `No report could be written (${cause}).`, citations: [], reportFailure: { cause, message, raw } }
  }

  #result(ending: Ending, { text = ending.reason, ...written }: WrittenReport): Research {
    const evidence = this.#evidence
    const answer = evidence === 'sufficient' ? text : `${caveats[evidence]}\n\n${text}`
    return { ...ending, evidence, answer, ...written, rounds: this.#rounds, passages: this.#passages, ...this.#totals }
  }
}

/** Retrieves, judges and follows up until one of its limits, then reports. A failed search rejects. */
export async function research(options: ResearchOptions): Promise<Research> {
  return new ResearchLoop(options).run()
}
