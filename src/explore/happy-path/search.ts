// A search with no script, on any host. A first look answers every request with no call, and shows the agent's tools and
// the form of its answers. `script.ts` writes a happy path from that, which is then searched as a written one would be.

import { ScriptFile } from '../../bench/record/script-file.ts'
import type { Script, ScriptObject } from '../../bench/script/format.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { didYouMean, excerpt, printable } from '../../text/words.ts'
import { some } from '../engine/coverage.ts'
import type { SearchResult } from '../engine/search.ts'
import { type Gap, lawNames, type Report } from '../report.ts'
import { entriesOf } from '../world/ledger.ts'
import { answerTo, answerToolOf, type HappyPath, happyPathFor, stockTools } from './script.ts'

export interface Unscripted {
  /** The agent's own tools that made-up calls may run. */
  tools?: readonly string[]
  /** A new YAML or JSON file for the script. */
  saveScript?: string
  /** How a user of this host gives an option, as in `--tools a,b`. */
  spell(option: 'tools' | 'saveScript', values: readonly string[]): string
}

/** What a first look sets aside of the user's options. */
export const lookOnly = {
  inject: [],
  faults: undefined,
  disruptions: 0,
  waive: lawNames,
  needsApproval: [],
  readOnly: [],
  replay: undefined,
  check: undefined,
  needsWholeScript: false,
} as const

/** The name of a tool is wrong. */
export class UnknownToolError extends TypeError {}

function answerAll(safe: ReadonlySet<string>): ScriptObject {
  return { tools: stockTools, steps: [[(request) => answerTo(request, safe), { repeat: 'forever' }]] }
}

/** Text does not end the work of an agent that takes its answer from a call, whatever else its doubt may suggest. */
function blamingText(report: Report, requests: readonly CapturedRequest[], { tools = [], spell }: Unscripted): Report {
  const name = requests.map((request) => answerToolOf(request)?.name).find((name) => name && !tools.includes(name))
  if (!report.doubt || !name) return report
  const allow = excerpt(spell('tools', [...tools, name]), 600)
  const cure = `It takes its answer from a call of ${excerpt(name)}, and the made-up script gave it text. If that tool is safe to run, add ${allow}.`
  return { ...report, doubt: { ...report.doubt, cure } }
}

function gapsOf({ unsafe, unfit, surplus }: HappyPath['left'], { tools = [], saveScript, spell }: Unscripted): Gap[] {
  const edit = saveScript
    ? `Edit ${printable(saveScript)}`
    : `Save the script with ${spell('saveScript', ['script.yaml'])}, edit it`
  const cure = `${edit}, and search with it.`
  const allow = `If they are safe to run, add ${excerpt(spell('tools', [...tools, ...unsafe]), 600)}.`
  const gaps: [readonly string[], string, string][] = [
    [unsafe, 'Made-up calls would run these for real, so the script makes none.', allow],
    [unfit, 'No arguments that fit their schemas could be made up.', cure],
    [surplus, "A made-up script calls only one agent's first few tools.", cure],
  ]
  return [
    ...gaps.flatMap(([names, why, own]) =>
      names.length > 0 ? { what: `the tools ${some(names)}`, why, cure: own } : [],
    ),
    { what: "your agent's real conversations", why: 'The script was made up from its first request.', cure },
  ]
}

/** `search` plays a script, with `lookOnly` in place of the user's options if it is asked to. */
export async function searchWithNoScript<Result extends SearchResult>(
  search: (script: Script, isFirstLook: boolean, amend?: (report: Report) => Report) => Promise<Result>,
  options: Unscripted,
): Promise<Result> {
  const { tools = [], saveScript } = options
  const source = 'A happy path that tableread made up from the first request of the agent.'
  const file =
    saveScript === undefined
      ? undefined
      : new ScriptFile(saveScript, source, { option: options.spell('saveScript', []), mayForce: false })
  const look = await search(answerAll(new Set(tools)), true)
  const { ledger, wrappedByAgent, served } = look.calm.state
  const asked = entriesOf(ledger, 'request').filter(
    ([{ purpose, exchange, lane }]) => purpose === 'script' && exchange === 1 && lane === 0,
  )
  const isInterrupted = look.report.runs === 0
  const requests = asked.map(([{ request }]) => request)
  if (look.report.doubt || isInterrupted) return { ...look, report: blamingText(look.report, requests, options) }
  // A look judges nothing, so it must not pass. The plainest script shows why no request was answered.
  if (asked.length === 0) return search(['That is done.'], false)
  const offered = requests.flatMap((request) => request.tools.map(({ name }) => name))
  const unknown = tools.find((name) => !offered.includes(name))
  if (unknown !== undefined) {
    const known = offered.length > 0 ? ` It offers ${some(offered)}.` : ''
    throw new UnknownToolError(`The agent offers no tool "${excerpt(unknown)}".${didYouMean(unknown, offered)}${known}`)
  }
  // An agent's own tool may have the name of a stock one, and is then no safer than any other.
  const isStock = (name: string): boolean =>
    requests.some((request) =>
      request.tools.some(
        (tool) => tool.name === name && tool.description?.includes(stockTools[name]?.description as string),
      ),
    )
  const stock = new Set([...served].filter(isStock))
  const safe = new Set([...tools, ...stock, ...wrappedByAgent])
  const { script, left } = happyPathFor({
    requests,
    safe,
    served: stock,
    takesAnotherMessage: look.calm.can.has('send'),
  })
  file?.save({ script, places: [], notes: [] })
  const gaps = gapsOf(left, options)
  return search(script, false, (report) => {
    const { unchecked, doubt } = report
    const mended = doubt && { doubt: { ...doubt, cure: `${doubt.cure} The script was made up. ${gaps.at(-1)?.cure}` } }
    return blamingText({ ...report, unchecked: [...gaps, ...unchecked], script, ...mended }, requests, options)
  })
}
