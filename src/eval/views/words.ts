import { duration, excerpt, plural } from '../../text/words.ts'
import { evidenceNames, provenTasks, type Trial } from '../results/format.ts'
import { type Estimate, type Range, sum } from '../results/statistics.ts'
import type { Counts, Results } from '../results/summary.ts'

// The words and numbers that the terminal, the page and the JUnit file have in common.

export const marks = { pass: '✓', fail: '✗', error: '!' } as const
export const falseSuccessText = 'The agent ended normally, and the task was not achieved.'

/** Never 0% or 100% unless it is. */
function percent(value: number): string {
  const rounded = Math.round(value * 100)
  if (rounded === 0 && value > 0) return '<1%'
  return rounded === 100 && value < 1 ? '>99%' : `${rounded}%`
}

function intervalText({ low, high }: Estimate): string {
  return `${Math.round(low * 100)}–${Math.round(high * 100)}%`
}

export function rangeText({ low, high }: Range): string {
  return `${percent(low)} to ${percent(high)}`
}

/** No view shows a score that has errors without its range. */
export function estimateText(estimate: Estimate, range: Range | undefined): string {
  return `${percent(estimate.value)} (${intervalText(estimate)})${range ? `, with errors ${rangeText(range)}` : ''}`
}

export function reasonsOf({ error, checks }: Trial): string[] {
  const failures = checks.filter(({ passed }) => !passed).map(({ text }) => text)
  return error ? [error.message, ...failures.filter((text) => !error.message.startsWith(text))] : failures
}

export function achievedText({ passed, scored }: Counts): string {
  return scored === 0 ? 'none scored' : `${passed} of ${scored}`
}

export function unscoredText({ errors, missing }: Pick<Counts, 'errors' | 'missing'>): string {
  return [errors > 0 ? plural(errors, 'error') : [], missing > 0 ? `${missing} not run` : []].flat().join(', ')
}

export function endedText(trials: readonly Trial[]): string {
  const started = trials.filter(({ agent }) => agent.ended !== 'not_started')
  const normally = started.filter(({ agent }) => agent.ended === 'normally')
  return started.length === 0 ? '-' : `${normally.length} of ${started.length}`
}

export function toolsText(trials: readonly Trial[]): string {
  const seen = trials.flatMap(({ tools }) => tools ?? [])
  const total = (kind: 'succeeded' | 'failed' | 'unknown'): number => sum(seen.map((tools) => tools[kind]))
  const [known, unknown] = [total('succeeded') + total('failed'), total('unknown')]
  if (seen.length === 0) return 'unknown'
  if (known === 0) return unknown === 0 ? 'no calls' : `unknown (${plural(unknown, 'call')})`
  return `${total('succeeded')} of ${known}${unknown > 0 ? `, ${unknown} unknown` : ''}`
}

export function tokensText(trials: readonly Trial[]): string {
  const usages = trials.flatMap(({ usage }) => usage ?? [])
  const total = (kind: 'inputTokens' | 'outputTokens'): string =>
    sum(usages.map((usage) => usage[kind])).toLocaleString('en')
  return usages.length === 0 ? 'unknown' : `${total('inputTokens')} in, ${total('outputTokens')} out`
}

export function timeText(trials: readonly Trial[]): string {
  return trials.length === 0 ? '-' : duration(sum(trials.map(({ agent }) => agent.durationMs)))
}

export function headlineOf({ totals, range }: Results): string {
  const unscored = unscoredText(totals)
  const scored =
    totals.scored === 0
      ? 'No trial was scored.'
      : `${totals.passed} of ${plural(totals.scored, 'scored trial')} passed.`
  if (!range) return unscored ? `${scored} Not scored: ${unscored}.` : scored
  const bounds = `${percent(range.low)} if every error is a fail, and ${percent(range.high)} if every error is a pass`
  return `${scored} Not scored: ${unscored}. pass@1 is ${bounds}.`
}

/** What a reader of the score must not miss. */
export function flagsOf({ totals: { falseSuccesses }, tasks, trials }: Results): string[] {
  const proven = provenTasks(trials)
  const unproven = tasks.filter(({ name, failed }) => failed > 0 && !proven.has(name))
  const unseen = trials.filter(
    ({ outcome, agent, usage }) => outcome === 'fail' && !usage && /^(abnormally|timeout)$/.test(agent.ended),
  )
  const silent = unseen.filter(({ evidence }) => evidence.includes(evidenceNames.transcript))
  return [
    falseSuccesses > 0
      ? `In ${plural(falseSuccesses, 'trial')} the agent ended normally, and the task was not achieved.`
      : [],
    unproven[0]
      ? `The tests of ${plural(unproven.length, 'task')}, such as ${excerpt(unproven[0].name)}, were never seen to ` +
        'pass here. A solution and --validate show whether they can.'
      : [],
    silent.length > 0
      ? `In ${plural(silent.length, 'failed trial')} the agent broke off before its first request. See its agent.log.`
      : [],
    unseen.length > silent.length
      ? `In ${plural(unseen.length - silent.length, 'failed trial')} the agent broke off and no request of its was seen, so an outage ` +
        'cannot be ruled out. With --model, its requests go through tableread.'
      : [],
  ].flat()
}

/** The models that were really asked for are named too, because a command chooses its own. */
export function aboutOf({ agent, confined, trials }: Results): string[] {
  const models = [...new Set(trials.flatMap(({ usage }) => usage?.models ?? []))].filter((name) => name !== 'scripted')
  const isNews = models.some((name) => !agent.endsWith(`:${name}`))
  return [confined ? 'confined by bubblewrap' : 'not confined', ...(isNews ? [`asked for ${models.join(', ')}`] : [])]
}

export function methodOf({ intervalMethod }: Results): string {
  return `In brackets: the ${intervalMethod}, for these tasks run again.`
}

/** The mark that a task gets: the worst of its trials'. */
export function outcomeOf({ failed, errors, missing }: Counts): Trial['outcome'] {
  return failed > 0 ? 'fail' : errors + missing > 0 ? 'error' : 'pass'
}
