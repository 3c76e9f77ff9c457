import type { Item, ReplyItem } from '../model/items.ts'
import type { ModelResponse } from '../model/model.ts'
import { giveUpOn } from './core/decide.ts'
import type { Draft, DraftOf } from './core/facts.ts'
import { itemsOf, worthKeeping } from './core/history.ts'
import { notices } from './core/notices.ts'
import type { State } from './core/state.ts'
import type { Journal } from './journal.ts'
import type { Setup } from './options.ts'
import { readOutput, type Screened, screenCall, toolContext, withDistinctIds } from './screening.ts'
import type { ToolContext } from './tool.ts'

/** Knows, for each call of the latest turn, whether it may run and with what. */
export class Screener {
  readonly #setup: Setup
  readonly #journal: Journal
  #verdicts = new Map<string, Screened>()

  constructor(setup: Setup, journal: Journal) {
    this.#setup = setup
    this.#journal = journal
  }

  /** The validated arguments of a call that nothing objects to. */
  argsOf(callId: string): unknown {
    return (this.#verdicts.get(callId) as { args: unknown }).args
  }

  /** Screens a reply, and gives its fact. */
  async screenReply(
    { items: given, text, stop, usage }: ModelResponse,
    aborter: AbortController,
  ): Promise<DraftOf<'replied'>> {
    const { runId, state, callIds } = this.#journal
    const items: ReplyItem[] = withDistinctIds(given, callIds)
    const history = (): Item[] => [...itemsOf(state.history), ...worthKeeping(items)]
    const run = { runId, instance: state.instance, context: state.context, history }
    // Arguments that were cut can still parse, so no call of an unfinished reply is trusted.
    const unfinished = stop === 'length' || stop === 'content_filter' || stop === 'refusal'
    // A map of its own, because a cancel may overtake this reply while it is being screened.
    const verdicts = new Map<string, Screened>()
    this.#verdicts = verdicts
    for (const item of items) {
      if (item.type !== 'call') continue
      const context = (): ToolContext => toolContext(run, item.id, aborter)
      verdicts.set(
        item.id,
        unfinished ? { rejected: notices.cutOff } : await screenCall(this.#setup, item, context, false),
      )
    }
    const { output } = this.#setup
    const read = output && verdicts.size === 0 ? await readOutput(output, text) : undefined
    return { type: 'replied', items, stop, usage, badOutput: read && 'problem' in read ? read.problem : undefined }
  }

  /** Screens again the calls that an earlier owner left, because a deploy may have changed their tools. */
  async screenInherited(aborter: AbortController): Promise<void> {
    const { runId, state } = this.#journal
    const run = { runId, instance: state.instance, context: state.context, history: () => itemsOf(state.history) }
    for (const { item, phase, approved, starts } of state.calls) {
      if (phase === 'done' || state.stopping) continue
      const asked = approved || starts > 0 || phase === 'needs_approval'
      const verdict = await screenCall(this.#setup, item, () => toolContext(run, item.id, aborter), asked)
      this.#verdicts.set(
        item.id,
        'rejected' in verdict ? { rejected: `${notices.toolChanged} ${verdict.rejected}` } : verdict,
      )
    }
  }

  /** The facts that must come before the core starts a call that may not run as it stands. */
  objections({ calls, stopping }: State): Draft[] {
    const drafts: Draft[] = []
    for (const call of stopping ? [] : calls) {
      const { item, phase, approved } = call
      const verdict = this.#verdicts.get(item.id)
      if (!verdict || (phase !== 'ready' && phase !== 'interrupted')) continue
      if (!('rejected' in verdict)) {
        if (verdict.needsApproval && !approved) drafts.push({ type: 'approval_requested', callId: item.id })
      } else if (phase === 'interrupted') drafts.push(giveUpOn(call, this.#setup))
      else drafts.push({ type: 'result', callId: item.id, outcome: 'rejected', content: verdict.rejected })
    }
    return drafts
  }
}
