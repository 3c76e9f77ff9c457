import { constants } from 'node:buffer'
import { existsSync } from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { styleText } from 'node:util'
import { TimelineError } from '../telemetry/timeline/evidence.ts'
import { timelineOfFiles } from '../telemetry/timeline/read.ts'
import type { Timeline } from '../telemetry/timeline/timeline.ts'
import { timelineHtmlPieces } from '../telemetry/timeline/views/html.ts'
import { callJson, timelineJson } from '../telemetry/timeline/views/json.ts'
import { assertHasCall, callText, timelineText } from '../telemetry/timeline/views/terminal.ts'
import { messageOf, printable } from '../text/words.ts'
import { UsageError } from './exit.ts'
import { InputLimit } from './input-limit.ts'

export interface TimelineOptions {
  store?: string
  call?: string
  all?: boolean
  json?: boolean
  html?: string
}

const mebibyte = 2 ** 20

/** The variable is set for other commands too, so a file of that name comes first. */
function storeFromEnvironment([source = '', ...others]: string[]): string | undefined {
  const couldBeFile = others.length > 0 || existsSync(source) || /\.(jsonl?|ndjson)$/i.test(source)
  return couldBeFile ? undefined : process.env.TABLEREAD_STORE || undefined
}

async function timelineOf(sources: string[], store: string | undefined): Promise<Timeline> {
  if (store === undefined) {
    const limit = new InputLimit()
    const files = []
    for (const name of new Set(sources)) files.push({ name, text: await limit.readFile(name) })
    return timelineOfFiles(files)
  }
  const [id = ''] = sources
  if (sources.length > 1 || !store.trim())
    throw new UsageError('Give a store and one run, as in: --store runs.db order-42')
  // A database's driver is loaded only for a store.
  const [{ withStore }, { storedTimeline }] = await Promise.all([import('./open-store.ts'), import('./stored-runs.ts')])
  return withStore(store, (opened) => storedTimeline(opened, id))
}

/** Joins small pieces, since each write has a cost. */
function* chunksOf(pieces: Iterable<string>): Generator<Buffer> {
  let text = ''
  for (const piece of pieces) {
    text += piece
    if (text.length < mebibyte / 16) continue
    yield Buffer.from(text)
    text = ''
  }
  yield Buffer.from(text)
}

/** Stops at the first write that fails. The command line reports that as it ends. */
async function print(pieces: Iterable<string>): Promise<void> {
  for (const chunk of chunksOf(pieces)) {
    const failure = await new Promise((written) => process.stdout.write(chunk, written))
    if (failure) return
  }
  process.stdout.write('\n')
}

async function writePage(path: string, timeline: Timeline): Promise<void> {
  const page: Buffer[] = []
  let bytes = 0
  for (const chunk of chunksOf(timelineHtmlPieces(timeline))) {
    page.push(chunk)
    bytes += chunk.length
    if (bytes > constants.MAX_STRING_LENGTH) {
      throw new UsageError(
        'The page would pass 512 MiB, which a browser cannot read. Give it fewer runs, or use --json.',
      )
    }
  }
  try {
    await mkdir(dirname(path), { recursive: true })
    await writeFile(path, page)
  } catch (error) {
    throw new UsageError(`The page cannot be written to ${printable(path)}: ${printable(messageOf(error))}`)
  }
  console.error(`Wrote ${printable(path)}.`)
}

function textOf(timeline: Timeline, { call, json, all }: TimelineOptions): Iterable<string> {
  if (call !== undefined) {
    assertHasCall(timeline, call)
    return [json ? callJson(timeline, call) : callText(timeline, call)]
  }
  if (json) return timelineJson(timeline)
  return [timelineText(timeline, { all, width: process.stdout.columns || undefined, paint: styleText })]
}

export async function showTimeline(sources: string[], options: TimelineOptions): Promise<void> {
  // It is not repeated, because no pattern finds every password in it.
  if ([...sources, options.html, options.call].some((given) => /^\s*postgres[\w+]*:\//i.test(given ?? ''))) {
    throw new UsageError('A URL goes after --store, as in: tableread timeline --store postgres://*** order-42')
  }
  const { store = storeFromEnvironment(sources), html } = options
  if (html !== undefined) {
    // `--html a.json b.json` is an easy slip, and would cost the first file.
    const isInput = (store === undefined ? sources : [store]).some((path) => resolve(path) === resolve(html))
    if (isInput || /\.(jsonl?|ndjson|db)$/i.test(html)) {
      throw new UsageError(`--html would write the page over ${printable(html)}. Give it a name such as run.html.`)
    }
  }
  try {
    const timeline = await timelineOf(sources, store)
    await print(textOf(timeline, options))
    if (html !== undefined) await writePage(html, timeline)
  } catch (error) {
    throw error instanceof TimelineError ? new UsageError(error.message) : error
  }
}
