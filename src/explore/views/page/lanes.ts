// Draws a run beside the undisturbed one. Time goes down, and each step is a dot in its lane with a sentence beside it.

import { html, type Markup } from '../../../text/markup.ts'
import { plural, printable } from '../../../text/words.ts'
import type { Sheets } from './sheets.ts'
import { isAlike, lanes, type Row, type Step } from './steps.ts'

const laneNames = html`<span class="names" aria-hidden="true">${lanes.map((lane) => html`<i class="${lane}">${lane}</i>`)}</span>`

function cell(
  side: 'calm' | 'own',
  step: Step | undefined,
  sheet: string | undefined,
  text: string,
  breach?: Markup,
): Markup {
  if (!step) return html`<div class="${side}"></div>`
  const words = sheet ? html`<button type="button" popovertarget="${sheet}">${text}</button>` : text
  const tones = `${step.isTrouble ? ' trouble' : ''}${step.request ? ' request' : ''}${breach ? ' breach' : ''}`
  return html`<div class="${side} step ${step.lane}${tones}"><i role="img" aria-label="${step.lane}"></i><p>${words}${breach}</p></div>`
}

/** `calm` is empty if the run is itself the undisturbed one. `breach` is what to say at the step that breaks the law. */
export function drawLanes(rows: readonly Row[], calm: readonly Step[], breach: Markup, sheets: Sheets): Markup {
  const usual = new Map(calm.map(({ key, request }) => [key, request]))
  const side = (name: 'calm' | 'own', step: Step | undefined, isBreach = false): Markup => {
    const sheet = step && sheets.ofStep(step, name === 'own' ? usual.get(step.key) : undefined, isBreach)
    return cell(name, step, sheet, printable(sheets.mask.text(step?.text ?? '')), isBreach ? breach : undefined)
  }
  const drawn = rows.map((row) => {
    if (row.type === 'fold')
      return html`<li class="fold">${plural(row.count, 'more step')}${row.areAlike ? ', alike in both runs' : ''}</li>`
    if (row.type === 'move') {
      return html`<li><div class="own"><p class="move"><b>${row.isOrder ? 'Order' : 'Disruption'}</b> ${printable(sheets.mask.text(row.label))}</p></div><div class="calm"></div></li>`
    }
    return html`<li class="${isAlike(row) ? 'alike' : ''}">${side('own', row.own, row.isBreach)}${side('calm', row.calm)}</li>`
  })
  const isAlone = calm.length === 0
  return html`<div class="runs card${isAlone ? ' alone' : ''}">
${isAlone ? undefined : html`<label class="switch"><input type="checkbox"> Show the undisturbed run</label>`}
<div class="heads"><div class="own">${laneNames}<b>${isAlone ? 'The undisturbed run' : 'This run'}</b></div><div class="calm">${laneNames}<b>The undisturbed run</b></div></div>
<ol>${drawn}</ol></div>`
}
