import type { PageElement, PageHelpers } from '../../../../text/page/dom.ts'
import type { Row } from '../rows.ts'

export interface View {
  rows: Row[]
  /** An index in `rows`, or -1. */
  selected: number
  /** The time axis follows the rows on screen. */
  zoomed: boolean
  wallMs: number
}

export const rowHeight = 28

/** Draws only the rows on screen, so that its cost does not grow with the run. */
export function drawWaterfall({ find, make, duration }: PageHelpers, view: View, height: number): void {
  const list = find('list')
  find('rows').style.height = `${view.rows.length * height}px`
  const first = Math.floor(list.scrollTop / height)
  const visible = view.rows.slice(first, first + Math.ceil(list.clientHeight / height) + 1)
  // A span around the whole run would leave nothing to zoom into.
  const inner = visible.filter(({ kind }) => kind !== 'other')
  const fitted = view.zoomed && inner.length > 0
  const from = fitted ? Math.min(...inner.map(({ start }) => start)) : 0
  const length = (fitted ? Math.max(...inner.map(({ end }) => end)) - from : view.wallMs) || 1
  const percent = (ms: number): number => Math.max(0, Math.min(100, ((ms - from) / length) * 100))
  const placed = (element: PageElement, start: number, end = start): PageElement => {
    element.style.left = `${percent(start)}%`
    if (end > start) element.style.width = `${percent(end) - percent(start)}%`
    return element
  }

  const axis = find('axis')
  const rough = length / Math.max(1, axis.clientWidth / 72)
  const unit = [3_600_000, 60_000].find((ms) => rough >= ms) ?? 1
  const decade = unit * 10 ** Math.floor(Math.log10(rough / unit))
  const step = [1, 2, 5, 10].map((times) => times * decade).find((ms) => ms >= rough) ?? rough
  const offsets = Array.from({ length: Math.ceil((length * 0.93) / step) }, (_, index) => index * step)
  const round = (ms: number): string => duration(ms).replace(/\.00(?= s)| 0 (s|min)$/, '')
  const tick = (offset: number): string => (offset === 0 ? duration(from) : `${from ? '+' : ''}${round(offset)}`)
  axis.replaceChildren(...offsets.map((offset) => placed(make('span', 'tick', tick(offset)), from + offset)))

  const barsOf = ({ bars, start }: Row): PageElement[] => {
    if (bars.length === 0) return [placed(make('i', 'point'), start)]
    return bars.flatMap(({ kind, start, end, inferred, open, failed, firstToken }) => {
      const names = ['bar', kind, inferred && 'inferred', open && 'open', failed && 'failed'].filter(Boolean)
      const bar = placed(make('i', names.join(' ')), start, end)
      return firstToken === undefined ? bar : [bar, placed(make('i', 'silent'), start, firstToken)]
    })
  }
  const lineOf = (row: Row, index: number): PageElement => {
    const { started, finished, recorded } = row.order
    const places = row.callId ? [started, finished, recorded] : []
    const differ = new Set(places.filter(Boolean)).size > 1
    const label = make(
      'span',
      'label',
      make('i', `dot ${row.kind}`),
      make('b', '', row.name),
      make('small', '', row.tag),
    )
    label.style.paddingLeft = `${row.depth * 16}px`
    const line = make(
      'div',
      row.callId ? 'row call' : 'row',
      label,
      make('span', 'track', ...offsets.map((offset) => placed(make('i', 'rule'), from + offset)), ...barsOf(row)),
      make('span', 'took', row.took),
      make('span', `status ${row.tone}`, row.status),
      make('span', `order${differ ? ' differ' : ''}`, ...places.map((place) => make('span', '', `${place ?? '–'}`))),
    )
    line.title = [row.name, row.tag, row.status].filter(Boolean).join(' · ')
    line.id = `row-${index}`
    line.dataset.index = `${index}`
    line.style.top = `${index * height}px`
    const aria = { selected: index === view.selected, posinset: index + 1, setsize: view.rows.length }
    line.setAttribute('role', 'option')
    for (const [name, value] of Object.entries(aria)) line.setAttribute(`aria-${name}`, `${value}`)
    return line
  }
  find('rows').replaceChildren(...visible.map((row, offset) => lineOf(row, first + offset)))
}
