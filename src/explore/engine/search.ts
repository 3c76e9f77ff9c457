// The search, on any host. A runner (`runner.ts`) plays the undisturbed run, and then one run for each schedule that the
// runs before have offered (`chooser.ts`), in the order of `frontier.ts`. What each shows goes into the findings and the
// coverage. A run that cannot be trusted ends the search. Hosts come here through `../gate.ts`.
//
// Runs may be played side by side, and in other processes. The report does not depend on that: results are taken in the
// order in which their schedules were chosen, and each choice knows all results but the last `lookAhead`.

import { type Perform, Slots } from '../../process/slots.ts'
import { masker } from '../../secrets/masker.ts'
import { excerpt, plural } from '../../text/words.ts'
import type { Doubt, Finding, Gap, MoveKind, Report } from '../report.ts'
import type { Host } from '../world/host.ts'
import { calmSchedule, type Schedule } from './chooser.ts'
import { occasions } from './coverage.ts'
import { beyond } from './echoes.ts'
import { Findings, findingOf, idOf, type Kept, toldOf } from './findings.ts'
import { Frontier, type Ranked, type Shard } from './frontier.ts'
import type { Charge } from './judge.ts'
import type { PlayedRun } from './run.ts'
import { Runner, type RunnerOptions, type RunResult } from './runner.ts'
import { Trace } from './trace.ts'

export interface Progress {
  note(text: string): void
  started(labels: readonly string[]): void
  /** Its verdict follows when the runs before it have theirs. */
  ended?(labels: readonly string[]): void
  /** `planned` grows as longer schedules are added. */
  finished(run: {
    number: number
    planned: number
    labels: readonly string[]
    verdict: string
    /** Those that are neither advice nor known. Their messages are not masked yet. */
    breaches: readonly Pick<Finding, 'law' | 'message'>[]
  }): void
}

/** A schedule that a run has offered, or labels that may not fit together. */
export type Task = Schedule | readonly string[]
export type Player = Perform<Task, RunResult | undefined>

export function playerOf(runner: Runner): Player {
  return (task) => ('labels' in task ? runner.play(task) : runner.try(task))
}

export interface SearchOptions extends Omit<RunnerOptions, 'hasKnown' | 'note' | 'isNew'> {
  maxRuns: number
  maxSeconds?: number
  seed: number
  /** Runs at once on this host. */
  jobs: number
  /** Runners in other processes, which join in when they are ready. */
  workers?: readonly Promise<Player>[]
  shard?: Shard
  /** Says which findings are known. Given this, the search keeps each id, and goes on past a broken undisturbed run. */
  accepts?(id: string): boolean
  progress?: Progress
}

/** A report, and for `contracts` whether its doubt is only that the protocol cannot carry the script. */
export interface SearchResult {
  report: Report
  isUncarried: boolean
  /** The undisturbed run. */
  calm: PlayedRun
  /** For the page. */
  trace: Trace
  /** Every schedule was played, and can be trusted. */
  isWhole: boolean
  /** With `accepts`: the id of each breach, echoes too, with the disruptions of its simplest run. */
  seen: ReadonlyMap<string, readonly MoveKind[]>
}

/** So many runs may be under way, however many can be played at once. */
const lookAhead = 64
/** After every place in the tree of schedules. */
const unranked = Number.MAX_SAFE_INTEGER
// Taken at import, because fake timers may replace it.
const realNow = process.hrtime.bigint
const keyOf = (labels: readonly string[]): string => labels.join('\n')

/** The undisturbed run, and each run with one move left out, the last first. */
function shorterThan(labels: readonly string[]): (readonly string[])[] {
  return labels.length === 0 ? [] : [[], ...labels.map((_, at) => labels.toSpliced(at, 1)).reverse()]
}

class Search {
  readonly #host: Host
  readonly #options: SearchOptions
  readonly #runner: Runner
  readonly #findings: Findings
  readonly #slots = new Slots<Task, RunResult | undefined>()
  /** What each run broke, by its labels. Nothing, if they do not fit together. */
  readonly #judged = new Map<string, readonly Charge[]>()
  readonly #seen = new Map<string, readonly MoveKind[]>()
  readonly #workerGaps = new Map<string, RunResult['gaps'][number]>()
  readonly #trace = new Trace()
  readonly #startedAt: bigint
  #doubt: Report['doubt']
  /** False after a doubt that makes further runs worthless. */
  #isTrusted = true
  /** A run that has ended will end the search, when its turn comes. */
  #isEnding = false
  #hasWorkers = false
  /** Why some runs were left out. */
  #shortfall: Gap | undefined
  #runs = 0

  constructor(host: Host, options: SearchOptions, runner: Runner, findings: Findings, startedAt: bigint) {
    this.#host = host
    this.#options = options
    this.#runner = runner
    this.#findings = findings
    this.#startedAt = startedAt
    this.#slots.add(this.#watched(playerOf(runner)), options.jobs)
    for (const worker of options.workers ?? [])
      void worker.then((player) => {
        this.#hasWorkers = true
        // The second run waits there, so that it need not wait for this process.
        this.#slots.add(this.#watched(player), 2)
      })
  }

  async run(): Promise<SearchResult> {
    const { replay, signal, accepts } = this.#options
    const { calm, doubt, isDeadEnd, isRefused } = this.#runner.surveyResult
    this.#trace.keep(calm)
    if (signal.aborted) return this.#result()
    if (replay && !doubt) {
      const cure = `Search again without ${this.#host.option('replay')}.`
      this.#shortfall = { what: 'every other run', why: 'This was a replay.', cure }
      await this.#take({ labels: replay, kinds: [], rank: [] }, await this.#slots.run({ labels: replay, kinds: [] }), 1)
      return this.#result()
    }
    this.#runs++
    await this.#fold(await this.#runner.judgeCalm(), [])
    const fails = this.#findings.hasFailures && !accepts
    const stops = isDeadEnd || (isRefused && fails)
    if (this.#isTrusted && (stops || fails))
      this.#shortfall = { ...masked, what: stops ? 'every disturbed run' : masked.what }
    if (!this.#doubt && !stops && this.#hasMoves()) await this.#playAll().finally(() => this.#finish())
    return this.#result()
  }

  /** Such a search would pass without having tried what its author asked for. */
  #hasMoves(): boolean {
    const { needsWholeScript, inject, disruptions, faults } = this.#options
    const { calm } = this.#runner.surveyResult
    const isAsked = needsWholeScript && inject?.length !== 0 && disruptions > 0
    if (!isAsked || calm.chooser.branches.some(({ kinds }) => kinds.length > 0)) return true
    const cause = 'None of the moves that were asked for can happen to this agent with this script.'
    const usual = faults ? `Give ${this.#host.option('faults')} others.` : occasions
    this.#distrust({ cause, cure: this.#runner.tally.whyNoMove(calm) ?? usual, ...toldOf(calm) })
    return false
  }

  async #playAll(): Promise<void> {
    const { maxRuns, seed, shard } = this.#options
    const { branches, visits } = this.#runner.surveyResult.calm.chooser
    // With the natural order, this one has each pair of calls in both orders.
    const reversed = visits.some(({ waiting }) => waiting.length > 1) ? [{ ...calmSchedule, isReversed: true }] : []
    const frontier = new Frontier([...branches, ...reversed], { runs: maxRuns - 1, seed, shard })
    const underWay: [Ranked, Promise<RunResult | undefined>][] = []
    let reversal: RunResult | undefined
    for (;;) {
      while (underWay.length < lookAhead && !this.#isEnding) {
        const schedule = frontier.next()
        if (!schedule) break
        if (reversal && keyOf(reversal.taken) === keyOf(schedule.labels)) frontier.giveBack(schedule, reversal.branches)
        else underWay.push([schedule, this.#slots.run(schedule)])
      }
      const [schedule, playing] = underWay.shift() ?? []
      if (!schedule || !this.#isTrusted) break
      const result = await playing
      await this.#take(schedule, result, this.#runs + 1 + underWay.length + frontier.size)
      if (schedule.isReversed) reversal = result
      frontier.add(schedule, schedule.isReversed ? [] : (result?.branches ?? []))
    }
    const apart = shard ? ' Past the first move of a run, each shard takes a sample of its own.' : ''
    if (frontier.isSampled)
      this.#shortfall ??= this.#capped('maxRuns', `The cap of ${plural(maxRuns, 'run')} was reached.${apart}`)
    if (shard && shard.count > 1) {
      const why = `This is shard ${shard.index} of ${shard.count}.`
      this.#shortfall ??= { what: "the other shards' runs", why, cure: 'Run them all.' }
    }
  }

  /** Nothing may still be running when the host is closed. */
  #finish(): Promise<void> {
    this.#isEnding = true
    return this.#slots.idle()
  }

  /** A player that begins nothing once the search is over, and gives nothing of a run that was interrupted. */
  #watched(play: Player): Player {
    const { progress, signal, maxSeconds = Infinity } = this.#options
    return async (task) => {
      // A shorter run belongs to the judging of one that was begun in time.
      const labels = 'labels' in task ? task.labels : undefined
      if (labels && Number(realNow() - this.#startedAt) / 1e9 >= maxSeconds) {
        this.#shortfall = this.#capped('maxSeconds', `The time of ${plural(maxSeconds, 'second')} was up.`)
        this.#isEnding = true
      }
      this.#isEnding ||= signal.aborted
      if (signal.aborted || (labels && this.#isEnding)) return undefined
      if (labels) progress?.started(labels)
      try {
        const result = await play(task)
        this.#isEnding ||= !!result?.doubt
        return signal.aborted ? undefined : result
      } catch (error) {
        this.#isEnding = true
        if (signal.aborted) return undefined
        throw error
      } finally {
        if (labels) progress?.ended?.(labels)
      }
    }
  }

  #capped(option: string, why: string): Gap {
    return { what: 'the remaining runs', why, cure: `Raise ${this.#host.option(option)}, or shorten the script.` }
  }

  /** Counts a run of the search, and tells of it. */
  async #take({ labels, rank }: Ranked, result: RunResult | undefined, planned: number): Promise<void> {
    if (!result) return
    if (result.isCarried) this.#runs++
    const failures = (await this.#fold(result, rank)).filter(({ isAdvice }) => !isAdvice)
    const breaches = failures.filter((charge) => !this.#options.accepts?.(idOf(charge, result.cause)))
    const broken = [...new Set(failures.map(({ law }) => law))].join(', ')
    const fared = this.#isTrusted ? result.fared : 'inconclusive'
    const verdict = broken ? `${broken}${breaches.length > 0 ? '' : ' (known)'}` : fared
    this.#options.progress?.finished({ number: this.#runs, planned, labels, verdict, breaches })
  }

  #distrust(doubt: NonNullable<Report['doubt']>, run?: PlayedRun): void {
    if (run) this.#trace.keep(run)
    this.#doubt ??= doubt
    this.#isTrusted = false
    this.#isEnding = true
  }

  /** Adds what a run has shown to the search, and gives the charges that are its own. */
  async #fold(result: RunResult, rank: Ranked['rank']): Promise<Charge[]> {
    const { run, doubt, hang, cause, taken } = result
    const { accepts, waive } = this.#options
    if (doubt) this.#distrust(doubt, run)
    if (!this.#isTrusted || !result.isCarried) return []
    this.#judged.set(keyOf(taken), result.charges)
    this.#runner.tally.merge(result.covered)
    this.#trace.add(result)
    if (!run) for (const gap of result.gaps) this.#workerGaps.set(gap.why, gap)
    const charges = accepts ? await this.#withoutEchoes(result) : await this.#shrunk(result, rank)
    const isKept = charges.map((charge) => this.#findings.add(charge, result, rank)).includes(true)
    const isNewHang = charges.some(
      (charge) => charge.law === 'terminates' && !charge.isAdvice && !accepts?.(idOf(charge, cause)),
    )
    // A hang cannot be told from a long wait for something unseen, so it is both a failure and a doubt.
    const isDoubtful = hang && (waive.includes('terminates') ? taken.length === 0 : isNewHang)
    if (isDoubtful && !this.#doubt) {
      this.#doubt = hang
      if (run) this.#trace.keep(run, charges)
    } else if (!isKept && taken.length > 0 && (hang || result.charges.length > 0)) await run?.remains.discard?.()
    return charges
  }

  /** What the run with these labels breaks. If it is not known yet, it is played, and judged like any other. */
  async #chargesOf(labels: readonly string[]): Promise<readonly Charge[]> {
    const key = keyOf(labels)
    if (!this.#judged.has(key)) {
      this.#judged.set(key, [])
      const result = labels.length === 0 ? await this.#runner.judgeCalm() : await this.#slots.run(labels, 'first')
      if (result)
        await this.#fold(
          result,
          labels.map(() => unranked),
        )
    }
    return this.#judged.get(key) ?? []
  }

  /** Before a deep run gives a new finding, each run with a move less gets to show the same, and so on down. */
  async #shrunk({ charges, cause, taken }: RunResult, rank: Ranked['rank']): Promise<Charge[]> {
    for (const fewer of this.#options.replay ? [] : shorterThan(taken))
      if (charges.some((charge) => this.#findings.isNew(charge, cause, rank))) await this.#chargesOf(fewer)
    return charges
  }

  /** See `echoes.ts`. A breach that is dropped here is reported by the shorter run. Advice is left as it is. */
  async #withoutEchoes({ charges, cause, kinds, taken }: RunResult): Promise<Charge[]> {
    for (const id of charges.flatMap((charge) => (charge.isAdvice ? [] : idOf(charge, cause))))
      if (kinds.length < (this.#seen.get(id)?.length ?? Infinity)) this.#seen.set(id, kinds)
    let own = charges
    for (const fewer of shorterThan(taken)) {
      if (own.every(({ isAdvice }) => isAdvice)) break
      const unechoed = beyond(await this.#chargesOf(fewer), charges)
      own = own.filter((charge) => charge.isAdvice || unechoed.includes(charge))
    }
    return own
  }

  /**
   * A run in another process has left no ledger here, and any run beside one may have met it in a file or a database.
   * So each finding of such a search is played once more, alone.
   */
  async #confirmed(kept: Kept): Promise<Kept | undefined> {
    if (!this.#hasWorkers || kept.result.taken.length === 0) return kept
    const { charge, result } = kept
    const again = await this.#runner.try(result.taken)
    const alike = again?.charges.filter(
      ({ law, tool, isAdvice }) => law === charge.law && tool === charge.tool && isAdvice === charge.isAdvice,
    )
    const same = alike?.find(({ message }) => message === charge.message) ?? alike?.[0]
    if (again && same) return { ...kept, charge: same, result: again }
    if (this.#options.signal.aborted) return kept
    const doubt: Doubt = {
      cause: `The agent is not deterministic: a run broke ${charge.law}, and did not when it was played again alone. ${excerpt(charge.message, 300)}`,
      cure: `${this.#host.cures.repeat} If its runs share a file, a port or a database, set ${this.#host.option('jobs')} to 1.`,
    }
    this.#distrust({ ...doubt, story: [], replay: [...result.taken] })
    return undefined
  }

  async #listed(isAdvice: boolean): Promise<Finding[]> {
    const findings: Finding[] = []
    for (const each of this.#findings.list(isAdvice)) {
      const kept = await this.#confirmed(each)
      if (!kept) continue
      const { run, charges, findings: sent } = kept.result
      if (run) this.#trace.keep(run, charges)
      findings.push(run ? findingOf(kept.charge, run) : (sent?.[charges.indexOf(kept.charge)] as Finding))
    }
    return findings
  }

  async #result(): Promise<SearchResult> {
    const { tally, surveyResult } = this.#runner
    const { calm, calibration, isUncarried } = surveyResult
    const [failures, advice] = [await this.#listed(false), await this.#listed(true)]
    const doubt = this.#doubt
    const shortfall = this.#options.signal.aborted ? interrupted : this.#shortfall
    const own = this.#host.gaps()
    const hostGaps = [
      ...own,
      ...[...this.#workerGaps.values()].filter((gap) => !own.some(({ why }) => why === gap.why)),
    ]
    const assumes = hostGaps.some(({ hidesOrders }) => hidesOrders) || tally.assumesOrders(calm, calibration)
    const isJudged = this.#isTrusted && this.#runs > 0 && !this.#options.replay
    const gaps = isJudged ? [...tally.gaps(calm, calibration, !shortfall), ...hostGaps] : []
    const report: Report = {
      status: doubt ? 'inconclusive' : shortfall || assumes ? 'bounded' : 'complete',
      runs: this.#runs,
      failures,
      advice,
      coverage: tally.coverage,
      unchecked: [...(shortfall ? [shortfall] : []), ...gaps].map(({ what, why, cure }) => ({ what, why, cure })),
      ...(doubt && { doubt }),
    }
    const isWhole = !shortfall && !doubt
    return { report: masker().data(report), isUncarried, trace: this.#trace, calm, isWhole, seen: this.#seen }
  }
}

const masked: Gap = {
  what: 'other ways to the same findings',
  why: 'The undisturbed run already breaks a law.',
  cure: 'Fix that, and search again.',
}
const interrupted: Gap = {
  what: 'the remaining runs',
  why: 'The search was interrupted.',
  cure: 'Let it run to its end.',
}

/** Searches, and gives the report whatever it holds. */
export async function search(host: Host, options: SearchOptions): Promise<SearchResult> {
  const startedAt = realNow()
  const hasKnown = !!options.accepts
  const findings = new Findings(hasKnown)
  const runner = await Runner.on(host, {
    ...options,
    hasKnown,
    note: options.progress?.note,
    isNew: (charge, cause) => findings.isNew(charge, cause, [unranked]),
  })
  return new Search(host, options, runner, findings, startedAt).run()
}
