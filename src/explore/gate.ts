// The way from a host to the search, and what makes a search fit to gate a merge: the file of known findings, shards,
// JUnit, the page and the job summary. Hosts only forward these options. What they need is loaded when it is asked for.

import { appendFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { masker } from '../secrets/masker.ts'
import { excerpt, messageOf, printable } from '../text/words.ts'
import type { Shard } from './engine/frontier.ts'
import { type SearchOptions, type SearchResult, search } from './engine/search.ts'
import { nameOf, type Origin } from './known/names.ts'
import type { GateOptions, Report } from './report.ts'
import { junitOf } from './views/junit.ts'
import { summaryOf } from './views/summary.ts'
import type { Host } from './world/host.ts'

export interface Gated extends GateOptions {
  /** Absent for a search that no user asked for by itself, such as a contract's. That one writes nothing. */
  origin?: Origin
  /** Adds what the engine cannot know, before anything is written. */
  amend?(report: Report): Report
}

/** GitHub drops the whole summary of a step if it is larger. */
const maxSummaryBytes = 1024 * 1024

/** One of these options is wrong. */
export class GateError extends TypeError {}

function shardOf(typed: unknown, host: Host): Shard {
  const [, index = 0, count = 0] = /^\s*(\d{1,6})\s*\/\s*(\d{1,6})\s*$/.exec(String(typed))?.map(Number) ?? []
  if (index >= 1 && index <= count) return { index, count }
  throw new GateError(
    `${host.option('shard')} must be a part of a whole, such as 1/4 or 4/4, and not "${excerpt(String(typed))}".`,
  )
}

function checkGate(options: Gated, host: Host): void {
  for (const key of ['known', 'junit', 'html', 'name'] as const) {
    const value: unknown = options[key]
    if (value !== undefined && (typeof value !== 'string' || !value.trim()))
      throw new GateError(`${host.option(key)} must be a string that is not empty.`)
  }
  const { known, updateKnown = false, junit, name, origin } = options
  if (typeof updateKnown !== 'boolean') throw new GateError(`${host.option('updateKnown')} must be true or false.`)
  if (updateKnown && !known)
    throw new GateError(`${host.option('updateKnown')} needs ${host.option('known')}, the file to write.`)
  const files = (['known', 'junit', 'html'] as const).filter((key) => options[key])
  for (const [one, other] of Map.groupBy(files, (key) => resolve(options[key] as string)).values())
    if (one && other) throw new GateError(`${host.option(one)} and ${host.option(other)} name the same file.`)
  if ((known || junit) && !name && origin?.isAmbiguous)
    throw new GateError(
      `Give this search a ${host.option('name')}. Its test is concurrent, or its runner does not say which test is running.`,
    )
}

/** A bad path is told before a long search, and a search that dies leaves no page of an earlier one. */
function emptied(page: string, host: Host): string {
  if (!/\.html?$/i.test(page))
    throw new GateError(`${host.option('html')} must name a file that ends in .html, and not "${excerpt(page, 300)}".`)
  try {
    mkdirSync(dirname(page), { recursive: true })
    writeFileSync(page, '')
    return page
  } catch (cause) {
    throw new GateError(`The file of ${host.option('html')} cannot be written: ${printable(messageOf(cause))}`, {
      cause,
    })
  }
}

async function writeJunit(path: string, report: Report, title: string, isAlone?: boolean): Promise<void> {
  const { rewrite } = await import('./known/rewrite.ts')
  await rewrite(path, () => junitOf(report, title, isAlone || !existsSync(path) ? '' : readFileSync(path, 'utf8')))
}

/** Nobody asked for it, so a failure to write it fails no test. */
function writeSummary(path: string, report: Report, title: string): void {
  try {
    const room = maxSummaryBytes - (statSync(path, { throwIfNoEntry: false })?.size ?? 0)
    // Half is left for the searches that follow.
    const text = [true, false]
      .map((hasDetails) => summaryOf(report, title, hasDetails))
      .find((each) => Buffer.byteLength(each) < room / 2)
    if (text) appendFileSync(path, text)
  } catch (error) {
    process.stderr.write(`tableread: the job summary cannot be written: ${printable(messageOf(error))}\n`)
  }
}

/** Searches, and gives the report whatever it holds. Known findings are no longer among its failures. */
export async function gatedSearch(
  host: Host,
  options: Omit<SearchOptions, 'shard' | 'accepts'> & Gated,
): Promise<SearchResult> {
  checkGate(options, host)
  const { known, name, origin, needsWholeScript, amend = (report) => report } = options
  const { TABLEREAD_UPDATE_KNOWN = '', GITHUB_ACTIONS, GITHUB_STEP_SUMMARY } = process.env
  const { updateKnown = /^(1|true|yes)$/i.test(TABLEREAD_UPDATE_KNOWN.trim()) } = options
  const shard = options.shard === undefined ? undefined : shardOf(options.shard, host)
  if (!origin)
    return search(host, { ...options, shard }).then((result) => ({ ...result, report: amend(result.report) }))
  const nameFrom = (folder: string): string => (name ? masker().text(name.trim()) : nameOf(origin, folder))
  const title = nameFrom('.') + (shard ? `, shard ${shard.index}/${shard.count}` : '')
  const junit = options.junit && resolve(options.junit)
  const html = options.html && emptied(resolve(options.html), host)
  // The first look of a search with no script only prepares the real one.
  const baseline =
    known && needsWholeScript
      ? new (await import('./known/baseline.ts')).KnownFindings(known, nameFrom(dirname(known)), updateKnown)
      : undefined
  const result = await search(host, { ...options, shard, accepts: baseline?.accepts })
  const report = amend((await baseline?.settle(result, options)) ?? result.report)
  if (needsWholeScript || report.doubt) {
    const told = options.signal.aborted ? { ...report, doubt: report.doubt ?? interrupted } : report
    if (junit) await writeJunit(junit, told, title, origin.isAlone)
    if (html) {
      const { writePage } = await import('./views/page/write.ts')
      await writePage(html, { ...result, report: told }, origin.writeReplay)
    }
    if (GITHUB_ACTIONS === 'true' && GITHUB_STEP_SUMMARY) writeSummary(GITHUB_STEP_SUMMARY, told, title)
  }
  return { ...result, report }
}

/** So that a search that was cut short does not look green. */
const interrupted = { cause: 'The search was interrupted.', cure: 'Let it run to its end.', story: [], replay: [] }
