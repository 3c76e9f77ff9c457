// A report as JUnit XML: a suite for the search, with a case for each finding and for each law that was kept. Known
// findings and advice are skipped cases, and a doubt is an error. Several searches can share the file.

import { type Markup, html as xml, xmlText } from '../../text/markup.ts'
import type { Finding, Report, RunStory } from '../report.ts'
import { knownLines } from './known.ts'

const opening = '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="tableread explore"'
const counts = ['tests', 'failures', 'errors', 'skipped'] as const

const textOf = (lines: readonly string[]): string => lines.map(xmlText).join('\n')

export function toldLines({ story, replay }: RunStory): string[] {
  return [...story.map((line, at) => `${at + 1}. ${line}`), `replay: ${JSON.stringify(replay)}`]
}

function suiteOf(report: Report, title: string): string {
  const { status, runs, failures, advice, doubt, coverage, unchecked, known } = report
  const accepted = known?.findings ?? []
  const caseOf = (name: string, body?: Markup): Markup =>
    xml`    <testcase classname="${xmlText(title)}" name="${xmlText(name)}">${body}</testcase>\n`
  const problem = (tag: 'failure' | 'error', type: string, message: string, lines: string[]): Markup =>
    xml`<${tag} type="${type}" message="${xmlText(message)}">${textOf([message, ...lines])}</${tag}>`
  const skipped = (name: string, why: string, finding: Finding): Markup =>
    caseOf(name, xml`<skipped message="${xmlText(why)}"/><system-out>${textOf(toldLines(finding))}</system-out>`)
  const broken = new Set([...failures, ...accepted].map(({ law }) => law))
  // Runs that cannot be trusted show no law to be kept.
  const kept = doubt ? [] : coverage.laws.filter((law) => !broken.has(law))
  const cases = [
    ...failures.map((each) => caseOf(each.id, problem('failure', each.harm, each.message, toldLines(each)))),
    ...(doubt
      ? [caseOf('the search', problem('error', 'inconclusive', doubt.cause, [doubt.cure, ...toldLines(doubt)]))]
      : []),
    ...accepted.map((each) => skipped(each.id, `Known: ${each.message} ${each.reason}`.trim(), each)),
    ...advice.map((each) => skipped(`${each.id} (advice)`, `Advice: ${each.message}`, each)),
    ...kept.map((law) => caseOf(law)),
  ]
  const notes = [
    ...knownLines(report),
    ...unchecked.map(({ what, why, cure }) => `Not checked: ${what}. ${why} ${cure}`),
  ]
  const totals = xml`tests="${cases.length}" failures="${failures.length}" errors="${doubt ? 1 : 0}" skipped="${accepted.length + advice.length}"`
  return xml`  <testsuite name="${xmlText(title)}" ${totals}>
    <properties><property name="status" value="${status}"/><property name="runs" value="${runs}"/></properties>
${cases}    <system-out>${textOf(notes)}</system-out>
  </testsuite>
`.markup
}

/** `earlier` is the file so far. If this function wrote it, the suites of other searches stay. */
export function junitOf(report: Report, title: string, earlier = ''): string {
  // All text is escaped, so these marks can only be our own.
  const others = (earlier.startsWith(opening) && earlier.match(/^ {2}<testsuite .*?<\/testsuite>\n/gms)) || []
  const byName = new Map([...others, suiteOf(report, title)].map((suite) => [suite.split('"', 2)[1], suite]))
  const suites = [...byName.values()].sort()
  const totalOf = (count: string): number =>
    suites.reduce((sum, suite) => sum + Number(new RegExp(` ${count}="(\\d+)"`).exec(suite)?.[1]), 0)
  return `${opening} ${counts.map((count) => `${count}="${totalOf(count)}"`).join(' ')}>\n${suites.join('')}</testsuites>\n`
}
