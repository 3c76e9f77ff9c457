// The search, on any host. It surveys the agent undisturbed (`survey.ts`), and then plays one run (`run.ts`) for each
// schedule that the runs before have offered (`chooser.ts`), the shortest first (`frontier.ts`). Each run is judged, and
// what it shows goes into the findings and the coverage. A run that cannot be trusted ends the search.
// Hosts come here through `../gate.ts`.

import type { CompiledScript } from '../../bench/script/compile.ts'
import { masker } from '../../secrets/masker.ts'
import { didYouMean, excerpt, plural } from '../../text/words.ts'
import { type Habits, habitsOf } from '../laws/habits.ts'
import type { Evidence } from '../laws/law.ts'
import { type Doubt, type Gap, type MoveKind, moveKinds, type Report } from '../report.ts'
import type { Calibration } from '../world/calibration.ts'
import type { Host } from '../world/host.ts'
import { has, hasSucceeded, isScripted } from '../world/ledger.ts'
import { calmSchedule, type Schedule } from './chooser.ts'
import { CoverageTally, occasions } from './coverage.ts'
import { Echoes } from './echoes.ts'
import { Findings, idOf, toldOf } from './findings.ts'
import { Frontier, type Shard } from './frontier.ts'
import { type Charge, checkBroken, lawsBroken, type Rules } from './judge.ts'
import { type PlayedRun, playRun, type RunSetup } from './run.ts'
import { type Demands, differenceOf, omissionIn, survey, unhappinessOf } from './survey.ts'
import { Trace } from './trace.ts'

export interface Progress {
  note(text: string): void
  started(labels: readonly string[]): void
  /** `planned` grows as longer schedules are added. */
  finished(run: { number: number; planned: number; labels: readonly string[]; verdict: string; broke: boolean }): void
}

export interface SearchOptions extends Rules, Demands {
  script: CompiledScript
  input: string
  /** All that the agent allows, if absent. */
  inject?: readonly MoveKind[]
  faults?: readonly string[]
  disruptions: number
  maxRuns: number
  maxSeconds?: number
  seed: number
  /** Runs at once. */
  jobs: number
  needsApproval: readonly string[]
  readOnly: readonly string[]
  sparedLanes: readonly string[]
  replay?: readonly string[]
  shard?: Shard
  /** Says which findings are known. Given this, the search keeps each id, and goes on past a broken undisturbed run. */
  accepts?(id: string): boolean
  /** Ends the search at once. The report has what was found by then. */
  signal: AbortSignal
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

/** An undisturbed run may be long. A disturbed one is a loop if it is much longer. */
const calmLimits = { requests: 2000, moves: 50_000 }
const spare = { requests: 300, moves: 5000 }
/** Real I/O can end in another order once in a while. */
const triesOfASchedule = 3
// Taken at import, because fake timers may replace it.
const realNow = process.hrtime.bigint

interface Ground {
  calm: PlayedRun
  calibration: Calibration
  habits: Habits
}

/** The request that the mock could not answer, because its protocol cannot carry the reply. */
function uncarriedIn({ model }: PlayedRun): string | undefined {
  return model.stage.requests.find(({ outcome }) => outcome === 'unscripted')?.problem?.message
}

function isRefused({ state }: PlayedRun): boolean {
  return state.ledger.some((entry) => entry.type === 'refused' && !entry.isExpected)
}

async function inTurn<Item>(items: Item[], _: number, work: (item: Item, at: number) => Promise<void>): Promise<void> {
  for (const [at, item] of items.entries()) await work(item, at)
}

class Search {
  readonly #host: Host
  readonly #options: SearchOptions
  readonly #findings: Findings
  readonly #echoes: Echoes | undefined
  readonly #seen = new Map<string, readonly MoveKind[]>()
  readonly #tally: CoverageTally
  readonly #trace = new Trace()
  readonly #startedAt = realNow()
  #setup: RunSetup
  #doubt: Report['doubt']
  /** False after a doubt that makes further runs worthless. */
  #isTrusted = true
  #isUncarried = false
  /** Why some runs were left out. */
  #shortfall: Gap | undefined
  #runs = 0
  #planned = 1

  constructor(host: Host, options: SearchOptions) {
    const { inject = moveKinds, disruptions, replay, faults } = options
    this.#host = host
    this.#options = options
    this.#findings = new Findings(!!options.accepts)
    this.#echoes = options.accepts && new Echoes()
    this.#tally = new CoverageTally({ ...options, host })
    const moves = replay
      ? { inject: new Set(moveKinds), disruptions: Infinity, faults: undefined }
      : { inject: new Set(inject), disruptions, faults }
    this.#setup = {
      ...options,
      ...moves,
      host,
      isChosen: !!(replay ?? options.inject),
      role: 'calm',
      limits: calmLimits,
    }
  }

  async run(): Promise<SearchResult> {
    const { replay, signal } = this.#options
    const ground = await this.#findGround()
    const { calm } = ground
    this.#trace.keep(calm)
    if (signal.aborted) return this.#result(ground)
    const isBroken = this.#isDeadEnd(calm) || (isRefused(calm) && !this.#echoes)
    if (replay && !this.#doubt) await this.#replay(replay, ground)
    else {
      this.#runs++
      await this.#judge(calm, ground, 0)
      if (this.#findings.hasFailures && (isBroken || !this.#echoes))
        this.#shortfall = { ...masked, what: isBroken ? 'every disturbed run' : masked.what }
      if (!this.#doubt && !isBroken) await this.#playAll(ground)
    }
    return this.#result(ground)
  }

  /** Past a known hang the search can go on, unless each run would have to wait it out. A loop has too many points. */
  #isDeadEnd({ state, hang }: PlayedRun): boolean {
    return has(state.ledger, 'stuck') && !(this.#echoes && hang && this.#host.sees.has('idle'))
  }

  /** Plays the undisturbed runs, and doubts them if they are nothing to build on. */
  async #findGround(): Promise<Ground> {
    const host = this.#host
    const { progress, needsWholeScript, signal } = this.#options
    progress?.note('Playing the script undisturbed.')
    const { run: surveyed, calibration } = await survey(host, (setup) =>
      playRun(calmSchedule, { ...this.#setup, ...setup }),
    )
    this.#setup = { ...this.#setup, calibration }
    const isOver = surveyed.state.doubt || this.#isDeadEnd(surveyed) || signal.aborted
    const calm = isOver
      ? surveyed
      : await this.#playSteadily(calmSchedule, (run) => !!differenceOf(surveyed, run, host))
    const ground = { calm, calibration, habits: habitsOf(calm.state.ledger, surveyed.state.ledger, calibration) }
    if (signal.aborted) return ground
    const uncarried = uncarriedIn(calm)
    this.#isUncarried = uncarried !== undefined
    this.#distrust(calm, calm.state.doubt)
    if (uncarried)
      this.#distrust(calm, { cause: `A request got no answer. ${excerpt(uncarried, 600)}`, cure: 'Change the script.' })
    this.#distrust(calm, unhappinessOf(calm, surveyed, host, this.#options))
    if (this.#doubt || this.#isDeadEnd(calm)) return ground
    host.checkAgent?.(calm.can, calm.state)
    this.#distrust(calm, differenceOf(surveyed, calm, host))
    if (needsWholeScript && !isRefused(calm) && !calm.hang) this.#distrust(calm, omissionIn(calm, surveyed))
    if (!this.#doubt && host.sees.has('files') && calibration.steps.some(({ reply }) => reply.slots.length > 1)) {
      progress?.note('Playing it with one call at a time, to see the files between calls.')
      await playRun(calmSchedule, { ...this.#setup, role: 'one-call-at-a-time', oneCallAtATime: true })
    }
    const limits = {
      requests: 2 * calm.model.stage.requests.length + spare.requests,
      moves: 4 * calm.moves + spare.moves,
    }
    this.#setup = { ...this.#setup, role: 'disturbed', limits }
    return ground
  }

  /** Plays a schedule again if the run met something for the first time, or strayed. */
  async #playSteadily(schedule: Schedule, hasStrayed: (run: PlayedRun) => boolean): Promise<PlayedRun> {
    for (let tries = 1; ; tries++) {
      const run = await playRun(schedule, this.#setup)
      const isLast = tries === triesOfASchedule || run.state.doubt || this.#options.signal.aborted
      if (isLast || !(run.remains.isSpoilt || (run.remains.mayRace && hasStrayed(run)))) return run
      await run.remains.discard?.()
    }
  }

  async #playAll(ground: Ground): Promise<void> {
    const { maxRuns, seed, jobs, needsWholeScript, inject, disruptions, shard } = this.#options
    const { branches, visits } = ground.calm.chooser
    // Such a search would pass without having tried what its author asked for.
    if (
      needsWholeScript &&
      inject?.length !== 0 &&
      disruptions > 0 &&
      !branches.some(({ kinds }) => kinds.length > 0)
    ) {
      const cause = `None of the moves that were asked for can happen to this agent with this script.`
      const usual = this.#options.faults ? `Give ${this.#host.option('faults')} others.` : occasions
      return this.#distrust(ground.calm, { cause, cure: this.#tally.whyNoMove(ground.calm) ?? usual })
    }
    const frontier = new Frontier(maxRuns - 1, seed, shard)
    for (const branch of branches) frontier.add(branch)
    // With the natural order, this one has each pair of calls in both orders.
    if (visits.some(({ waiting }) => waiting.length > 1)) frontier.add({ ...calmSchedule, isReversed: true })
    // The pool's library is an ES module, which Jest would have to transform for a search in process.
    const inPool = jobs > 1 ? (await import('../../process/pool.ts')).inPool : inTurn
    const played = new Map<string, Schedule[]>()
    for (let level = frontier.take(); level.length > 0 && !this.#mustStop(); level = frontier.take()) {
      const offer = frontier.inOrder()
      const before = this.#planned
      this.#planned += level.length
      await inPool(level, jobs, async (schedule, index) => {
        const known = played.get(schedule.labels.join('\n'))
        if (known) frontier.giveBack()
        const run = known || this.#mustStop() ? undefined : await this.#try(schedule, ground, before + index)
        if (run && schedule.isReversed) played.set(run.chooser.taken.join('\n'), run.chooser.branches)
        offer(index, schedule.isReversed ? [] : (known ?? run?.chooser.branches ?? []))
      })
    }
    const apart = shard ? ' Past the first move of a run, each shard takes a sample of its own.' : ''
    if (frontier.isSampled)
      this.#shortfall ??= this.#capped('maxRuns', `The cap of ${plural(maxRuns, 'run')} was reached.${apart}`)
    if (shard && shard.count > 1) {
      const why = `This is shard ${shard.index} of ${shard.count}.`
      this.#shortfall ??= { what: "the other shards' runs", why, cure: 'Run them all.' }
    }
  }

  #capped(option: string, why: string): Gap {
    return { what: 'the remaining runs', why, cure: `Raise ${this.#host.option(option)}, or shorten the script.` }
  }

  #mustStop(): boolean {
    const { maxSeconds = Infinity, signal } = this.#options
    if (Number(realNow() - this.#startedAt) / 1e9 < maxSeconds) return !this.#isTrusted || signal.aborted
    this.#shortfall = this.#capped('maxSeconds', `The time of ${plural(maxSeconds, 'second')} was up.`)
    return true
  }

  /** Plays and judges one schedule. Undefined if nothing is to branch off it. */
  async #try(schedule: Schedule, ground: Ground, order: number): Promise<PlayedRun | undefined> {
    const { progress, signal, replay } = this.#options
    const host = this.#host
    const hasStrayed = ({ chooser }: PlayedRun): boolean =>
      chooser.unplayed !== undefined || (chooser.diverged && host.sees.has('idle'))
    progress?.started(schedule.labels)
    const run = await this.#playSteadily(schedule, hasStrayed)
    if (signal.aborted) return undefined
    this.#distrust(run, run.state.doubt)
    const cause = 'The agent is not deterministic: the same choices led to another place than before.'
    if (hasStrayed(run)) this.#distrust(run, replay ? this.#misfitOf(run) : { cause, cure: host.cures.repeat })
    // A move that the protocol cannot carry was never on offer.
    const isCarried = uncarriedIn(run) === undefined
    if (isCarried) this.#runs++
    const charges = isCarried ? await this.#judge(run, ground, order) : []
    const broken = [...new Set(charges.flatMap(({ law, isAdvice }) => (isAdvice ? [] : law)))]
    const broke = charges.some((charge) => !charge.isAdvice && !this.#options.accepts?.(idOf(charge, run)))
    const last = run.state.ledger.findLast((entry) => entry.type === 'settled' && isScripted(entry.purpose))
    const fared = !this.#isTrusted
      ? 'inconclusive'
      : last?.type !== 'settled'
        ? 'was ended'
        : last.error
          ? has(run.state.ledger, 'cancel')
            ? 'stopped'
            : 'gave up'
          : 'succeeded'
    const [number, planned] = [this.#runs, this.#planned]
    progress?.finished({
      number,
      planned,
      labels: schedule.labels,
      verdict: broken.length > 0 ? `${broken.join(', ')}${broke ? '' : ' (known)'}` : fared,
      broke,
    })
    const isLoop = has(run.state.ledger, 'stuck') && !run.hang && !host.sees.has('idle')
    return isLoop || !this.#isTrusted ? undefined : run
  }

  async #replay(labels: readonly string[], ground: Ground): Promise<void> {
    const option = this.#host.option('replay')
    this.#shortfall = { what: 'every other run', why: 'This was a replay.', cure: `Search again without ${option}.` }
    await this.#try({ labels, kinds: [] }, ground, 0)
  }

  #misfitOf({ chooser: { unplayed = '', visits, nearMisses } }: PlayedRun): Doubt {
    const points = excerpt(visits.map(({ point }) => point).join(', '), 600)
    return {
      cause: `The replay no longer fits: this run had no "${excerpt(unplayed)}".${didYouMean(unplayed, nearMisses)} Its points were: ${points}.`,
      cure: `The agent or the script has changed. Search again without ${this.#host.option('replay')}.`,
    }
  }

  #distrust(run: PlayedRun, doubt: Doubt | undefined): void {
    if (doubt) this.#trace.keep(run)
    this.#doubt ??= doubt && { ...doubt, ...toldOf(run) }
    this.#isTrusted &&= !doubt
  }

  async #judge(run: PlayedRun, ground: Ground, order: number): Promise<Charge[]> {
    const { habits, calm } = ground
    const options = this.#options
    if (!this.#isTrusted) return []
    const evidenceNow = (): Evidence => ({
      ...options,
      ledger: run.state.ledger,
      habits,
      timing: this.#host.timing,
      kinds: run.chooser.kinds,
      isPrinted: !this.#host.sees.has('idle'),
      files: run.remains.files?.() ?? [],
    })
    let charges = lawsBroken(evidenceNow(), options)
    // A file may hold the time to the minute, so a new finding in the files must outlast one more undisturbed run.
    if (charges.some((charge) => charge.isByFiles && this.#findings.isNew(charge, run, order))) {
      const later = await playRun(calmSchedule, { ...this.#setup, role: 'calm' })
      const doubt = !options.signal.aborted && unhappinessOf(later, calm, this.#host, options)
      if (doubt)
        this.#distrust(later, {
          cause: `The agent is not deterministic. ${doubt.cause}`,
          cure: this.#host.cures.repeat,
        })
      else await later.remains.discard?.()
      charges = doubt || options.signal.aborted ? [] : lawsBroken(evidenceNow(), options)
    }
    charges = await this.#controlled(charges, run)
    charges.push(...(await checkBroken(run, options, this.#echoes?.beyondCalm(charges) ?? charges)))
    this.#tally.add(run, evidenceNow(), !!options.check)
    this.#trace.add(run, charges)
    charges = await this.#withoutEchoes(charges, run, ground, order)
    const isWaived = options.waive.includes('terminates')
    const isNewHang = charges.some(
      (charge) => charge.law === 'terminates' && !charge.isAdvice && !options.accepts?.(idOf(charge, run)),
    )
    const isKept = charges.map((charge) => this.#findings.add(charge, run, order)).includes(true)
    if (isKept || (run.hang && !this.#doubt)) this.#trace.keep(run, charges)
    // A hang cannot be told from a long wait for something unseen, so it is both a failure and a doubt.
    if (run.hang && (isWaived ? run === calm : isNewHang)) this.#doubt ??= { ...run.hang, ...toldOf(run) }
    else if (!isKept && run !== calm) await run.remains.discard?.()
    return charges
  }

  /** A run with a move less is judged like any other, so a breach that is dropped here is reported there. */
  async #withoutEchoes(charges: Charge[], run: PlayedRun, ground: Ground, order: number): Promise<Charge[]> {
    if (!this.#echoes) return charges
    const { kinds, taken } = run.chooser
    for (const id of charges.flatMap((charge) => (charge.isAdvice ? [] : idOf(charge, run))))
      if (kinds.length < (this.#seen.get(id)?.length ?? Infinity)) this.#seen.set(id, kinds)
    return this.#echoes.own(charges, taken, async (labels) => {
      const simpler = labels.length === 0 ? ground.calm : await this.#playSteadily({ labels, kinds: [] }, () => false)
      const fits = simpler.chooser.unplayed === undefined && !simpler.state.doubt && !uncarriedIn(simpler)
      if (fits && !this.#options.signal.aborted) await this.#judge(simpler, ground, order)
      else await simpler.remains.discard?.()
    })
  }

  /** Drops the charges whose control run, with another move in the last one's place, does not succeed. */
  async #controlled(charges: readonly Charge[], { chooser }: PlayedRun): Promise<Charge[]> {
    const upheld: Charge[] = []
    for (const charge of charges) {
      const labels = [...chooser.taken.slice(0, -1), `${chooser.takenAt.at(-1)}: ${charge.control}`]
      const setup = { ...this.#setup, inject: new Set(moveKinds), faults: undefined }
      const control = charge.control === undefined ? undefined : await playRun({ labels, kinds: [] }, setup)
      await control?.remains.discard?.()
      if (!control || (control.chooser.unplayed === undefined && hasSucceeded(control.state.ledger)))
        upheld.push(charge)
    }
    return upheld
  }

  #result({ calm, calibration }: Ground): SearchResult {
    const doubt = this.#doubt
    if (this.#options.signal.aborted)
      this.#shortfall = {
        what: 'the remaining runs',
        why: 'The search was interrupted.',
        cure: 'Let it run to its end.',
      }
    const shortfall = this.#shortfall
    const hostGaps = this.#host.gaps()
    const assumes = hostGaps.some(({ hidesOrders }) => hidesOrders) || this.#tally.assumesOrders(calm, calibration)
    const gaps =
      this.#isTrusted && this.#runs > 0 && !this.#options.replay
        ? [...this.#tally.gaps(calm, calibration, !shortfall), ...hostGaps]
        : []
    const report: Report = {
      status: doubt ? 'inconclusive' : shortfall || assumes ? 'bounded' : 'complete',
      runs: this.#runs,
      failures: this.#findings.list(false),
      advice: this.#findings.list(true),
      coverage: this.#tally.coverage,
      unchecked: [...(shortfall ? [shortfall] : []), ...gaps].map(({ what, why, cure }) => ({ what, why, cure })),
      ...(doubt && { doubt }),
    }
    return {
      report: masker().data(report),
      isUncarried: this.#isUncarried,
      trace: this.#trace,
      calm,
      isWhole: !shortfall && !doubt,
      seen: this.#seen,
    }
  }
}

const masked: Gap = {
  what: 'other ways to the same findings',
  why: 'The undisturbed run already breaks a law.',
  cure: 'Fix that, and search again.',
}

/** Searches, and gives the report whatever it holds. */
export function search(host: Host, options: SearchOptions): Promise<SearchResult> {
  return new Search(host, options).run()
}
