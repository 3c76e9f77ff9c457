import { join } from 'node:path'
import { shortPath } from '../../bench/script/source.ts'
import { tableLines } from '../../text/columns.ts'
import { excerpt, plural, printable } from '../../text/words.ts'
import type { Comparison } from '../results/compare.ts'
import { pathOf, type Trial } from '../results/format.ts'
import type { Results } from '../results/summary.ts'
import type { Validation } from '../validate.ts'
import * as words from './words.ts'

const maxTrialsShown = 10
const maxLinesShown = 12

function table(rows: readonly string[][]): string {
  return tableLines(rows.map((row) => row.map(printable))).join('\n')
}

function paragraphs(...parts: (string | undefined | false)[]): string {
  return parts.filter(Boolean).join('\n\n')
}

function tasksTable({ tasks, trials, totals }: Results): string {
  const byTask = Map.groupBy(trials, ({ task }) => task)
  const row = (name: string, counts: Results['totals'], own: readonly Trial[]): string[] => [
    name,
    [words.achievedText(counts), words.unscoredText(counts)].filter(Boolean).join(', '),
    ...[words.endedText, words.toolsText, words.tokensText, words.timeText].map((text) => text(own)),
  ]
  const rows = tasks.map((task) => {
    const outcome = words.outcomeOf(task)
    return row(`${words.marks[outcome]} ${task.name}`, task, byTask.get(task.name) ?? [])
  })
  const head = ['  Task', 'Achieved', 'Ended normally', 'Tools succeeded', 'Tokens', 'Agent time']
  return table([head, ...rows, ...(tasks.length > 1 ? [row('  All', totals, trials)] : [])])
}

/** Trials of one task that went wrong in the same way are told once. */
function troubles({ trials, folder }: Results): string {
  const storyOf = (trial: Trial): string[] => [
    ...words.reasonsOf(trial),
    ...(trial.error ? [] : [trial.falseSuccess ? words.falseSuccessText : `The agent ${trial.agent.detail}.`]),
  ]
  const bad = trials.filter(({ outcome }) => outcome !== 'pass')
  const groups = [...Map.groupBy(bad, (trial) => JSON.stringify([trial.task, storyOf(trial)])).values()]
  const shown = groups.slice(0, maxTrialsShown).map((group) => {
    const [first] = group as [Trial]
    const others = group.length > 1 ? ` and ${group.length - 1} more` : ''
    const verdict = first.error ? `error (${first.error.cause})` : 'failed'
    const head = `${words.marks[first.outcome]} ${first.task}, trial ${first.number}${others}: ${verdict}`
    return [head, ...storyOf(first), shortPath(join(folder, pathOf(first)))].map(printable).join('\n    ')
  })
  const more = groups.slice(maxTrialsShown).flat().length
  return [...shown, ...(more > 0 ? [`And ${plural(more, 'more trial')}, in the report.`] : [])].join('\n')
}

function scoresText(results: Results): string | undefined {
  if (results.scores.length === 0) return undefined
  const rows = results.scores.map(({ k, tasks, anyPass, allPass, range }) => [
    `pass@${k}`,
    words.estimateText(anyPass, range?.anyPass),
    `pass^${k}`,
    words.estimateText(allPass, range?.allPass),
    `over ${tasks} of ${plural(results.tasks.length, 'task')}`,
  ])
  return `${table(rows)}\n${words.methodOf(results)}`
}

export function resultsText(results: Results): string {
  return paragraphs(
    `Agent: ${excerpt(results.agent, 200)} (${excerpt(words.aboutOf(results).join(', '), 200)})`,
    troubles(results),
    tasksTable(results),
    scoresText(results),
    [words.headlineOf(results), ...words.flagsOf(results)].join('\n'),
  )
}

export function validationsText(validations: readonly Validation[]): string {
  const lines = validations.flatMap(({ task, valid, problems }) => [
    `${words.marks[valid ? 'pass' : 'fail']} ${printable(task)}`,
    ...problems.flatMap(({ message, output }) => {
      const tail = output.split(/\r?\n/).filter(Boolean).slice(-maxLinesShown)
      return [`    ${printable(message)}`, ...tail.map((line) => `      | ${excerpt(line, 200)}`)]
    }),
  ])
  const valid = validations.filter((validation) => validation.valid).length
  const headline = `Valid: ${valid} of ${plural(validations.length, 'task')}.`
  return paragraphs(lines.join('\n'), `${headline} A task is valid if its solution passes, and doing nothing fails.`)
}

const pointsText = (difference: number): string =>
  `${difference < 0 ? '' : '+'}${Number((difference * 100).toFixed(1))} points`
const pText = (p: number): string => (p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(3)}`)

export function comparisonText({
  before,
  after,
  tasks,
  leftOut,
  verdict,
  difference,
  pValue,
  worstCase,
  method,
}: Comparison): string {
  const sides = Object.entries({ First: before, Second: after }).map(([name, side]) => [
    name,
    shortPath(side.folder),
    `pass@1 ${words.estimateText(side.score, side.range)}`,
    words.unscoredText(side) || 'no errors',
    excerpt(side.agent),
  ])
  const rows = tasks.map(({ name, before: was, after: is }) => {
    const change = Math.sign(is.passed * was.scored - was.passed * is.scored)
    return [
      name,
      `${was.passed} of ${was.scored}`,
      `${is.passed} of ${is.scored}`,
      ['down', '', 'up'][change + 1] ?? '',
    ]
  })
  const points = `${pointsText(difference)} on ${plural(tasks.length, 'task')}`
  const conclusion = {
    noise: `The difference, ${points}, may be noise. That does not show the two to be equal.`,
    inconclusive: `The trials with no score could hide a loss. Run them again with --out. The others show ${points}.`,
    better: `The second is better by more than noise: ${points}.`,
    worse: `The second is worse by more than noise: ${points}.`,
  }[verdict]
  return paragraphs(
    table(sides),
    table([['Task', 'First', 'Second', ''], ...rows]),
    leftOut.map(({ name, reason }) => `${printable(name)} is left out, because ${reason}.`).join('\n'),
    `${conclusion}\n${pText(pValue)}, by a ${method}. In brackets: the 95% Wilson score interval.`,
    worstCase &&
      'If every trial with no score passed in the first and failed in the second: ' +
        `${pointsText(worstCase.difference)}, ${pText(worstCase.pValue)}.`,
  )
}
