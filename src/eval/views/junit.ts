import { type Markup, html as xml, xmlText } from '../../text/markup.ts'
import { pathOf, type Trial } from '../results/format.ts'
import { sum } from '../results/statistics.ts'
import type { Counts, Results } from '../results/summary.ts'
import { falseSuccessText, rangeText, reasonsOf, tokensText, toolsText } from './words.ts'

function totalsOf({ scored, failed, errors, missing }: Counts, trials: readonly Trial[]): Markup {
  const seconds = sum(trials.map(({ durationMs }) => durationMs)) / 1000
  return xml`tests="${scored + errors + missing}" failures="${failed}" errors="${errors + missing}" time="${seconds}"`
}

function verdictOf(trial: Trial): Markup | undefined {
  const message = xmlText([...reasonsOf(trial), ...(trial.falseSuccess ? [falseSuccessText] : [])].join(' '))
  if (trial.error) return xml`<error type="${xmlText(trial.error.cause)}" message="${message}">${message}</error>`
  return trial.outcome === 'fail' ? xml`<failure message="${message}">${message}</failure>` : undefined
}

/** A trial that has not run is an error, so that an interrupted eval cannot look green. */
function caseOf(task: string, number: number, trial: Trial | undefined): Markup {
  const names = xml`classname="${xmlText(task)}" name="${xmlText(task)}, trial ${number}"`
  if (!trial) return xml`    <testcase ${names}><error type="not_run" message="It has not been run."/></testcase>\n`
  const facts = [
    `The agent ${trial.agent.detail}.`,
    `Tools succeeded: ${toolsText([trial])}.`,
    `Tokens: ${tokensText([trial])}.`,
    `Evidence: ${pathOf(trial)}`,
  ]
  const output = xml`<system-out>${facts.map(xmlText).join('\n')}</system-out>`
  return xml`    <testcase ${names} time="${trial.durationMs / 1000}">${verdictOf(trial)}${output}</testcase>\n`
}

/** A suite for each task, and a case for each trial. */
export function resultsJunit({ tasks, trials, totals, range }: Results): string {
  // JUnit has properties only for a suite, so each carries the range of the whole eval.
  const properties =
    range && xml`    <properties><property name="eval pass@1 with errors" value="${rangeText(range)}"/></properties>\n`
  const byTask = Map.groupBy(trials, ({ task }) => task)
  const suites = tasks.map((task) => {
    const own = byTask.get(task.name) ?? []
    const byNumber = new Map(own.map((trial) => [trial.number, trial]))
    const cases = Array.from({ length: own.length + task.missing }, (_, at) =>
      caseOf(task.name, at + 1, byNumber.get(at + 1)),
    )
    return xml`  <testsuite name="${xmlText(task.name)}" ${totalsOf(task, own)}>\n${properties}${cases}  </testsuite>\n`
  })
  return xml`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tableread eval" ${totalsOf(totals, trials)}>
${suites}</testsuites>
`.markup
}
