// A report for the job summary of GitHub Actions. The summary is Markdown, but this is one block of HTML with no blank
// line in it, where Markdown is not read. Other people's text is escaped, and stands in `code` or `pre`, where GitHub
// makes no links or mentions of it.

import { html, type Markup } from '../../text/markup.ts'
import { excerpt, plural } from '../../text/words.ts'
import type { Finding, Report } from '../report.ts'
import { toldLines } from './junit.ts'
import { knownLines } from './known.ts'

const maxFindings = 50

const code = (text: string): Markup => html`<code>${excerpt(text, 600)}</code>`

function pre(lines: readonly string[]): Markup | undefined {
  const text = lines.filter((line) => line.trim()).map((line) => excerpt(line, 1000))
  return text.length > 0 ? html`<pre>${text.join('\n')}</pre>` : undefined
}

function folded(head: Markup | string, lines: readonly string[], isOpen = false): Markup | undefined {
  const body = pre(lines)
  return body && html`<details${isOpen ? ' open' : ''}><summary>${head}</summary>${body}</details>\n`
}

function verdictOf({ failures, doubt, known }: Report): string {
  if (failures.length > 0) return `❌ ${plural(failures.length, known ? 'new finding' : 'finding')}`
  if (doubt) return '❌ Inconclusive'
  return known?.findings.length ? '✅ No new finding' : '✅ No law was broken'
}

function detailsOf(report: Report): (Markup | undefined)[] {
  const { failures, advice, doubt, unchecked, known } = report
  const lineOf = ({ id, message }: Finding): string => `${id}: ${message}`
  return [
    ...failures.slice(0, maxFindings).map((each, at) => folded(code(lineOf(each)), toldLines(each), at === 0)),
    folded('More findings', failures.slice(maxFindings).map(lineOf)),
    doubt && folded(code(doubt.cause), [doubt.cure, ...toldLines(doubt)], true),
    pre(knownLines(report)),
    folded('Known findings', known?.findings.flatMap((each) => [lineOf(each), `  ${each.reason}`]) ?? []),
    folded('Advice, which fails no test', advice.map(lineOf)),
    folded(
      'Not checked',
      unchecked.map(({ what, why, cure }) => `${what}. ${why} ${cure}`),
    ),
  ]
}

export function summaryOf(report: Report, title: string, hasDetails = true): string {
  const extent = { complete: 'a complete search', bounded: 'not a complete search', inconclusive: 'inconclusive' }
  return html`
<h3>${verdictOf(report)}: ${code(title)}</h3>
<p>tableread played ${plural(report.runs, 'run')} (${extent[report.status]}).</p>
${hasDetails ? detailsOf(report) : undefined}

`.markup
}
