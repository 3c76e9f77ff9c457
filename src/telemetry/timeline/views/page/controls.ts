import type { PageEvent, PageHelpers } from '../../../../text/page/dom.ts'
import type { Row } from '../rows.ts'
import type { View } from './waterfall.ts'

interface Parts {
  drawWaterfall(helpers: PageHelpers, view: View, rowHeight: number): void
  drawDetail(helpers: PageHelpers, row: Row | undefined): void
  rowHeight: number
}

/** The selection, the filter and the keys. */
export function controlRows(helpers: PageHelpers, { drawWaterfall, drawDetail, rowHeight }: Parts): void {
  const { window, find } = helpers
  const { rows, wallMs }: { rows: Row[]; wallMs: number } = JSON.parse(find('data').textContent)
  const view: View = { rows, wallMs, selected: -1, zoomed: false }
  const [list, search] = [find('list'), find('search')]
  const chips = [...window.document.querySelectorAll('[data-only]')]
  const folded = (text: string): string => text.normalize().toLowerCase()
  let haystacks: string[] | undefined
  let only = 'all'

  const draw = (): void => drawWaterfall(helpers, view, rowHeight)
  const select = (index: number): void => {
    view.selected = index
    if (index < 0) list.removeAttribute('aria-activedescendant')
    else {
      list.setAttribute('aria-activedescendant', `row-${index}`)
      list.scrollTop = Math.min(
        index * rowHeight,
        Math.max(list.scrollTop, (index + 1) * rowHeight - list.clientHeight),
      )
    }
    drawDetail(helpers, view.rows[index])
    draw()
  }
  const filter = (): void => {
    const words = folded(search.value).split(/\s+/).filter(Boolean)
    if (words.length > 0) {
      haystacks ??= rows.map(({ name, tag, status, facts, texts }) =>
        folded([name, tag, status, ...[...facts, ...texts].map(([, value]) => value)].join('\n')),
      )
    }
    const chosen = view.rows[view.selected]
    const kindsOf = ({ kind, tone, bars }: Row): string[] => ['all', tone, kind, ...bars.map((bar) => bar.kind)]
    view.rows = rows.filter(
      (row, index) =>
        only.split(' ').some((kind) => kindsOf(row).includes(kind)) &&
        words.every((word) => haystacks?.[index]?.includes(word)),
    )
    const [shown, all] = [view.rows.length, rows.length].map((count) => count.toLocaleString('en'))
    find('count').textContent = `${shown === all ? '' : `${shown} of `}${all} ${rows.length === 1 ? 'row' : 'rows'}`
    for (const chip of chips) chip.setAttribute('aria-pressed', `${chip.dataset.only === only}`)
    list.classList.toggle('empty', view.rows.length === 0)
    list.scrollTop = 0
    draw()
    select(chosen ? view.rows.indexOf(chosen) : -1)
  }
  const zoom = (on: boolean): void => {
    view.zoomed = on
    find('zoom').setAttribute('aria-pressed', `${on}`)
    draw()
  }
  const go = (index: number): void => {
    list.focus()
    select(Math.min(view.rows.length - 1, Math.max(0, index)))
  }
  const nextProblem = (): void => {
    const later = view.rows.findIndex(({ tone }, index) => tone === 'bad' && index > view.selected)
    const found = later >= 0 ? later : view.rows.findIndex(({ tone }) => tone === 'bad')
    if (found >= 0) go(found)
  }
  const clear = (): void => {
    search.value = ''
    only = 'all'
    filter()
    list.focus()
  }
  const page = (): number => Math.floor(list.clientHeight / rowHeight)
  const actionFor = ({ key, target }: PageEvent): (() => void) | undefined => {
    const down = (): void => go(view.selected + 1)
    const up = (): void => go(view.selected - 1)
    if (target === search) return { Enter: down, ArrowDown: down, Escape: clear }[key]
    const anywhere: Record<string, () => void> = {
      j: down,
      k: up,
      n: nextProblem,
      z: () => zoom(!view.zoomed),
      '/': () => search.focus(),
      Escape: () => (view.selected >= 0 ? select(-1) : clear()),
    }
    // The detail keeps the keys that scroll it.
    if (target.closest('#detail')) return anywhere[key]
    const moves: Record<string, () => void> = {
      ArrowDown: down,
      ArrowUp: up,
      PageDown: () => go(view.selected + page()),
      PageUp: () => go(view.selected - page()),
      Home: () => go(0),
      End: () => go(view.rows.length),
    }
    return anywhere[key] ?? moves[key]
  }

  window.document.addEventListener('keydown', (event) => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actionFor(event)
    if (action) event.preventDefault()
    action?.()
  })
  list.addEventListener('click', ({ target }) => {
    const index = target.closest('.row')?.dataset.index
    if (index) select(Number(index))
  })
  for (const chip of chips) {
    chip.addEventListener('click', () => {
      only = chip.dataset.only ?? 'all'
      filter()
    })
  }
  list.addEventListener('scroll', draw)
  window.addEventListener('resize', draw)
  search.addEventListener('input', filter)
  find('zoom').addEventListener('click', () => zoom(!view.zoomed))
  find('close').addEventListener('click', () => select(-1))
  // Against the whole of a long run, each bar would be a sliver.
  zoom(rows.length > 200)
  filter()
}
