import { html, type Markup, pageOf } from '../../text/markup.ts'
import { excerpt, plural, printable } from '../../text/words.ts'
import { evidenceNames, pathOf, type Trial } from '../results/format.ts'
import type { Estimate, Range } from '../results/statistics.ts'
import type { Results } from '../results/summary.ts'
import { style } from './style.ts'
import * as words from './words.ts'

const verdicts = { pass: 'Achieved', fail: 'Not achieved', error: 'Error' }

function figures({ totals, trials }: Results): Markup {
  const unscored = words.unscoredText(totals)
  const cards = [
    [
      'The task was achieved',
      words.achievedText(totals),
      `scored trials${unscored ? `. Not scored: ${unscored}` : ''}`,
    ],
    ['The agent ended normally', words.endedText(trials), 'trials in which it started'],
    ['Its tools succeeded', words.toolsText(trials), 'calls, as far as their results say'],
    ['Agent time', words.timeText(trials), `Tokens: ${words.tokensText(trials)}`],
  ]
  const card = ([name, figure, note]: string[]): Markup =>
    html`<div class="panel"><h2>${name}</h2><b>${figure}</b><small>${note}</small></div>`
  return html`<section class="figures">${cards.map(card)}</section>`
}

function scoreCell(estimate: Estimate, range: Range | undefined): Markup {
  const [low, value, high] = [estimate.low * 100, estimate.value * 100, estimate.high * 100]
  const bar = html`<i style="left: ${low}%; width: ${high - low}%"></i><u style="left: ${value}%"></u>`
  return html`<td><span class="range" aria-hidden="true">${bar}</span>${words.estimateText(estimate, range)}</td>`
}

function scores(results: Results): Markup | undefined {
  if (results.scores.length === 0) return undefined
  const rows = results.scores.map(
    ({ k, tasks, anyPass, allPass, range }) =>
      html`<tr><td>${k}</td>${scoreCell(anyPass, range?.anyPass)}${scoreCell(allPass, range?.allPass)}<td>${tasks} of ${plural(results.tasks.length, 'task')}</td></tr>`,
  )
  return html`<section class="panel"><h2>Scores</h2>
<table><tr><th>k</th><th>pass@k: at least one of k trials passes</th><th>pass^k: all k pass</th><th>Over</th></tr>
${rows}</table>
<small>${words.methodOf(results)}</small></section>`
}

function trialRow(trial: Trial): Markup {
  const { number, outcome, error, agent, checks, falseSuccess, evidence } = trial
  const folder = pathOf(trial).split('/').map(encodeURIComponent).join('/')
  const links = Object.entries(evidenceNames)
    .filter(([, file]) => evidence.includes(file))
    .map(([kind, file]) => html`<a href="${folder}/${file}">${kind}</a> `)
  const line = (look: string, text: string): Markup => html`<p class="${look}">${printable(text)}</p>`
  const findings = [
    error && line('is-error', error.message),
    checks.map(({ passed, text }) => line(passed ? 'quiet' : '', `${words.marks[passed ? 'pass' : 'fail']} ${text}`)),
    falseSuccess ? line('is-flagged', words.falseSuccessText) : line('quiet', `The agent ${agent.detail}.`),
  ]
  return html`<tr><td>${number}</td><td class="is-${outcome}">${words.marks[outcome]} ${verdicts[outcome]}</td>
<td>${printable(agent.ended.replace('_', ' '))}</td><td>${words.toolsText([trial])}</td>
<td>${words.timeText([trial])}<br><small>${trial.usage && words.tokensText([trial])}</small></td>
<td class="prose">${findings}<p>${links}</p></td></tr>
`
}

function taskPanel(task: Results['tasks'][number], trials: readonly Trial[]): Markup {
  const outcome = words.outcomeOf(task)
  const counts = [words.achievedText(task), words.unscoredText(task)].filter(Boolean).join(', ')
  return html`<details class="panel" ${outcome === 'pass' ? '' : 'open'}>
<summary><b><span class="is-${outcome}">${words.marks[outcome]}</span> ${printable(task.name)}</b> <span class="quiet">${counts}</span></summary>
<table><tr><th>Trial</th><th>Task</th><th>Agent ended</th><th>Tools succeeded</th><th>Agent time</th><th>Checks and evidence</th></tr>
${trials.map(trialRow)}</table></details>
`
}

/** One page with no script. It lies in the results folder, and its links lead from there. */
export function resultsHtml(results: Results): string {
  const byTask = Map.groupBy(results.trials, ({ task }) => task)
  const started = `${results.startedAt.slice(0, 16).replace('T', ' ')} UTC`
  const body = html`<header><div><h1>${words.headlineOf(results)}</h1>
<p>${[excerpt(results.agent, 300), ...words.aboutOf(results), started].map(printable).join(' · ')}</p></div></header>
${figures(results)}
${words.flagsOf(results).map((flag) => html`<p class="panel flag">${flag}</p>`)}
${scores(results)}
${results.tasks.map((task) => taskPanel(task, byTask.get(task.name) ?? []))}`
  return pageOf({ title: `${words.headlineOf(results)} · tableread eval`, style }, body)
}
