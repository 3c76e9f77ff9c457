import type { HistoryView } from '../../model/shared-history.ts'
import { excerpt, plural } from '../../text/words.ts'
import type { CompiledLane, CompiledStep } from './compile.ts'
import { type LaneTest, laneTest } from './lanes.ts'
import { HistoryFollower } from './position.ts'
import { blocksOf, itemOf, type Plan } from './reply.ts'

/** One lane being played: which step comes next, and which have been used. */
export class LaneCursor {
  readonly lane: CompiledLane
  readonly accepts: LaneTest
  readonly #servings = new Map<CompiledStep, number>()
  readonly #uses = new Map<CompiledStep, number>()
  readonly #follower: HistoryFollower | undefined
  readonly #idPrefix: string
  #next = 0

  /** `number` is 0 for the main steps. It keeps the ids of different lanes apart. */
  constructor(lane: CompiledLane, number: number) {
    this.lane = lane
    this.accepts = laneTest(lane.when ?? {})
    this.#idPrefix = number === 0 ? 'call' : `call_lane${number}`
    if (lane.follow !== 'history') return
    this.#follower = new HistoryFollower(lane.steps)
    for (const step of lane.steps) if (step.plan) this.withIds(step, step.plan, 1)
  }

  /** Uses up the step for this request. `serving` counts that step's replies, from 1. */
  take(history: HistoryView): { step: CompiledStep; serving: number } | { problem: string } {
    const position = this.#follower?.take(history) ?? { index: this.#next, servedBefore: 0 }
    if ('unknown' in position) {
      const cure = 'Give each reply in the history a step of its own, or use "follow: order".'
      return { problem: `Its history does not show which step comes next: ${position.unknown}. ${cure}` }
    }
    const step = this.lane.steps[position.index]
    if (!step) {
      const owner = this.lane.name === undefined ? 'The script' : `Lane "${excerpt(this.lane.name)}"`
      const last = this.lane.steps.at(-1)
      const spent = last ? `${plural(last.number, 'step')}, and the last was ${last.label()}` : 'no steps'
      return { problem: `${owner} has ${spent}. Add a step, a "repeat", or a lane for side requests.` }
    }
    const uses = (this.#uses.get(step) ?? 0) + 1
    this.#uses.set(step, uses)
    if (uses >= step.times) this.#next++
    let serving = Math.max(this.#servings.get(step) ?? 0, position.servedBefore) + 1
    // A resumed history may already hold ids that an earlier mock gave out.
    while (serving > 1 && this.#follower?.hasSeenId(`${this.#firstId(step)}-${serving}`)) serving++
    this.#servings.set(step, serving)
    return { step, serving }
  }

  #firstId(step: CompiledStep): string {
    return step.plan?.body.find((block) => block.type === 'call')?.id || `${this.#idPrefix}_${step.number}_1`
  }

  /** Gives the plan's calls their ids. A step served again gets fresh ones: `search`, then `search-2`. */
  withIds(step: CompiledStep, plan: Plan, serving: number, onId?: (scripted: string, sent: string) => void): Plan {
    let calls = 0
    const body = plan.body.map((block) => {
      if (block.type !== 'call') return block
      calls++
      const scripted = block.id || `${this.#idPrefix}_${step.number}_${calls}`
      // A function sees the request, so the ids that it chooses stand.
      const id = serving === 1 || (block.id && !step.plan) ? scripted : `${scripted}-${serving}`
      onId?.(scripted, id)
      return { ...block, id }
    })
    const sent = { ...plan, body }
    this.#follower?.learn(step.number - 1, blocksOf(sent).map(itemOf))
    return sent
  }

  /** The steps that answered fewer requests than they must. */
  unused(): { step: CompiledStep; uses: number }[] {
    return this.lane.steps
      .map((step) => ({
        step,
        uses: Math.max(this.#uses.get(step) ?? 0, this.#follower?.timesShown(step.number - 1) ?? 0),
      }))
      .filter(({ step, uses }) => !step.optional && uses < (step.times === Infinity ? 1 : step.times))
  }
}
