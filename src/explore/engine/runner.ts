// Plays schedules on one host, and judges each run. It first surveys the agent undisturbed (`survey.ts`), which gives the
// ground that every later run is played on and compared with. What comes of a run is plain data, so a runner may as well
// be in another process. What to play, and what the runs add up to, is for `search.ts`.

import type { CompiledScript } from '../../bench/script/compile.ts'
import { didYouMean, excerpt } from '../../text/words.ts'
import { type Habits, habitsOf } from '../laws/habits.ts'
import type { Evidence } from '../laws/law.ts'
import { type Doubt, type Finding, type MoveKind, moveKinds, type RunStory } from '../report.ts'
import type { Calibration } from '../world/calibration.ts'
import type { Host } from '../world/host.ts'
import { has, hasSucceeded, isScripted } from '../world/ledger.ts'
import { type Chooser, calmSchedule, type Schedule } from './chooser.ts'
import { CoverageTally, type Covered } from './coverage.ts'
import { beyond } from './echoes.ts'
import { type Cause, causeOf, toldOf } from './findings.ts'
import { type Charge, checkBroken, isChecked, lawsBroken, type Rules } from './judge.ts'
import { type PlayedRun, playRun, type RunSetup } from './run.ts'
import { type Demands, differenceOf, omissionIn, survey, unhappinessOf } from './survey.ts'

export interface RunnerOptions extends Rules, Demands {
  script: CompiledScript
  input: string
  /** All that the agent allows, if absent. */
  inject?: readonly MoveKind[]
  faults?: readonly string[]
  disruptions: number
  needsApproval: readonly string[]
  readOnly: readonly string[]
  sparedLanes: readonly string[]
  replay?: readonly string[]
  /** Some findings may be known, so runs go on past a broken undisturbed one. */
  hasKnown?: boolean
  /** Ends the search at once. The report has what was found by then. */
  signal: AbortSignal
  /** Says what is being played, before the first disturbed run. */
  note?(text: string): void
  /** Whether the search lacks this finding, which is then worth one more run to be sure of. */
  isNew?(charge: Charge, cause: Cause): boolean
}

export interface RunResult extends Pick<Chooser, 'taken' | 'takenAt' | 'kinds' | 'branches'> {
  charges: Charge[]
  cause: Cause
  /** False if the protocol cannot carry one of its moves. That move was never on offer, and the run is not judged. */
  isCarried: boolean
  /** Why it cannot be trusted. It is then not judged. */
  doubt?: Doubt & RunStory
  /** The agent stopped with nothing left to wait for. */
  hang?: Doubt & RunStory
  fared: 'succeeded' | 'gave up' | 'stopped' | 'was ended'
  /** What this runner had not covered before. */
  covered: Covered[]
  /** What its host has not been able to see so far. */
  gaps: ReturnType<Host['gaps']>
  /** Only in the process that played it. */
  run?: PlayedRun
  /** In place of `run`: a finding for each charge, for a search that is interrupted before it can play them again. */
  findings?: Finding[]
}

/** What the undisturbed runs have shown. */
export interface SurveyResult {
  calm: PlayedRun
  calibration: Calibration
  habits: Habits
  /** Why they are nothing to build on. */
  doubt?: Doubt & RunStory
  /** The doubt is only that the protocol cannot carry the script. */
  isUncarried: boolean
  /** The agent loops or hangs, so no disturbed run can be played. */
  isDeadEnd: boolean
  /** The provider refuses one of its requests, which every disturbed run would show again. */
  isRefused: boolean
}

/** An undisturbed run may be long. A disturbed one is a loop if it is much longer. */
const calmLimits = { requests: 2000, moves: 50_000 }
const spare = { requests: 300, moves: 5000 }
/** Real I/O can end in another order once in a while. */
const triesOfASchedule = 3

/** The request that the mock could not answer, because its protocol cannot carry the reply. */
function uncarriedIn({ model }: PlayedRun): string | undefined {
  return model.playback.requests.find(({ outcome }) => outcome === 'unscripted')?.problem?.message
}

function isRefused({ state }: PlayedRun): boolean {
  return state.ledger.some((entry) => entry.type === 'refused' && !entry.isExpected)
}

function faringOf({ state: { ledger } }: PlayedRun): RunResult['fared'] {
  const last = ledger.findLast((entry) => entry.type === 'settled' && isScripted(entry.purpose))
  if (last?.type !== 'settled') return 'was ended'
  if (!last.error) return 'succeeded'
  return has(ledger, 'cancel') ? 'stopped' : 'gave up'
}

export class Runner {
  readonly tally: CoverageTally
  readonly #host: Host
  readonly #options: RunnerOptions
  #setup: RunSetup
  #surveyResult!: SurveyResult
  #calmCharges: readonly Charge[] = []

  private constructor(host: Host, options: RunnerOptions) {
    const { inject = moveKinds, disruptions, replay, faults } = options
    this.#host = host
    this.#options = options
    this.tally = new CoverageTally({ ...options, host })
    const moves = replay
      ? { inject: new Set(moveKinds), disruptions: Infinity, faults: undefined }
      : { inject: new Set(inject), disruptions, faults }
    const isChosen = !!(replay ?? options.inject)
    this.#setup = { ...options, ...moves, host, isChosen, role: 'calm', limits: calmLimits }
  }

  static async on(host: Host, options: RunnerOptions): Promise<Runner> {
    const runner = new Runner(host, options)
    runner.#surveyResult = await runner.#survey()
    return runner
  }

  get surveyResult(): SurveyResult {
    return this.#surveyResult
  }

  async judgeCalm(): Promise<RunResult> {
    const { calm, doubt } = this.#surveyResult
    const result = await this.#resultOf(calm, doubt)
    this.#calmCharges = result.charges
    return result
  }

  /** Plays a schedule that an earlier run has offered, or that the user has asked for. */
  async play(schedule: Schedule): Promise<RunResult> {
    const host = this.#host
    const hasStrayed = ({ chooser }: PlayedRun): boolean =>
      chooser.unplayed !== undefined || (chooser.diverged && host.sees.has('idle'))
    const run = await this.#playSteadily(schedule, hasStrayed)
    const cause = 'The agent is not deterministic: the same choices led to another place than before.'
    const strayed = (): Doubt => (this.#options.replay ? this.#misfitOf(run) : { cause, cure: host.cures.repeat })
    return this.#resultOf(run, run.state.doubt ?? (hasStrayed(run) ? strayed() : undefined))
  }

  /** Plays labels that may not fit together. If they do not, it gives nothing. */
  async try(labels: readonly string[]): Promise<RunResult | undefined> {
    const run = await this.#playSteadily({ labels, kinds: [] }, () => false)
    if (run.chooser.unplayed === undefined && !run.state.doubt && !uncarriedIn(run)) return this.#resultOf(run)
    await run.remains.discard?.()
    return undefined
  }

  /** Past a known hang the search can go on, unless each run would have to wait it out. A loop has too many points. */
  #isDeadEnd({ state, hang }: PlayedRun): boolean {
    return has(state.ledger, 'stuck') && !(this.#options.hasKnown && hang && this.#host.sees.has('idle'))
  }

  async #survey(): Promise<SurveyResult> {
    const host = this.#host
    const { note, signal } = this.#options
    note?.('Playing the script undisturbed.')
    const { run: surveyed, calibration } = await survey(host, (setup) =>
      playRun(calmSchedule, { ...this.#setup, ...setup }),
    )
    this.#setup = { ...this.#setup, calibration }
    const isOver = surveyed.state.doubt || this.#isDeadEnd(surveyed) || signal.aborted
    const calm = isOver
      ? surveyed
      : await this.#playSteadily(calmSchedule, (run) => !!differenceOf(surveyed, run, host))
    const doubt = signal.aborted ? undefined : this.#doubtOf(calm, surveyed)
    const surveyResult = {
      calm,
      calibration,
      habits: habitsOf(calm.state.ledger, surveyed.state.ledger, calibration),
      doubt: doubt && { ...doubt, ...toldOf(calm) },
      isUncarried: uncarriedIn(calm) !== undefined,
      isDeadEnd: this.#isDeadEnd(calm),
      isRefused: isRefused(calm),
    }
    if (signal.aborted || doubt || surveyResult.isDeadEnd) return surveyResult
    if (host.sees.has('files') && calibration.steps.some(({ reply }) => reply.slots.length > 1)) {
      note?.('Playing it with one call at a time, to see the files between calls.')
      await playRun(calmSchedule, { ...this.#setup, role: 'one-call-at-a-time', oneCallAtATime: true })
    }
    const limits = {
      requests: 2 * calm.model.playback.requests.length + spare.requests,
      moves: 4 * calm.moves + spare.moves,
    }
    this.#setup = { ...this.#setup, role: 'disturbed', limits }
    return surveyResult
  }

  #doubtOf(calm: PlayedRun, surveyed: PlayedRun): Doubt | undefined {
    const host = this.#host
    const uncarried = uncarriedIn(calm)
    if (calm.state.doubt) return calm.state.doubt
    if (uncarried) return { cause: `A request got no answer. ${excerpt(uncarried, 600)}`, cure: 'Change the script.' }
    const unhappiness = unhappinessOf(calm, surveyed, host, this.#options)
    if (unhappiness || this.#isDeadEnd(calm)) return unhappiness
    host.checkAgent?.(calm.can, calm.state)
    const mustBeWhole = this.#options.needsWholeScript && !isRefused(calm) && !calm.hang
    return differenceOf(surveyed, calm, host) ?? (mustBeWhole ? omissionIn(calm, surveyed) : undefined)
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

  #misfitOf({ chooser: { unplayed = '', visits, nearMisses } }: PlayedRun): Doubt {
    const points = excerpt(visits.map(({ point }) => point).join(', '), 600)
    return {
      cause: `The replay no longer fits: this run had no "${excerpt(unplayed)}".${didYouMean(unplayed, nearMisses)} Its points were: ${points}.`,
      cure: `The agent or the script has changed. Search again without ${this.#host.option('replay')}.`,
    }
  }

  async #resultOf(run: PlayedRun, doubt?: Doubt): Promise<RunResult> {
    const { taken, takenAt, kinds, branches } = run.chooser
    const isLoop = has(run.state.ledger, 'stuck') && !run.hang && !this.#host.sees.has('idle')
    const result: RunResult = {
      ...{ taken, takenAt, kinds, branches: isLoop ? [] : branches, run },
      ...{ charges: [], covered: [], gaps: this.#host.gaps(), cause: causeOf(run), fared: faringOf(run) },
      isCarried: uncarriedIn(run) === undefined,
      doubt: doubt && { ...doubt, ...toldOf(run) },
      hang: run.hang && { ...run.hang, ...toldOf(run) },
    }
    return doubt || !result.isCarried || this.#options.signal.aborted ? result : this.#judged(result, run)
  }

  async #judged(result: RunResult, run: PlayedRun): Promise<RunResult> {
    const { habits, calm } = this.#surveyResult
    const [host, options] = [this.#host, this.#options]
    const evidenceNow = (): Evidence => ({
      ledger: run.state.ledger,
      habits,
      timing: host.timing,
      kinds: run.chooser.kinds,
      isPrinted: !host.sees.has('idle'),
      files: run.remains.files?.() ?? [],
      needsApproval: options.needsApproval,
    })
    let charges = lawsBroken(evidenceNow(), options)
    // A file may hold the time to the minute, so a new finding in the files must outlast one more undisturbed run.
    if (charges.some((charge) => charge.isByFiles && options.isNew?.(charge, result.cause))) {
      const later = await playRun(calmSchedule, { ...this.#setup, role: 'calm' })
      if (options.signal.aborted) return result
      const doubt = unhappinessOf(later, calm, host, options)
      const cause = `The agent is not deterministic. ${doubt?.cause}`
      if (doubt) return { ...result, run: later, doubt: { cause, cure: host.cures.repeat, ...toldOf(later) } }
      await later.remains.discard?.()
      charges = lawsBroken(evidenceNow(), options)
    }
    charges = await this.#controlled(charges, run)
    charges.push(...(await checkBroken(run, options, options.hasKnown ? beyond(this.#calmCharges, charges) : charges)))
    const covered = this.tally.add(run, evidenceNow(), isChecked(run, options))
    if (charges.length === 0 && !run.hang && run !== calm) await run.remains.discard?.()
    return { ...result, charges, covered }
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
}
