import { messageOf } from '../text/words.ts'
import type { CallOutcome, DraftOf, Message } from './core/facts.ts'
import { notices } from './core/notices.ts'
import { RuntimeError } from './errors.ts'
import { complaintOf, messageOfValue, withinBudget } from './messages.ts'
import type { ReadyTool, Setup } from './options.ts'
import type { Straggler, Stragglers } from './stragglers.ts'
import type { ToolContext } from './tool.ts'

interface CallStart {
  /** False if an earlier start of the call may have taken effect. */
  isFirst: boolean
  /** Resolves when the calls before it in its batch have started. */
  turn: Promise<unknown> | undefined
  /** A cancel is under way, so nothing may start. */
  isHeld(): boolean
}

/** One start of one call. It gives exactly one result, even if the tool ignores its signal. */
export class Execution {
  readonly #setup: Setup
  readonly #tool: ReadyTool
  readonly #callId: string
  readonly #aborter: AbortController
  /** Resolves once the tool does nothing more. */
  readonly #ending = Promise.withResolvers<void>()
  #report: ((result: DraftOf<'result'>) => void) | undefined
  #stopTimer = (): void => {}
  #cutShort: [CallOutcome, string] | undefined
  #isFirst = true
  /** What it waits for before the tool may run. */
  #blocker: Straggler | undefined
  /** Set while the tool runs. */
  #leaveBehind: (() => void) | undefined

  constructor(
    setup: Setup,
    tool: ReadyTool,
    callId: string,
    aborter: AbortController,
    report: (result: DraftOf<'result'>) => void,
  ) {
    this.#setup = setup
    this.#tool = tool
    this.#callId = callId
    this.#aborter = aborter
    this.#report = report
  }

  async run(
    args: unknown,
    context: ToolContext,
    stragglers: Stragglers,
    { isFirst, turn, isHeld }: CallStart,
  ): Promise<void> {
    const { runId, callId } = context
    const { alone = false } = this.#tool
    this.#isFirst = isFirst
    if (turn) await turn
    if (!this.#report) return
    if (isHeld())
      return isFirst ? this.#finish('skipped', notices.skipped) : this.#finish('unknown', notices.interrupted)
    const timeoutMs = this.#tool.timeoutMs ?? this.#setup.toolTimeoutMs
    if (timeoutMs < Infinity) {
      this.#stopTimer = this.#setup.clock.after(timeoutMs, () =>
        this.#interrupt('timeout', notices.timedOut(timeoutMs)),
      )
    }
    for (this.#blocker = stragglers.blocking(runId, alone); this.#blocker; ) {
      await this.#blocker.ended
      if (!this.#report) return
      this.#blocker = stragglers.blocking(runId, alone)
    }
    this.#leaveBehind = () => stragglers.add(runId, { callId, alone, ended: this.#ending.promise })
    let value: unknown
    try {
      try {
        value = await this.#tool.execute(args, context)
      } finally {
        this.#noteEnd()
      }
    } catch (error) {
      this.#finish(...(this.#cutShort ?? ['error', complaintOf(error) || 'The tool failed.']))
      return
    }
    try {
      this.#finish('ok', messageOfValue(value))
    } catch (error) {
      this.#finish('error', `The tool ran to its end, but what it returned cannot be serialised: ${messageOf(error)}`)
    }
  }

  /** For a tool to wait on for ever. It holds back no later call. */
  park(): Promise<never> {
    this.#noteEnd()
    return new Promise(() => {})
  }

  cancel(): void {
    this.#interrupt('cancelled', notices.cutShort)
  }

  /** Stops the tool and reports nothing, as the death of the process would. */
  abandon(): void {
    this.#letGo()
    this.#aborter.abort(new RuntimeError('closed', 'This process has stopped driving the run.'))
  }

  #interrupt(outcome: CallOutcome, notice: string): void {
    if (this.#cutShort || !this.#report) return
    if (this.#blocker) {
      if (this.#isFirst) this.#finish('skipped', notices.blocked(this.#blocker.callId))
      else this.#finish('unknown', notices.interrupted)
      return
    }
    this.#cutShort = [outcome, notice]
    this.#stopTimer()
    const { graceMs = 0 } = this.#tool
    if (graceMs > 0) this.#stopTimer = this.#setup.clock.after(graceMs, () => this.#finish(outcome, notice))
    else this.#finish(outcome, notice)
    this.#aborter.abort(new DOMException(notice, outcome === 'timeout' ? 'TimeoutError' : 'AbortError'))
  }

  #noteEnd(): void {
    this.#leaveBehind = undefined
    this.#ending.resolve()
  }

  #letGo(): void {
    if (this.#report) this.#leaveBehind?.()
    this.#report = undefined
    this.#stopTimer()
  }

  #finish(outcome: CallOutcome, message: Message): void {
    const report = this.#report
    this.#letGo()
    report?.({
      type: 'result',
      callId: this.#callId,
      outcome,
      ...withinBudget(message, this.#setup.maxToolOutputBytes),
    })
  }
}
