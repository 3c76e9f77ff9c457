// The grid of points against kinds of move. A cell has every move of that kind at that point, and shows the worst of them.

import { html, type Markup } from '../../../text/markup.ts'
import { plural, printable } from '../../../text/words.ts'
import type { Trace, Trial } from '../../engine/trace.ts'
import { type Finding, moveKinds } from '../../report.ts'
import type { Sheets } from './sheets.ts'

/** A finding as the page lists it. */
export interface Listed {
  finding: Finding & { reason?: string }
  standing: 'broke' | 'known' | 'advice'
  anchor: string
}

/** Worst first. */
const verdicts = {
  broke: { mark: '✗', words: 'broke a law' },
  known: { mark: '≈', words: 'led to a known finding' },
  advice: { mark: '!', words: 'led to advice' },
  inherited: { mark: '–', words: 'added nothing to a breach' },
  held: { mark: '✓', words: 'held' },
  untried: { mark: '○', words: 'not tried' },
}
type Verdict = keyof typeof verdicts
const worstFirst = Object.keys(verdicts) as Verdict[]
const maxPoints = 120

interface Judged {
  move: string
  verdict: Verdict
  findings: Listed[]
}

function judged(move: string, { kind, runs, blamed, hasHeld }: Trial, listed: readonly Listed[]): Judged {
  // Many runs lead to one finding: the one of this kind of move, or else one that needs less.
  const findings = blamed.map(({ law, tool, isAdvice }) => {
    const alike = listed.filter(({ finding }) => finding.law === law && finding.tool === tool)
    const equal = alike.filter(({ standing }) => (standing === 'advice') === !!isAdvice)
    const found = equal.find(({ finding }) => finding.id.split(':').at(-1)?.split('+').includes(kind)) ?? equal[0]
    return { found, verdict: found?.standing ?? (isAdvice ? 'advice' : 'broke') }
  })
  const own = [...findings.map(({ verdict }) => verdict), hasHeld ? 'held' : runs > 0 ? 'inherited' : 'untried']
  const verdict = worstFirst.find((each) => own.includes(each)) as Verdict
  return { move, verdict, findings: findings.flatMap(({ found }) => found ?? []) }
}

function cell(point: string, kind: string, moves: readonly Judged[], sheets: Sheets): Markup {
  const counts = Map.groupBy(moves, ({ verdict }) => verdict)
  const worst = worstFirst.find((verdict) => counts.has(verdict))
  if (!worst) return html`<td></td>`
  const item = ({ move, verdict, findings }: Judged): Markup => {
    const links = findings.map(({ finding, anchor }) => html` <a href="#${anchor}">${printable(finding.id)}</a>`)
    return html`<li><i class="mark ${verdict}" title="${verdicts[verdict].words}">${verdicts[verdict].mark}</i><span>${printable(sheets.mask.text(move))}${links}</span></li>`
  }
  const sorted = worstFirst.flatMap((verdict) => counts.get(verdict) ?? [])
  const tally = worstFirst.flatMap((verdict) => {
    const count = counts.get(verdict)?.length
    return count ? `${count} ${verdicts[verdict].words}` : []
  })
  const sheet = sheets.add(
    kind,
    () => html`<p class="plain">${tally.join(', ')}</p><ul class="moves">${sorted.map(item)}</ul>`,
  )
  const count = counts.get(worst)?.length
  const share = count === moves.length ? count : `${count}/${moves.length}`
  return html`<td><button type="button" class="mark ${worst}" popovertarget="${sheet}" title="${point}, ${kind}: ${tally.join(', ')}">${verdicts[worst].mark} ${share}</button></td>`
}

export function drawGrid({ trials }: Trace, listed: readonly Listed[], sheets: Sheets): Markup | undefined {
  const points = [...trials].map(([name, moves]) => {
    const all = [...moves].map(([move, trial]) => ({ kind: trial.kind, ...judged(move, trial, listed) }))
    const rank = Math.min(...all.map(({ verdict }) => worstFirst.indexOf(verdict)))
    return { name: printable(sheets.mask.text(name)), all, rank }
  })
  if (points.length === 0) return undefined
  const every = points.flatMap(({ all }) => all)
  const kinds = ['order', ...moveKinds].filter((kind) => every.some((move) => move.kind === kind))
  const absent = moveKinds.filter((kind) => !kinds.includes(kind))
  const shown = new Set(points.toSorted((a, b) => a.rank - b.rank).slice(0, maxPoints))
  const rows = points
    .filter((point) => shown.has(point))
    .map(({ name, all }) => {
      const cells = kinds.map((kind) =>
        cell(
          name,
          kind,
          all.filter((move) => move.kind === kind),
          sheets,
        ),
      )
      return html`<tr><th scope="row">${name}</th>${cells}</tr>`
    })
  const legend = worstFirst.flatMap((verdict) => {
    const { length } = every.filter((move) => move.verdict === verdict)
    const { mark, words } = verdicts[verdict]
    return length > 0
      ? html`<li><i class="mark ${verdict}">${mark}</i>${length.toLocaleString('en')} ${words}</li>`
      : []
  })
  const notes = [
    'A cell counts the moves of one kind at one point. An empty cell has none on offer.',
    absent.length > 0 ? `Not tried anywhere: ${absent.join(', ')}.` : '',
    points.length > shown.size
      ? `The grid leaves out the ${plural(points.length - shown.size, 'point')} with the least to show.`
      : '',
  ]
  return html`<section id="grid" class="card padded"><h2>What was tried</h2><ul class="legend">${legend}</ul>
<div class="scroll" tabindex="0"><table><thead><tr><td></td>${kinds.map((kind) => html`<th scope="col">${kind}</th>`)}</tr></thead>
<tbody>${rows}</tbody></table></div><p class="plain">${notes.join(' ')}</p></section>`
}
