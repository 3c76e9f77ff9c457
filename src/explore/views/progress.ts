import { masker } from '../../secrets/masker.ts'
import { statusLineOn } from '../../text/status-line.ts'
import { printable } from '../../text/words.ts'
import type { Progress } from '../engine/search.ts'

/** A search in process may make a thousand runs a second, and most such searches are over before they need a line. */
const quiet = { firstMs: 1000, betweenMs: 100 }
/** From this many runs on, a search of a program takes minutes. */
const manyRuns = 30
// Taken at import, because fake timers may replace it.
const realNow = process.hrtime.bigint

function nameOf(labels: readonly string[]): string {
  return printable(labels.join(', then '))
}

/**
 * With `every run`, a line for each. On a terminal only broken laws stay, above one line that is rewritten.
 * A law that is broken for the first time has its message too, since the report may be minutes away.
 * With `only live`, that one line alone, and nothing where there is no terminal.
 */
export function progressOn(stream: NodeJS.WriteStream, detail: 'every run' | 'only live'): Progress & { end(): void } {
  const status = statusLineOn(stream)
  const running = new Set<string>()
  const isBrief = detail === 'only live'
  const toldLaws = new Set<string>()
  let count = ''
  let isShowing = !isBrief
  let nextAt = realNow() + BigInt(quiet.firstMs * 1e6)
  const show = (line?: string): void => {
    if (isBrief && (running.size === 0 || realNow() < nextAt)) return
    nextAt = realNow() + BigInt(quiet.betweenMs * 1e6)
    isShowing = true
    status.show(running.size > 0 ? `${count}${[...running].join(' | ')}` : '', isBrief ? undefined : line)
  }
  return {
    note: show,
    started(labels) {
      running.add(nameOf(labels))
      show()
    },
    ended: (labels) => running.delete(nameOf(labels)),
    finished({ number, planned, labels, verdict, breaches }) {
      if (!isBrief && !count && planned >= manyRuns)
        show(
          `About ${planned} runs are planned. Ctrl-C reports what has been found so far, and --jobs plays several at once.`,
        )
      count = `[${number}/${planned}] `
      const broke = breaches.length > 0
      show(broke || !status.isLive ? `${count}${nameOf(labels)}: ${broke ? '✗ ' : ''}${verdict}` : undefined)
      for (const { law, message } of isBrief ? [] : breaches)
        if (!toldLaws.has(law) && toldLaws.add(law)) show(`  ${printable(masker().text(message))}`)
    },
    end() {
      if (isShowing) status.show('')
    },
  }
}
