import { statusLineOn } from '../../text/status-line.ts'
import { duration, printable } from '../../text/words.ts'
import type { EvalOptions } from '../options.ts'
import type { Trial } from '../results/format.ts'
import { marks } from './words.ts'

const barWidth = 24
const verdicts = { pass: 'passed', fail: 'failed', error: 'error' }

function trialLine({ task, number, outcome, durationMs }: Trial): string {
  return `${marks[outcome]} ${printable(task)}, trial ${number}: ${verdicts[outcome]} (${duration(durationMs)})`
}

/** A line for each trial. On a terminal a bar stays below them, and its clock shows that the eval is alive. */
export function progressOn(stream: NodeJS.WriteStream): Required<Pick<EvalOptions, 'onProgress'>> & { end(): void } {
  const status = statusLineOn(stream)
  const startedAt = performance.now()
  let bar = ''
  const draw = (line?: string): void => {
    const seconds = Math.floor((performance.now() - startedAt) / 1000)
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`
    if (bar) status.show(`${bar}  ${clock}`, line)
  }
  const ticking = setInterval(draw, 1000).unref()
  return {
    onProgress({ finished, total, trial }) {
      bar = `${'█'.repeat(Math.floor((finished / total) * barWidth)).padEnd(barWidth, '░')}  ${finished}/${total} trials`
      draw(trial && `[${finished}/${total}] ${trialLine(trial)}`)
    },
    end() {
      clearInterval(ticking)
      if (bar) status.show('')
    },
  }
}
