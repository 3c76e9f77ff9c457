import type { Script } from '../../bench/script/format.ts'
import { type Perform, Slots } from '../../process/slots.ts'
import { messageOf } from '../../text/words.ts'
import type { SearchResult } from '../engine/search.ts'
import type { AgentMembers, ExploreOptions, World } from '../hosts/in-process/api.ts'
import { membersOf } from '../hosts/in-process/options.ts'
import { type Extras, searchInProcess } from '../hosts/in-process/search.ts'
import { type Finding, type Law, lawNames, type Report } from '../report.ts'
import { type Ability, probes, type Scenario, scenarios } from './scenarios.ts'
import type { Subject } from './subject.ts'
import { maxTurns, stockTools } from './tools.ts'

export type Verdict =
  | { verdict: 'kept'; runs: number }
  | { verdict: 'not_offered'; reason: string }
  | ({ verdict: 'broken'; script: Script } & Finding)
  | ({ verdict: 'inconclusive'; script: Script } & NonNullable<Report['doubt']>)

export type Score = Pick<Scenario, 'name' | 'kind' | 'promise'> & Verdict

/** The subject cannot get through an undisturbed run, so no verdict on it would mean anything. */
export class SubjectError extends Error {
  override readonly name = 'SubjectError'
}

const lacks: Record<Ability, string> = {
  approval: 'It never calls world.ask.',
  memory: 'It keeps no history between messages.',
  retry: 'It does not retry a 429.',
  resume: 'It has no "resume".',
  steer: 'It has no "steer".',
  cancel: 'It cannot be cancelled.',
}

/** An agent that is built with the stock tools, wherever it runs. `notice` is told what the agent shows that it has. */
export interface HostedSubject {
  search(
    options: Omit<ExploreOptions, 'agent'>,
    extras: Extras,
    notice?: (ability: Ability) => void,
  ): Promise<SearchResult>
}

export function inProcess(subject: Subject): HostedSubject {
  const build = async (world: World, notice: (ability: Ability) => void = () => {}): Promise<AgentMembers> => {
    const ask: World['ask'] = (...question) => {
      notice('approval')
      return world.ask(...question)
    }
    try {
      const agent = membersOf(await subject({ ...world, ask }, { tools: stockTools(world), maxTurns }), 'Its function')
      for (const member of ['resume', 'steer'] as const) if (agent[member]) notice(member)
      notice('cancel')
      return agent
    } catch (cause) {
      throw new SubjectError(`Building the agent failed: ${messageOf(cause)}`, { cause })
    }
  }
  return {
    search: (options, extras, notice) =>
      searchInProcess({ ...options, agent: (world) => build(world, notice) }, extras),
  }
}

/** Finds what the agent offers by watching it, so that nothing it lacks is scored as kept. */
async function abilitiesOf(subject: HostedSubject): Promise<Record<Ability, boolean>> {
  const has = { approval: false, memory: false, retry: false, resume: false, steer: false, cancel: false }
  const undisturbed = { inject: [], waive: lawNames }
  let ranTool = false
  const watch: ExploreOptions['check'] = ({ effects, requests }) => {
    ranTool = effects.length > 0
    has.memory = requests.at(-1)?.items.some(({ type }) => type === 'result') ?? false
  }
  const happy = await subject.search({ ...undisturbed, script: probes.happyPath, check: watch }, {}, (ability) => {
    has[ability] = true
  })
  const { doubt } = happy.report
  if (doubt) throw new SubjectError(`${doubt.cause} ${doubt.cure}`)
  if (!ranTool) throw new SubjectError('The agent ran no tool when the model called one. Give it each of "tools".')
  const check: ExploreOptions['check'] = ({ requests }) => {
    // The 429, the retry and the message that follows.
    has.retry = requests.length > 2
  }
  const limited = await subject.search({ ...undisturbed, script: probes.rateLimited, check }, { mayFail: true })
  // Such a run does not show that it never retries. The scenario then meets the same doubt, and tells it.
  if (limited.report.doubt) has.retry = true
  return has
}

/** One search of a scorecard, as data: a scenario's name, the place of one of its scripts, and the laws to judge by. */
export interface ScenarioTask {
  name: string
  script: number
  laws: readonly Law[]
}

export type ScenarioResult = Pick<SearchResult, 'report' | 'isUncarried'>
export type ScenarioRunner = Perform<ScenarioTask, ScenarioResult>

export async function runScenario(
  subject: HostedSubject,
  { name, script, laws }: ScenarioTask,
): Promise<ScenarioResult> {
  const { scripts, inject = [], objection } = scenarios.find((each) => each.name === name) as Scenario
  const options: Omit<ExploreOptions, 'agent'> = {
    script: scripts[script],
    inject,
    waive: lawNames.filter((law) => law !== 'terminates' && !laws.includes(law)),
    needsApproval: ['close_account'],
    check(run) {
      const message = objection?.(run)
      if (message) throw new Error(message)
    },
  }
  const { report, isUncarried } = await subject.search(options, { mayFail: true })
  return { report, isUncarried }
}

type Searcher = (script: Script, scenario: Scenario) => Promise<ScenarioResult>

/** Scenarios that differ only in their laws would play the same runs, so one search serves them all. */
function searcherOf(runner: ScenarioRunner, chosen: readonly Scenario[]): Searcher {
  const results = new Map<string, Promise<ScenarioResult>>()
  const keyOf = (script: Script, { inject, objection, name }: Scenario): string =>
    JSON.stringify([script, inject, objection && name])
  return async (script, scenario) => {
    const key = keyOf(script, scenario)
    const sharing = chosen.filter((other) => other.scripts.some((each) => keyOf(each, other) === key))
    const laws = sharing.flatMap((other) => other.laws ?? [])
    const task = { name: scenario.name, script: scenario.scripts.indexOf(script), laws: scenario.laws ?? [] }
    const shared = results.get(key) ?? runner({ ...task, laws })
    results.set(key, shared)
    const result = await shared
    const { report } = result
    const own: readonly (Law | 'check')[] = ['terminates', 'check', ...(scenario.laws ?? [])]
    const failures = report.failures.filter(({ law }) => own.includes(law))
    // Another scenario's law may have been broken in the undisturbed run.
    const wasCutShort = report.status === 'bounded' && failures.length === 0 && report.failures.length > 0
    return wasCutShort ? runner(task) : { ...result, report: { ...report, failures } }
  }
}

async function verdictOn(scenario: Scenario, searcher: Searcher): Promise<Verdict> {
  let runs = 0
  let unsure: Verdict | undefined
  for (const script of scenario.scripts) {
    const { report, isUncarried } = await searcher(script, scenario)
    if (isUncarried) continue
    // A hang may be a wait for something unseen, so the explorer's doubt about it outweighs its failure.
    const failure =
      report.failures.find(({ law }) => law !== 'terminates' || !report.doubt) ??
      report.advice.find(({ law }) => law === scenario.advice)
    if (failure) return { verdict: 'broken', ...failure, script }
    if (report.status !== 'complete')
      unsure ??= { verdict: 'inconclusive', ...(report.doubt ?? shortfallOf(report)), script }
    const { lack } = scenario
    const { moves, laws } = report.coverage
    if (lack && !unsure && !('move' in lack ? moves.includes(lack.move) : laws.includes(lack.law)))
      return { verdict: 'not_offered', reason: lack.reason }
    runs += report.runs
  }
  return (
    unsure ??
    (runs > 0
      ? { verdict: 'kept', runs }
      : { verdict: 'not_offered', reason: 'Its protocol cannot carry such a reply.' })
  )
}

function shortfallOf({ unchecked }: Report): NonNullable<Report['doubt']> {
  const cause = unchecked.map(({ what, why }) => `Not checked: ${what}. ${why}`).join(' ')
  const cure = 'Declare the "reads" of its store in world.durable, and let its real I/O end.'
  return { cause, cure, story: [], replay: [] }
}

/** Puts a subject through the scenarios, and gives the scores in their order. `workers` take some of the searches. */
export async function* scoresOf(
  given: Subject | HostedSubject,
  chosen = scenarios,
  workers: readonly Promise<ScenarioRunner>[] = [],
): AsyncGenerator<Score> {
  const subject = typeof given === 'function' ? inProcess(given) : given
  const has = await abilitiesOf(subject)
  const slots = new Slots<ScenarioTask, ScenarioResult>()
  slots.add((task) => runScenario(subject, task))
  for (const worker of workers) void worker.then((runner) => slots.add(runner))
  const searcher = searcherOf((task) => slots.run(task), chosen)
  const scoreOf = async (scenario: Scenario): Promise<Score> => {
    const { name, kind, promise, needs = [], inject, cancels = inject?.includes('cancel') } = scenario
    const lacking = [...needs, ...(cancels ? (['cancel'] as const) : [])].find((ability) => !has[ability])
    const verdict: Verdict = lacking
      ? { verdict: 'not_offered', reason: lacks[lacking] }
      : await verdictOn(scenario, searcher)
    return { name, kind, promise, ...verdict }
  }
  const scores = chosen.map(scoreOf)
  // Each is awaited in its turn, unless an earlier one has failed.
  for (const score of scores) score.catch(() => {})
  yield* scores
}

/** A policy never fails an agent. A law does unless it is known to be kept, or does not apply. */
export function passes(scores: readonly Score[]): boolean {
  return scores.every(({ kind, verdict }) => kind === 'policy' || verdict === 'kept' || verdict === 'not_offered')
}
