// One run, which is the whole algorithm in small.
//
// The host starts the agent, and the user sends it a message. Whatever the agent then asks of the world (a reply, a
// tool's result, an approval, a write) becomes an operation, and waits. When the agent is idle, the first waiting
// operation is a *point*. The natural move there lets it happen as scripted. The other moves are to let another
// operation go first, and the disruptions that `../moves` offers, each a few lines that act on the operation or on the
// user. The chooser makes one move, the agent goes on until it is idle again, and so on to the end of the script. Time
// passes only when nothing is waiting. Then the user sends one more message, undisturbed, because many faults show only
// then.
//
// All that happens goes into the ledger, and the laws read nothing else. `runner.ts` plays this once for each schedule.

import { loadProtocol } from '../../bench/mcp/stand-in.ts'
import { moves } from '../moves/index.ts'
import type { Controls, Move, MoveDefinition } from '../moves/move.ts'
import type { Doubt, MoveKind } from '../report.ts'
import type { Ability, FinalState, Host, Machine, Need, RunRole } from '../world/host.ts'
import { has, wasClosed } from '../world/ledger.ts'
import { servingTools } from '../world/mcp.ts'
import { type ModelSetup, WorldModel } from '../world/model.ts'
import { Provider, WorldPort } from '../world/port.ts'
import { type Operation, RunState, ranks } from '../world/state.ts'
import { messages, User } from '../world/user.ts'
import { Chooser, type Schedule } from './chooser.ts'

export interface RunSetup extends Omit<ModelSetup, 'timing'> {
  host: Host
  role: RunRole
  /** The first message. Empty for a program that brings its own. */
  input: string
  inject: ReadonlySet<MoveKind>
  /** The user has named the moves, or the very run. */
  isChosen: boolean
  faults?: readonly string[]
  disruptions: number
  /** More than these are a loop. */
  limits: { requests: number; moves: number }
  /** Ends the run where it is. */
  signal: AbortSignal
}

export interface PlayedRun {
  state: RunState
  model: WorldModel
  chooser: Chooser
  can: ReadonlySet<Ability>
  remains: FinalState
  moves: number
  /** The agent stopped with nothing left to wait for. It may be waiting for something unseen. */
  hang?: Doubt
}

/** Every host sees the tools that the script serves. */
export function isMet(need: Need, { sees }: Host, can: ReadonlySet<Ability>, { served }: RunState): boolean {
  if (need === 'tools' && served.size > 0) return true
  return (sees as ReadonlySet<Need>).has(need) || (can as ReadonlySet<Need>).has(need)
}

/** Ends a run. With a message, it is the agent's fault. */
class Stopped extends Error {}

class Run {
  readonly model: WorldModel
  readonly user: User
  moves = 0
  hang: Doubt | undefined
  readonly #setup: RunSetup
  readonly #state: RunState
  readonly #machine: Machine
  readonly #chooser: Chooser
  readonly #controls: Controls

  constructor(setup: RunSetup, state: RunState, machine: Machine, chooser: Chooser) {
    const { host, faults, calibration, script } = setup
    this.#setup = setup
    this.#state = state
    this.#machine = machine
    this.#chooser = chooser
    this.model = new WorldModel(state, machine, { ...setup, timing: host.timing })
    const provider = new Provider(this.model)
    this.user = new User(state, machine, host.timing, () =>
      servingTools(new WorldPort(state, provider, setup), script.tools),
    )
    const slotOf: Controls['slotOf'] = ({ lane, position, index, name }) =>
      this.model.slotOf(lane, position, index, name)
    const hasContextWindow = script.contextWindow < Infinity
    this.#controls = { host, state, machine, user: this.user, faults, calibration, hasContextWindow, slotOf }
  }

  async play(): Promise<void> {
    const { user } = this
    await this.#playOut(false)
    await this.#playScript()
    while (this.#chooser.choose({ point: 'afterwards', waiting: [] }, () => this.#movesAt('after the exchange')))
      await this.#playOut(true)
    for (const fork of user.forks) {
      user.send('fork', messages.fork, fork)
      await this.#playOut(false)
    }
    if (!user.can.has('send')) return
    user.send('follow-up', messages.followUp)
    await this.#playOut(false)
    // An agent may be built to start afresh after a failed write.
    const { ledger } = this.#state
    const hasFailed = ledger.findLast((entry) => entry.type === 'settled')?.error
    if (!hasFailed || !has(ledger, 'write_failed') || !user.can.has('resume')) return
    user.crash('and is started again')
    await this.#playOut(false)
    user.send('follow-up', messages.followUp)
    await this.#playOut(false)
  }

  /** Sends a message for each exchange of the script, until one does not succeed. */
  async #playScript(): Promise<void> {
    const { user, model } = this
    const { input, calibration } = this.#setup
    const { ledger } = this.#state
    for (let number = 1; ; number++) {
      user.send('script', number === 1 ? input : messages.next(number))
      await this.#playOut(true)
      const hasEnded = user.exchange?.status === 'succeeded' && !user.exchange.isCancelled
      const hasMore = calibration ? number < calibration.exchanges : model.lanes[0]?.hasMore
      if (!hasEnded || !hasMore || !user.can.has('send') || !wasClosed(ledger, ledger.length)) return
    }
  }

  /** Makes moves until no operation is waiting and every command has settled. */
  async #playOut(mayDisturb: boolean): Promise<void> {
    const { user } = this
    for (;;) {
      await this.#machine.idle()
      this.#stopIfOver()
      const [first] = this.#state.pending
      const when = user.nextAct || first ? 'nextAct' : 'whenBlocked'
      const act = user[when]
      user[when] = undefined
      if (act) act()
      else if (user.resume()) continue
      else if (first) this.#moveAt(first, mayDisturb)
      else if (user.unsettled > 0) await this.#passTime(mayDisturb)
      else return
    }
  }

  #stopIfOver(): void {
    const { mistake, doubt, end } = this.#state
    const { limits, signal } = this.#setup
    if (mistake) throw mistake.error
    if (doubt || signal.aborted) throw new Stopped()
    if (end !== undefined) throw new Stopped(end)
    if (this.model.playback.requests.length > limits.requests)
      throw new Stopped(`The agent is still asking the model after ${limits.requests} requests.`)
    if (this.moves > limits.moves)
      throw new Stopped(`The agent is still going after ${limits.moves} requests, calls and writes.`)
  }

  #moveAt(first: Operation, mayDisturb: boolean): void {
    const state = this.#state
    this.moves++
    this.#machine.beforeMove?.(first)
    // In real time, only calls that wait together can be put in another order.
    const isOrdered = ({ rank }: Operation): boolean =>
      rank >= (this.#setup.host.sees.has('idle') ? ranks.stream : ranks.call)
    const others = isOrdered(first) && !state.frozen ? state.pending.slice(1) : []
    const taking = (operation: Operation, move: Move): Move => ({
      ...move,
      make: (onRetry) => {
        state.remove(operation)
        this.#machine.taken?.(operation)
        move.make(onRetry)
      },
    })
    const disruptionsOf = (operation: Operation): Move[] => {
      const prefix = operation === first ? '' : `${operation.name} goes first, `
      return this.#offered((definition) => definition.on?.(operation, this.#controls)).map(
        ({ label, escalates, ...move }) =>
          taking(operation, {
            ...move,
            label: prefix + label,
            overtakes: operation !== first,
            escalates: escalates && prefix + escalates,
          }),
      )
    }
    const offer = (): Move[] => [
      ...others.map((other) => taking(other, { label: `${other.name} goes first`, make: other.proceed })),
      ...[first, ...others].flatMap(disruptionsOf),
      ...this.#movesAt(first.moment, first),
    ]
    const visit = { point: first.name, waiting: others.map(({ name }) => name), type: first.type }
    if (!mayDisturb || !this.#chooser.choose(visit, offer))
      taking(first, { label: '', make: first.proceed }).make(() => {})
  }

  async #passTime(mayDisturb: boolean): Promise<void> {
    const wait = await this.#machine.wait()
    if (wait.type === 'over') return
    if (wait.type === 'stuck') {
      this.hang = wait.doubt
      throw new Stopped(wait.how)
    }
    const isPoint = mayDisturb && wait.isFirst
    if (!isPoint || !this.#chooser.choose({ point: 'wait', waiting: [] }, () => this.#movesAt('while the agent waits')))
      wait.fire()
  }

  #movesAt(moment: string, next?: Operation): Move[] {
    return this.#offered((definition) => definition.at?.(moment, this.#controls, next))
  }

  #offered(offer: (definition: MoveDefinition) => Omit<Move, 'kind'>[] | undefined): Move[] {
    const { inject, isChosen, disruptions, host } = this.#setup
    if (this.#chooser.kinds.length >= disruptions || this.#state.frozen === 'all') return []
    // To ask for duplicates by name is to say that the agent handles them.
    const isGiven = (need: Need): boolean =>
      isMet(need, host, this.user.can, this.#state) || (need === 'duplicate' && isChosen)
    return moves
      .filter((move) => inject.has(move.kind) && move.needs.every(isGiven) && !host.skips?.has(move))
      .flatMap((definition) => offer(definition)?.map((move) => ({ ...move, kind: definition.kind })) ?? [])
  }
}

export async function playRun(schedule: Schedule, setup: RunSetup): Promise<PlayedRun> {
  // Inside a run, the loading would pass for the agent's own work.
  if (setup.script.tools.size > 0) await loadProtocol()
  const state = new RunState()
  const chooser = new Chooser(schedule, state.ledger)
  const machine = await setup.host.open(state, {
    role: setup.role,
    labels: schedule.labels.length,
    signal: setup.signal,
  })
  const run = new Run(setup, state, machine, chooser)
  let failure: { error: unknown } | undefined
  try {
    await run.play()
  } catch (error) {
    if (!(error instanceof Stopped)) failure = { error }
    else if (error.message) state.record({ type: 'stuck', how: error.message })
  }
  const { model, user, moves, hang } = run
  user.leave()
  state.seal()
  const remains = await machine.close()
  failure ??= state.mistake
  if (failure) throw failure.error
  return { state, model, chooser, can: user.can, remains, moves, hang }
}
