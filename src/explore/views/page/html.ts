// A search as one page that loads nothing else. All of it is written here, as text: a link shows its finding through
// `:target`, and a button its sheet through `popover`, so the page also works where a viewer blocks scripts.

import { createHash } from 'node:crypto'
import { html, type Markup, pageOf } from '../../../text/markup.ts'
import { plural, printable } from '../../../text/words.ts'
import { errorIn } from '../../engine/exhibits.ts'
import type { Trace } from '../../engine/trace.ts'
import { type AgentError, type Harm, harms, passes, type Report, type RunStory } from '../../report.ts'
import { knownLines } from '../known.ts'
import { type ReplayWriter, replayIn } from '../replay.ts'
import { headOf, sectionOf } from '../terminal.ts'
import { drawGrid, type Listed } from './grid.ts'
import { drawLanes } from './lanes.ts'
import { script } from './script.ts'
import { Sheets } from './sheets.ts'
import { rowsOf, type Step, stepsOf } from './steps.ts'
import { style } from './style.ts'

const harmNames: Record<Harm, string> = {
  effect: 'Something happens that should not',
  stuck: 'The conversation is stuck',
  lost: 'Something is lost',
  misreported: 'The result is misreported',
}
/** The rows of all stories share one budget. */
const rows = { inAll: 4000, max: 400, min: 30 }

interface Drawing {
  trace: Trace
  replay: ReplayWriter
  sheets: Sheets
  calm: readonly Step[]
  maxRows: number
}

function errorBox(error: AgentError | undefined): Markup | undefined {
  if (!error) return undefined
  return html`<h3>The agent's error</h3><pre class="error"><b>${error.message}</b>${error.frames.map((frame) => `\n  ${frame}`)}</pre>`
}

function replayBox({ replay: labels, workspace }: RunStory, anchor: string, { replay }: Drawing): Markup {
  return html`<h3>Replay</h3><div class="replay"><pre id="${anchor}-replay">${replay(labels)}</pre><button type="button" data-copies="${anchor}-replay">Copy</button></div>
${workspace && html`<h3>The files that it left, and its output</h3><pre>${printable(workspace)}\n${printable(workspace)}.log</pre>`}`
}

function story(told: RunStory, breachAt: number | undefined, breach: Markup, drawing: Drawing): Markup {
  const { trace, sheets, maxRows } = drawing
  const run = trace.runOf(told)
  if (!run)
    return html`<ol class="card padded told">${told.story.map((line) => html`<li>${printable(line)}</li>`)}</ol>`
  const calm = told.replay.length > 0 ? drawing.calm : []
  return drawLanes(rowsOf(calm, run, breachAt, maxRows), calm, breach, sheets)
}

function findingArticle({ finding, standing, anchor }: Listed, drawing: Drawing): Markup {
  const { id, law, tool, harm, message, cure, error, reason } = finding
  const charge = drawing.trace
    .runOf(finding)
    ?.charges.find((each) => each.law === law && each.tool === tool && !!each.isAdvice === (standing === 'advice'))
  const breach = html`<strong><b>${standing === 'advice' ? 'Advice' : 'Breach'}</b> ${printable(message)}</strong>`
  const kind = { broke: harmNames[harm], known: 'Known, so it fails no test', advice: 'Advice, which fails no test' }
  return html`<article id="${anchor}" class="${standing}"><div class="card padded">
<p class="kind"><code>${printable(id)}</code><span>${kind[standing]}</span></p><h2>${printable(message)}</h2>
${reason && html`<h3>Why it is accepted</h3><p>${printable(reason)}</p>`}
<h3>The usual cure</h3><p>${cure} <small>See ${sectionOf(law)}.</small></p>
${errorBox(error)}${replayBox(finding, anchor, drawing)}</div>
${story(finding, charge?.at, breach, drawing)}</article>`
}

function doubtArticle(doubt: NonNullable<Report['doubt']>, drawing: Drawing): Markup {
  const ledger = drawing.trace.runOf(doubt)?.ledger ?? []
  return html`<article id="doubt" class="advice"><div class="card padded">
<p class="kind"><code>inconclusive</code><span>The runs cannot be trusted</span></p><h2>${printable(doubt.cause)}</h2>
<h3>The cure</h3><p>${printable(doubt.cure)}</p>
${errorBox(errorIn(ledger, ledger.length))}${replayBox(doubt, 'doubt', drawing)}</div>
${story(doubt, undefined, html``, drawing)}</article>`
}

function navigation({ doubt }: Report, listed: readonly Listed[]): Markup {
  const link = (anchor: string, tone: string, id: string, message: string): Markup =>
    html`<a href="#${anchor}" data-for="${anchor}" class="${tone}"><code>${printable(id)
      .split(/(?<=:)/)
      .map((part) => html`<span>${part}</span>`)}</code><span>${printable(message)}</span></a>`
  const groups = Map.groupBy(listed, ({ standing, finding }) =>
    standing === 'broke' ? harmNames[finding.harm] : standing === 'known' ? 'Known' : 'Advice',
  )
  const lists = [...groups].map(
    ([name, group]) => html`<h3>${name} <small>${group.length}</small></h3>
${group.map(({ anchor, standing, finding }) => link(anchor, standing, finding.id, finding.message))}`,
  )
  return html`<nav class="card" aria-label="Findings">
${doubt && html`<h3>The search</h3>${link('doubt', 'advice', 'inconclusive', doubt.cause)}`}${lists}</nav>`
}

function gaps({ unchecked }: Report): Markup | undefined {
  if (unchecked.length === 0) return undefined
  const items = unchecked.map(
    ({ what, why, cure }) =>
      html`<li><b>${printable(what)}.</b> ${printable(why)} <span class="plain">${printable(cure)}</span></li>`,
  )
  return html`<section id="gaps" class="card padded"><h2>Not checked</h2><ul>${items}</ul></section>`
}

function knownNote(report: Report): Markup | undefined {
  const lines = knownLines(report)
  if (lines.length === 0) return undefined
  return html`<section id="known" class="card padded"><h2>Known findings</h2><p>${lines.join('\n')}</p></section>`
}

function listedIn({ failures, advice, known }: Report): Listed[] {
  const byHarm = failures.toSorted((a, b) => harms.indexOf(a.harm) - harms.indexOf(b.harm))
  const groups = [
    ['broke', byHarm],
    ['known', known?.findings ?? []],
    ['advice', advice],
  ] as const
  return groups
    .flatMap(([standing, findings]) => findings.map((finding): Omit<Listed, 'anchor'> => ({ finding, standing })))
    .map((each, at) => ({ ...each, anchor: `finding-${at + 1}` }))
}

/** The report is masked already, and what comes from the trace is masked here. */
export function reportHtml(report: Report, trace: Trace, replay: ReplayWriter = replayIn.typescript): string {
  const listed = listedIn(report)
  const sheets = new Sheets()
  const calm = stepsOf(trace.runOf({ replay: [] })?.ledger ?? [])
  const maxRows = Math.max(rows.min, Math.min(rows.max, Math.floor(rows.inAll / listed.length)))
  const drawing = { trace, replay, sheets, calm, maxRows }
  const { failures, advice, doubt, coverage, known } = report
  const counts = [
    plural(failures.length, known ? 'new finding' : 'finding'),
    ...(known ? [`${known.findings.length} known`] : []),
    ...(advice.length > 0 ? [`${plural(advice.length, 'piece')} of advice`] : []),
    plural(coverage.points.length, 'point'),
    `${plural(coverage.laws.length, 'law')} judged`,
  ]
  const articles = [doubt && doubtArticle(doubt, drawing), ...listed.map((each) => findingArticle(each, drawing))]
  const main =
    doubt || listed.length > 0 ? html`<main>${navigation(report, listed)}<div>${articles}</div></main>` : undefined
  const grid = drawGrid(trace, listed, sheets)
  const title = headOf(report)
  const body = html`<header><h1 class="${passes(report) ? 'passed' : ''}">${title}</h1>
<button type="button" id="theme">Light or dark</button>
<p>${counts.join(' · ')}${grid && html` · <a href="#grid">What was tried</a>`}${gaps(report) && html` · <a href="#gaps">Not checked</a>`}</p></header>
${main}${knownNote(report)}${grid}${gaps(report)}${sheets.markup}
<script type="module">${{ markup: script }}</script>`
  const scriptHash = createHash('sha256').update(script.replaceAll('\r\n', '\n')).digest('base64')
  return pageOf({ title: `${title} · tableread explore`, style, scriptHash }, body)
}
