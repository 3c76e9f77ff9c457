import { createHash } from 'node:crypto'
import { html, type Markup, pageOf } from '../../../text/markup.ts'
import { withinBytes } from '../../../text/utf8.ts'
import { duration, plural, printable } from '../../../text/words.ts'
import type { Exploration, Story, Timeline } from '../timeline.ts'
import { countsOf, headlineOf, replayText, shareNames, sharesOf, verdictOf } from './figures.ts'
import { script } from './page/script.ts'
import { style } from './page/style.ts'
import { rowsOf } from './rows.ts'

const maxTextBytes = 32 * 1024
const allTextsBytes = 16 * 2 ** 20
const gapsShown = 200
/** Everybody else's text is escaped, so this stands in a page once at most. */
const dataTag = '<script id="data" type="application/json">'

function breakdown(timeline: Timeline): Markup {
  const shares = sharesOf(timeline)
  const piece = (names: string, ms: number): Markup | undefined =>
    ms > 0 ? html`<i class="${names}" style="flex: ${((ms / timeline.wallMs) * 1000).toFixed(2)}"></i>` : undefined
  const stack = shares.map(({ kind, ms, inferredMs }) => [
    piece(kind, ms - inferredMs),
    piece(`${kind} inferred`, inferredMs),
  ])
  const figures = shares.map(
    ({ kind, ms, inferredMs, percent }) => html`<div class="${ms > 0 ? '' : 'none'}">
<dt><i class="dot ${kind}"></i>${shareNames[kind]}</dt>
<dd>${duration(ms)} <small>${percent}%</small>${inferredMs > 0 ? html` <em>${duration(inferredMs)} inferred</em>` : ''}</dd>
</div>`,
  )
  return html`<section class="card padded" aria-label="Where the time went">
<h2>${headlineOf(timeline)}</h2><div class="stack">${stack}</div><dl class="shares">${figures}</dl>
</section>`
}

function gaps({ gaps }: Timeline): Markup | undefined {
  if (gaps.length === 0) return undefined
  const items = gaps
    .slice(0, gapsShown)
    .map(({ message, at }) => html`<li>${at === undefined ? '' : `At ${duration(at)}: `}${printable(message)}</li>`)
  const more = gaps.length > gapsShown ? html`<li>… and more, which --json lists.</li>` : undefined
  return html`<details class="card gaps retry" ${gaps.length <= 3 ? 'open' : ''}>
<summary>${plural(gaps.length, 'gap')} in the record</summary><ul>${items}${more}</ul>
</details>`
}

function failedChecks({ failedChecks }: Timeline): Markup | undefined {
  if (failedChecks.length === 0) return undefined
  const items = failedChecks.map((text) => html`<li>${text.split('\n').map(printable).join('\n')}</li>`)
  return html`<details class="card gaps checks" open>
<summary>${plural(failedChecks.length, 'check')} failed</summary><ul>${items}</ul>
</details>`
}

function exploration(explored: Exploration): Markup {
  const card = (law: string, message: string, { story, replay }: Story): Markup =>
    html`<article class="card padded story">
<h2><code class="bad">${printable(law)}</code> ${printable(message)}</h2>
<ol>${story.map((step) => html`<li>${printable(step)}</li>`)}</ol>
<pre title="To play only this run, add this to the options of explore(), or give each label to --replay">${printable(replayText(replay))}</pre>
</article>`
  const { failures, doubt } = explored
  return html`<h2>${printable(verdictOf(explored))}</h2><section class="stories">
${failures.map((failure) => card(failure.law, failure.message, failure))}
${doubt && card('inconclusive', `${doubt.cause} ${doubt.cure}`, doubt)}
</section>`
}

const help = html`<div id="help">
<p>Choose a row to see its arguments, decision and result.</p>
<dl>
<dt><kbd>↑</kbd> <kbd>↓</kbd></dt><dd>Move, as do <kbd>j</kbd> and <kbd>k</kbd></dd>
<dt><kbd>n</kbd></dt><dd>Go to the next problem</dd>
<dt><kbd>/</kbd></dt><dd>Filter</dd>
<dt><kbd>z</kbd></dt><dd>Zoom to the rows on screen</dd>
<dt><kbd>Esc</kbd></dt><dd>Close, then clear the filter</dd>
</dl>
<dl>
<dt class="track"><i class="bar model"></i><i class="silent" style="width: 16px"></i></dt><dd>Pale until the first token</dd>
<dt class="track"><i class="bar tool inferred"></i></dt><dd>Inferred: nothing timed it</dd>
<dt class="track"><i class="bar tool open"></i></dt><dd>The source shows no end</dd>
</dl>
</div>`

/** So that a long run's page stays quick, and small enough to attach, its longest texts are cut further. */
function bytesForEachText({ calls, spans }: Timeline): number {
  const texts = [...calls.flatMap(({ args, result }) => [args, result?.text]), ...spans.map(({ text }) => text)]
  const sizes = texts.map((text) => Buffer.byteLength(text ?? ''))
  let maxBytes = maxTextBytes
  while (maxBytes > 128 && sizes.reduce((sum, size) => sum + Math.min(size, maxBytes), 0) > allTextsBytes) maxBytes /= 2
  return maxBytes
}

function* dataOf(timeline: Timeline): Generator<string> {
  const maxBytes = bytesForEachText(timeline)
  const shown = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(/[^\n\t]+/g, (piece) => printable(piece.replace(/\r$/, ''))) : value
  yield `{"wallMs":${timeline.wallMs},"rows":[`
  yield* rowsOf(timeline).map((row, index) => {
    const texts = row.texts.map(([name, text]) => [name, withinBytes(text, maxBytes)])
    // With no "<" in it, nothing in the data can end its element.
    return (index > 0 ? ',' : '') + JSON.stringify({ ...row, texts }, shown).replaceAll('<', '\\u003c')
  })
  yield ']}'
}

function waterfall(): Markup {
  const chips = Object.entries({
    all: 'All',
    model: 'Model',
    tool: 'Calls',
    'retry approval': 'Waits',
    bad: 'Problems',
  })
  return html`<main>
<section class="card waterfall">
<div class="tools">
<input id="search" type="search" placeholder="Filter by name, id or text" aria-label="Filter" autocomplete="off">
${chips.map(([only, name]) => html`<button type="button" data-only="${only}">${name}</button>`)}
<span id="count" role="status"></span>
<button type="button" id="zoom" title="Fit the time axis to the rows on screen">Zoom</button>
</div>
<div class="ruler" aria-hidden="true"><div class="head">
<span></span><span id="axis" class="track"></span><span class="took">Took</span><span class="status">Outcome</span>
<span class="order"><span>Started</span><span>Finished</span><span>Recorded</span></span>
</div></div>
<noscript><p class="padded">The waterfall needs JavaScript. If this viewer blocks it, download the page and open it.</p></noscript>
<div id="list" role="listbox" tabindex="0" aria-label="Waterfall"><div id="rows"></div></div>
</section>
<aside id="detail" class="card padded" tabindex="0" aria-label="Details">
<button type="button" id="close" aria-label="Close">×</button><div id="chosen"></div>${help}
</aside>
</main>
${{ markup: dataTag }}</script>`
}

/** The page without its rows. Its policy lets no script run but its own. */
function frameOf(timeline: Timeline): string {
  const scriptHash = createHash('sha256').update(script.replaceAll('\r\n', '\n')).digest('base64')
  const title = printable(timeline.title)
  const timed = timeline.startedAt !== undefined
  const body = html`<header>
<div><h1>${title}</h1><p>${timed ? printable(countsOf(timeline).join(' · ')) : ''}</p></div>
<button type="button" id="theme">Light or dark</button>
</header>
${timeline.explorations.map(exploration)}
${failedChecks(timeline)}
${timed ? breakdown(timeline) : undefined}
${gaps(timeline)}
${timed ? waterfall() : undefined}
<script type="module">${{ markup: script }}</script>`
  return pageOf({ title: `${title} · tableread timeline`, style, scriptHash }, body)
}

/** One page that loads nothing else. It comes in pieces, so that a long run's rows are never all in memory. */
export function* timelineHtmlPieces(timeline: Timeline): Generator<string> {
  const [head = '', tail] = frameOf(timeline).split(dataTag)
  yield head
  if (tail === undefined) return
  yield dataTag
  yield* dataOf(timeline)
  yield tail
}

export function timelineHtml(timeline: Timeline): string {
  return [...timelineHtmlPieces(timeline)].join('')
}
