// The undisturbed runs that a search begins with. Surveys play the script in order, and teach the host and the engine
// what the agent is like. The calm run is then played as every later one is, and must come to the same points.

import { checkResults } from '../../bench/script/expectations.ts'
import { contentText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import type { Doubt } from '../report.ts'
import { type Calibration, calibrationOf } from '../world/calibration.ts'
import type { Host } from '../world/host.ts'
import { entriesOf, failedAssertion, has, isScripted } from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'
import type { PlayedRun, RunSetup } from './run.ts'

/** What the undisturbed run must be for the search to be conclusive. */
export interface Demands {
  /** It uses every step and tool of the script. */
  needsWholeScript?: boolean
  /** The agent may reject in it. */
  mayFail?: boolean
}

export interface Survey {
  run: PlayedRun
  calibration: Calibration
}

const maxSurveys = 5

function failureIn({ state }: PlayedRun): string | undefined {
  const [failed] =
    entriesOf(state.ledger, 'settled').find(([{ purpose, error }]) => purpose === 'script' && error) ?? []
  return failed && errorLine(failed.error?.thrown, 300)
}

/** A request with no tools took a step, and the script then did not fit. So that request was for a summary or a title. */
function misreadsToolless(run: PlayedRun): boolean {
  const main = entriesOf(run.state.ledger, 'reply').filter(([{ to }]) => to.lane === 0 && isScripted(to.purpose))
  const toolless = main.filter(([{ to }]) => to.request.tools.length === 0)
  if (toolless.length === 0 || main[0]?.[0].to.request.tools.length === 0) return false
  return !!run.model.lanes[0]?.surplus || !!failureIn(run) || toolless.some(([{ slots }]) => slots.length > 0)
}

export async function survey(host: Host, play: (setup: Partial<RunSetup>) => Promise<PlayedRun>): Promise<Survey> {
  let summarisesToolless = false
  for (let count = 1; ; count++) {
    const run = await play({ role: 'survey', summarisesToolless })
    const isMisread: boolean = !summarisesToolless && misreadsToolless(run)
    summarisesToolless ||= isMisread
    const mayGoOn = count < maxSurveys && !run.state.doubt && !run.hang
    if ((host.hasLearnt?.() || isMisread) && mayGoOn) await run.remains.discard?.()
    else return { run, calibration: calibrationOf(run.state.ledger, run.state.wrapped) }
  }
}

/** The same points in the same order, where the host can tell orders apart. */
export function differenceOf(earlier: PlayedRun, later: PlayedRun, host: Host): Doubt | undefined {
  const [before = [], now = []] = [earlier, later].map(({ chooser }) => {
    const points = chooser.visits.map(({ point, waiting }) => (waiting.length > 0 ? `${point}: ${waiting}` : point))
    return host.sees.has('idle') ? points : chooser.visits.map(({ point }) => point).sort()
  })
  const at = Array.from({ length: Math.max(before.length, now.length) }).findIndex(
    (_, index) => before[index] !== now[index],
  )
  if (at < 0) return undefined
  const [first, second] = [before, now].map((points) => excerpt(points[at] ?? 'the end'))
  const cause = `The agent is not deterministic: one undisturbed run came to "${first}", and the next to "${second}".`
  return { cause, cure: host.cures.repeat }
}

/** Why the undisturbed run is no happy path to start from. */
export function unhappinessOf(
  run: PlayedRun,
  surveyed: PlayedRun,
  host: Host,
  { mayFail }: Demands,
): Doubt | undefined {
  const { ledger } = run.state
  const failure = failureIn(run)
  const [stuck] = entriesOf(ledger, 'stuck')[0] ?? []
  const how = failure ? ` It failed with: ${failure}` : stuck ? ` ${stuck.how}` : ''
  if (run.model.playback.requests.length === 0) {
    if (surveyed.model.playback.requests.length === 0)
      return { cause: `The agent never called ${host.cures.model}.${how}`, cure: host.cures.connect }
    const cause = 'The agent called the model in its first run, and not in the next. It may have kept the first world.'
    return { cause, cure: host.cures.repeat }
  }
  const [asserted] = failedAssertion(ledger) ?? []
  if (asserted)
    return {
      cause: `An assertion failed inside ${asserted.use.label}, although nothing was disturbed: ${errorLine(asserted.error, 300)}`,
      cure: 'Give that call arguments that the tool accepts. If the tool is meant to fail, let it throw another kind of error.',
    }
  // Those have a finding of their own.
  if (has(ledger, 'stuck') || ledger.some((entry) => entry.type === 'refused' && !entry.isExpected)) return undefined
  // An agent that takes no second message has only its end to show that it did well.
  const isScriptedTrouble = run.can.has('send') && ledger.some((entry) => entry.type === 'reply' && !entry.whole)
  if (!failure || isScriptedTrouble || mayFail) return undefined
  return {
    cause: `The agent fails although nothing was disturbed.${how}`,
    cure: 'Make the script a happy path for it first.',
  }
}

/** A part of the script that the undisturbed run left out, and that no other run would reach either. */
export function omissionIn({ state, model, can, remains }: PlayedRun, surveyed: PlayedRun): Doubt | undefined {
  const { ledger, calls, wrapped } = state
  const orElse = 'If that is meant, mark the step "optional".'
  // A program that sends all of its own messages must pass as it does under "tableread run".
  const lanes = can.has('send') ? 1 : model.lanes.length
  const surplus = !can.has('send') && surveyed.model.lanes[0]?.surplus
  if (surplus)
    return {
      cause: `The script had ended when request ${surplus} came.`,
      cure: 'Add a step, or a lane for side requests.',
    }
  const [unused] = model.lanes.slice(0, lanes).flatMap((lane) => lane.unusedSteps())
  if (unused) {
    const cause = `The agent stops before ${unused.label()}, although nothing was disturbed.`
    return { cause, cure: `Let it go on, as by raising its limit of turns. ${orElse}` }
  }
  const started = new Set(entriesOf(ledger, 'started').map(([{ use }]) => use.name))
  const slot = calls.all.find(
    ({ whole, slot: { name, lane, position } }) =>
      whole && wrapped.has(name) && !started.has(name) && !model.lanes[lane]?.stepAt(position)?.optional,
  )?.slot
  if (slot) {
    const [result] = entriesOf(ledger, 'request').flatMap(([{ shown }]) => shown.calls.get(slot) ?? [])
    const told = result ? ` It told the model: ${excerpt(contentText(result.content), 300)}` : ''
    const connect = model.playback.script.tools.has(slot.name)
      ? 'an MCP client for TABLEREAD_MCP_URL (in process, world.mcpURL)'
      : 'the function that world.tool returns'
    return {
      cause: `The agent never ran ${excerpt(slot.name)}, although nothing was disturbed.${told}`,
      cure: `Give the call arguments that the tool accepts, and the agent ${connect}. ${orElse}`,
    }
  }
  const unmet = [...checkResults(model.playback), ...(remains.fileChecks ?? [])].find(({ passed }) => !passed)
  return (
    unmet && {
      cause: `The undisturbed run does not pass. ${unmet.text}`,
      cure: 'Make the script a happy path for it first.',
    }
  )
}
