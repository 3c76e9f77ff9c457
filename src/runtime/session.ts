import { excerpt } from '../text/words.ts'
import { ChangeSignal } from './change-signal.ts'
import { callsToWake, childOf, hostsAround, type Member, memberAt, parentOf, wakeUpsAbove } from './children/family.ts'
import { cancel, finishStopping, type Refusal } from './core/commands.ts'
import type { Draft, DraftOf, Message } from './core/facts.ts'
import { type Call, callOf, hasWork, inExchange, mayHaveChild, type State } from './core/state.ts'
import { Driver, maxFruitlessClaims } from './driver.ts'
import { RuntimeError } from './errors.ts'
import type { Host } from './host.ts'
import { type Batch, Journal, progressOf } from './journal.ts'
import { claim } from './stores/sharing.ts'
import type { Append } from './stores/store.ts'

/**
 * A `reader` never drives. A `driver` does when the run has no other owner and there are no workers.
 * An `assignee` was given the run by a queue or by a parent's call. If they give it to another, it stands by until that one has let go.
 */
export type Role = 'reader' | 'driver' | 'assignee'

/** The facts to append, or the reason why it cannot be done. */
export type Command = (state: State) => Draft[] | Refusal

function childrenAnswered(callIds: readonly string[]): Command {
  return (state) =>
    callIds.flatMap((callId): Draft | [] => (callOf(state, callId) ? { type: 'child_answered', callId } : []))
}

/** The calls that get their result in this batch without having seen their children end. */
function callsGivenUp({ facts, befores }: Batch): Call[] {
  return facts.flatMap((fact, index) => {
    if (fact.type !== 'result') return []
    const call = callOf(befores[index] as State, fact.callId)
    const ended = call?.phase === 'running' && fact.outcome === 'ok'
    return call && mayHaveChild(call) && !ended ? call : []
  })
}

/** One handle's hold on a run. If it may drive, it becomes the owner whenever there is work and no other owner. */
export class Session {
  readonly host: Host
  readonly journal: Journal
  #role: Role
  #superseded = false
  /** Set once it is leaving the run to the next owner. */
  #handingOver: Promise<void> | undefined
  #leftToWorkers = false
  #driver: Driver | undefined
  #tenure: Promise<void> | undefined
  /** Why driving stopped, until someone has been told. */
  #failure: { error: unknown } | undefined
  #cancelsUnderWay = 0
  /** The latest batch that a command made. */
  #commanded: Batch | undefined

  constructor(host: Host, runId: string, role: Role) {
    this.host = host
    this.journal = new Journal(runId, host.setup)
    this.journal.beforeCommit = (batch) => this.#beforeCommit(batch)
    this.#role = role
  }

  get member(): Member {
    return { host: this.host, runId: this.journal.runId, state: this.journal.state }
  }

  /** A hold of the same kind on another run. */
  sibling(runId: string): Session {
    return new Session(this.host, runId, this.#role)
  }

  /** For a hold that has not yet been woken. */
  becomeReader(): void {
    this.#role = 'reader'
  }

  /** Creates the run, with its first input. False if there is one with its id, which has then been read. */
  async create(origin: Omit<DraftOf<'created'>, 'type' | 'trace'>, content: Message): Promise<boolean> {
    let created = false
    await this.journal.commit((batch) => {
      created = batch.state.seq === 0
      if (!created) return
      batch.add([
        { type: 'created', ...origin, trace: this.journal.observer?.traceFor('created') },
        { type: 'input', content },
      ])
    })
    return created
  }

  async refresh(): Promise<State> {
    this.host.assertOpen()
    await this.journal.refresh()
    return this.journal.state
  }

  /** Appends what a command gives, and sees that it is acted on. */
  async command(command: Command): Promise<void> {
    await this.#append(command)
    this.#actOnNews()
    if (this.#hasParentToTell()) await this.#resumeAbove()
  }

  /** Adds the input that `choose` gives, if any. */
  send(choose: (state: State) => Message | undefined): Promise<void> {
    return this.addWork((state) => {
      const content = choose(state)
      return content ? [{ type: 'input', content }] : []
    })
  }

  /**
   * As `command`, for work that must be taken up. Workers drive a child only through its parent's call, which lasts for
   * as long as the child's exchange. The child's own journal decides, so an end that comes first is never missed.
   */
  async addWork(work: (state: State) => Draft[]): Promise<void> {
    const { parent } = this.journal.state
    if (parent === undefined || !(await this.host.setup.store.leavesToWorkers?.())) return this.command(work)
    const refused = `It is a child whose task is over, so no worker would go on with it. Send to its parent, "${excerpt(parent)}".`
    await this.command((state) => {
      const drafts = work(state)
      return drafts.length === 0 || (inExchange(state) && !state.stopping) ? drafts : { refused }
    })
  }

  /** As `command`, for a run below this one. */
  async commandBelow({ host, runId, state }: Member, command: Command): Promise<void> {
    const below = new Session(host, runId, 'reader')
    await below.#append((now) => (now.instance === state.instance ? command(now) : { refused: 'It was deleted.' }))
    await below.#tellAbove()
    await this.journal.refresh()
    this.#actOnNews()
    if (this.#hasParentToTell()) await this.#resumeAbove()
  }

  /** Wakes the calls whose children have gone on, or gone, with no word to this run. False if there are none. */
  async checkOnChildren(): Promise<boolean> {
    const callIds = await callsToWake(this.member, this.#role !== 'reader')
    if (callIds.length > 0) await this.command(childrenAnswered(callIds))
    return callIds.length > 0
  }

  async cancel(): Promise<void> {
    this.host.assertOpen()
    this.#cancelsUnderWay++
    try {
      await this.#append(cancel)
      if (this.journal.state.calls.some(mayHaveChild)) {
        this.#driver?.notice()
        await this.#append(finishStopping)
      }
    } catch (error) {
      // The driver may have held back something that the journal says has started.
      this.#driver?.stop(error)
      throw error
    } finally {
      this.#cancelsUnderWay--
    }
    this.#actOnNews()
    if (this.#hasParentToTell()) await this.#resumeAbove()
  }

  #actOnNews(): void {
    // The store has just worked, so an earlier failure is no reason to stay away.
    this.#failure = undefined
    this.#driver?.notice()
    this.wake()
  }

  async #append(command: Command): Promise<void> {
    this.host.assertOpen()
    // Queued at once, so commands take effect in the order in which they were given.
    await this.journal.refreshAndCommit((batch) => {
      const drafts = command(batch.state)
      if ('refused' in drafts)
        throw new RuntimeError('not_pending', `Run "${excerpt(this.journal.runId)}": ${drafts.refused}`)
      batch.add(drafts)
      this.#commanded = batch
    })
  }

  /** What an assignee does, its parent's call does. */
  #hasParentToTell(): boolean {
    return this.journal.state.parent !== undefined && this.#role !== 'assignee' && !this.host.closed
  }

  #beforeCommit(batch: Batch): Promise<Append[]> | undefined {
    const givenUp = callsGivenUp(batch)
    const wakes = batch === this.#commanded && this.#hasParentToTell() && progressOf(batch.state).status !== 'waiting'
    if (givenUp.length === 0 && !wakes) return undefined
    return this.#cancelChildren(givenUp).then(() => (wakes ? wakeUpsAbove(this.member, batch.now) : []))
  }

  async #cancelChildren(calls: readonly Call[]): Promise<void> {
    for (const call of calls) {
      try {
        const child = await childOf(this.member, call)
        if (!child) continue
        // A child whose own tool was interrupted needs an owner in order to end.
        const role = child.host === this.host ? 'reader' : 'assignee'
        await new Session(child.host, child.runId, role).cancel()
      } catch (error) {
        // Such a child does nothing more, and must not keep its parent from ending.
        if (!(error instanceof RuntimeError && (error.code === 'unknown_run' || error.code === 'store_damaged')))
          throw error
      }
    }
  }

  /** Tells the runs above that are in other stores. Gives the topmost, and its call that leads here. */
  async #tellAbove(): Promise<{ parent: Member; call: Call } | undefined> {
    let top: { parent: Member; call: Call } | undefined
    for (let member = this.member; member.state.parent !== undefined; member = top.parent) {
      top = await parentOf(member)
      if (!top || top.parent.state.stopping) return undefined
      const { host, runId } = top.parent
      if (host !== member.host) await new Session(host, runId, 'reader').#append(childrenAnswered([top.call.item.id]))
    }
    return top
  }

  /** Has the topmost run go on here, unless it is in doubt which of this process's runtimes it belongs to. */
  async #resumeAbove(): Promise<void> {
    const top = await this.#tellAbove()
    if (!top) return
    const { parent, call } = top
    const owners: Host[] = []
    for (const host of hostsAround(parent.host)) {
      if (!host.drivesRoots || !host.childHost(call.item.name)) continue
      if ((await memberAt(host, parent.runId))?.state.instance === parent.state.instance) owners.push(host)
    }
    if (!owners[0] || owners.length > 1) return
    const session = new Session(owners[0], parent.runId, 'driver')
    await session.journal.refresh()
    session.wake()
  }

  /** Takes the run if it needs an owner, or stands by while it has another. */
  wake(): void {
    if (this.#tenure || !this.#wantsToDrive()) return
    this.#tenure = this.#own()
    this.host.hold(this.#tenure)
  }

  /** Drives the run for one ownership, until it rests or `stop` is aborted. False if it has another owner. */
  async takeTurn(stop: AbortSignal, graceMs: number): Promise<boolean> {
    const release = await claim(this.host.setup.store, this.journal.runId, true)
    if (!release) return false
    const drain = (): void => void this.handOver(graceMs)
    stop.addEventListener('abort', drain)
    try {
      if (!stop.aborted) await this.#drive()
    } finally {
      stop.removeEventListener('abort', drain)
      await release()
    }
    return true
  }

  /** Starts nothing more, ever, and gives running tools `graceMs`. */
  handOver(graceMs: number): Promise<void> {
    if (!this.#handingOver) {
      this.#handingOver = Promise.resolve(this.#tenure)
      this.#driver?.drain(graceMs)
    }
    return this.#handingOver
  }

  /** As `wake`, for a reader that has seen work which this handle may not know of. */
  async wakeIfUnowned(): Promise<void> {
    if (this.#tenure || this.#role === 'reader') return
    await this.refresh()
    this.wake()
  }

  /** Throws the error that stopped the driver, once. The next `wake` tries again. */
  reportFailure(): void {
    const failure = this.#failure
    this.#failure = undefined
    if (failure) throw failure.error
  }

  /** Waits until the run has no work, driving it if need be. */
  async rest(): Promise<State> {
    let changes: ChangeSignal | undefined
    try {
      for (;;) {
        await this.#tenure
        this.reportFailure()
        const state = await this.refresh()
        if (state.calls.some(({ child }) => child) && !hasWork(state) && (await this.checkOnChildren())) continue
        if (!hasWork(state)) return state
        if (this.#handingOver) throw new RuntimeError('closed', 'This process has stopped driving the run.')
        if (this.#role !== 'reader' && !this.#leftToWorkers) this.wake()
        else if (changes) await changes.next()
        else changes = new ChangeSignal(this.host, this.journal.runId)
        // The workers may have gone since.
        if (this.#leftToWorkers) this.wake()
      }
    } finally {
      changes?.close()
    }
  }

  /** As `rest`, and on through each wait for a person, unless `signal` is aborted. */
  async restToEnd(signal: AbortSignal): Promise<State> {
    const changes = new ChangeSignal(this.host, this.journal.runId)
    signal.addEventListener('abort', changes.wake)
    try {
      for (;;) {
        const state = await this.rest()
        if (state.status !== 'waiting' || signal.aborted) return state
        await changes.next()
      }
    } finally {
      signal.removeEventListener('abort', changes.wake)
      changes.close()
    }
  }

  #wantsToDrive(): boolean {
    if (this.#role === 'reader' || this.#handingOver) return false
    return !this.host.closed && !this.#failure && hasWork(this.journal.state)
  }

  async #own(): Promise<void> {
    const { host, journal } = this
    const { store } = host.setup
    let changes: ChangeSignal | undefined
    try {
      do {
        if (store.leavesToWorkers && this.#role === 'driver') this.#leftToWorkers = await store.leavesToWorkers()
        if (this.#leftToWorkers) return
        const release = await claim(store, journal.runId, this.#role === 'assignee' && !this.#superseded)
        if (release) await this.#drive().finally(release)
        else if (changes) await changes.next()
        else changes = new ChangeSignal(host, journal.runId)
        // Whoever appended while the claim was still held has left the work to this owner.
        await journal.refresh()
      } while (this.#wantsToDrive())
    } catch (error) {
      this.#failure = { error }
    } finally {
      changes?.close()
      this.#tenure = undefined
    }
  }

  async #drive(): Promise<void> {
    const { host } = this
    if (host.closed || this.#handingOver) return
    const driver = new Driver(host, this.journal, () => this.#cancelsUnderWay > 0)
    this.#driver = driver
    host.drivers.add(driver)
    try {
      await driver.drive(this.#role === 'assignee' ? maxFruitlessClaims : Infinity)
      if (this.#handingOver && !driver.superseded) await this.#recordHandOver(driver)
    } finally {
      this.#superseded ||= driver.superseded
      host.drivers.delete(driver)
      this.#driver = undefined
    }
  }

  /** Without this fact, a rolling deploy would look like a run that keeps killing its workers. */
  #recordHandOver(driver: Driver): Promise<void> {
    return this.journal.commit((batch) => {
      const { state } = batch
      if (driver.claimed && state.fruitlessClaims > 0 && hasWork(state)) batch.add([{ type: 'handed_over' }])
    })
  }
}
