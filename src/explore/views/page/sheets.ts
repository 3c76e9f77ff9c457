// The sheets that slide over the page at a click: what changed in a request's history, and what a tool was given and gave.

import type { CapturedRequest } from '../../../bench/script/request.ts'
import { masker } from '../../../secrets/masker.ts'
import { html, type Markup } from '../../../text/markup.ts'
import { plural, printable } from '../../../text/words.ts'
import { plainValue, shownItem, textShower } from '../../engine/exhibits.ts'
import type { EntryOf } from '../../world/ledger.ts'
import { aligned, type Step } from './steps.ts'

const max = { textBytes: 1500, changes: 16, sheetBytes: 3 * 2 ** 20 }
/** Unchanged items that are shown on each side of a change. */
const context = 2

interface Part {
  /** Ids are no part of it, because a call that is sent again has a new one. */
  key: string
  title: string
  id?: string
  text: string
}

/** Somebody else's text, which keeps its lines. */
export function lines(text: string): string {
  return text
    .split(/\r?\n/)
    .map((line) => printable(line.replaceAll('\t', '  ')))
    .join('\n')
}

export class Sheets {
  /** Equal sheets are written once. */
  readonly #ids = new Map<string, string>()
  readonly #parts = new Map<CapturedRequest, Part[]>()
  readonly mask = masker()
  readonly #show = textShower(max.textBytes, this.mask)
  #bytes = 0

  /** Gives the id of the sheet. Past the page's limit, only one that `isNeeded` has its content. */
  add(title: string, content: () => Markup, isNeeded = true): string {
    const hasRoom = isNeeded || this.#bytes < max.sheetBytes
    const body = hasRoom
      ? html`<h2>${title}</h2>${content()}`
      : html`<h2>Left out</h2><p>This page has reached its size. Replay the finding to get a page that has this step.</p>`
    const known = this.#ids.get(body.markup)
    if (known) return known
    const id = `sheet-${this.#ids.size}`
    this.#ids.set(body.markup, id)
    this.#bytes += body.markup.length
    return id
  }

  get markup(): Markup[] {
    return [...this.#ids].map(
      ([markup, id]) => html`<aside popover id="${id}" class="sheet card padded">
<button type="button" class="close" popovertarget="${id}" aria-label="Close">×</button>${{ markup }}</aside>`,
    )
  }

  /** Undefined for a step that has no more to show. `usual` is the same request in the undisturbed run. */
  ofStep(
    { entry, request, previous }: Step,
    usual: CapturedRequest | undefined,
    isNeeded: boolean,
  ): string | undefined {
    if (entry.type === 'finished' || entry.type === 'started')
      return this.add(printable(this.#show(entry.use.label)), () => this.#use(entry), isNeeded)
    if (!request) return undefined
    const content = (): Markup => {
      const { problem } = request
      const title = previous ? `Since request ${previous.number}` : 'Its history'
      return html`${problem && html`<p class="bad">${lines(this.#show(problem.message))}</p>`}
${usual && this.#changes('Against the undisturbed run', usual, request, ['Missing', 'Only here'])}
${this.#changes(title, previous, request, ['Dropped', 'New'])}`
    }
    return this.add(`Request ${request.number}`, content, isNeeded)
  }

  #use(entry: EntryOf<'started' | 'finished'>): Markup {
    const shown = (value: unknown): Markup => {
      const plain = plainValue(value, this.mask)
      return html`<pre>${lines(typeof plain === 'string' ? plain : JSON.stringify(plain, undefined, 2)) || '(empty)'}</pre>`
    }
    const { params, call } = entry.use
    const unseen = entry.type === 'finished' && !entry.delivered ? ', which the agent never saw' : ''
    return html`${call && html`<h3>The model sent</h3>${shown(call.args)}`}
${params.length > 0 ? html`<h3>The tool was given</h3>${shown(params[0])}` : undefined}
${entry.type === 'finished' ? html`<h3>Its result${unseen}</h3>${shown(entry.result)}` : undefined}`
  }

  #partsOf(request: CapturedRequest): Part[] {
    const known = this.#parts.get(request)
    if (known) return known
    const names = new Map<string | undefined, string | undefined>()
    const items = request.items.map((item) => {
      const { type, role, id, name, text, isError } = shownItem(item, this.#show)
      if (type === 'call') names.set(id, name)
      const result = `${isError ? 'error' : 'result'} of ${names.get(id) ?? 'no call'}`
      const title = { input: role, call: `call of ${name}`, result, text: 'model', reasoning: 'reasoning' }[type]
      return { title: title ?? type, id, text }
    })
    const parts = [
      { title: 'instructions', text: this.#show(request.instructions ?? '') },
      { title: 'tools', text: this.#show(request.tools.map(({ name }) => name).join(', ')) },
    ]
      .filter(({ text }) => text)
      .concat(items)
      .map((part) => ({ ...part, key: `${part.title}\n${part.text}` }))
    this.#parts.set(request, parts)
    return parts
  }

  #changes(title: string, from: CapturedRequest | undefined, to: CapturedRequest, words: [string, string]): Markup {
    const pairs = aligned(from ? this.#partsOf(from) : [], this.#partsOf(to))
    const changed = pairs.flatMap(([old, fresh], at) => (old && fresh ? [] : at))
    if (changed.length === 0) return html`<h3>${title}</h3><p class="plain">The history is the same.</p>`
    const shown = new Set([...changed.slice(0, max.changes / 2), ...changed.slice(-max.changes / 2)])
    for (const at of [...shown]) for (let near = at - context; near <= at + context; near++) shown.add(near)
    const items = pairs.map(([old, fresh], at) => {
      if (!shown.has(at)) {
        if (at > 0 && !shown.has(at - 1)) return undefined
        const next = pairs.findIndex((_, later) => later > at && shown.has(later))
        const end = next < 0 ? pairs.length : next
        const areSame = !changed.some((change) => change >= at && change < end)
        return html`<li class="fold">${plural(end - at, areSame ? 'unchanged item' : 'more item')}</li>`
      }
      const { title: name, id, text } = (fresh ?? old) as Part
      const [tone, word] = !fresh ? ['dropped', words[0]] : !old && from ? ['added', words[1]] : ['kept', '']
      return html`<li class="${tone}"><b>${printable(name)}</b> <code>${printable(id ?? '')}</code> <em>${word}</em><pre>${lines(text) || '(empty)'}</pre></li>`
    })
    return html`<h3>${title}</h3><ol class="history">${items}</ol>`
  }
}
