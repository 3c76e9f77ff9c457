import type { PageElement, PageHelpers } from '../../../../text/page/dom.ts'
import type { Row } from '../rows.ts'

export function drawDetail({ find, make }: PageHelpers, row: Row | undefined): void {
  find('detail').classList.toggle('chosen', row !== undefined)
  find('detail').scrollTop = 0
  if (!row) return
  // Laid out only if that changes nothing else: parsing would round a long number, and drop a repeated key.
  const laidOut = (text: string): string => {
    try {
      const value = JSON.parse(text)
      return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text
    } catch {
      return text
    }
  }
  const pairs = (className: string, list: [string, string][]): PageElement =>
    make('dl', className, ...list.flatMap(([name, value]) => [make('dt', '', name), make('dd', '', value)]))
  find('chosen').replaceChildren(
    make('h2', '', make('i', `dot ${row.kind}`), row.name),
    make('p', 'verdict', make('span', `status ${row.tone}`, row.status), make('span', '', row.took)),
    pairs('facts', row.facts),
    pairs('moments', row.moments),
    ...row.texts.flatMap(([name, text]) => [make('h3', '', name), make('pre', '', laidOut(text) || '(empty)')]),
  )
}
