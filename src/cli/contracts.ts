import { Console } from 'node:console'
import type { Command } from 'commander'
import type { Score } from '../explore/contracts/scorecard.ts'
import { defaultJobs } from '../explore/world/debugger.ts'
import { maxJobs } from '../process/slots.ts'
import { replacedNote, replaceOwnSecrets } from '../secrets/environment.ts'
import { masker } from '../secrets/masker.ts'
import { excerpt, printable } from '../text/words.ts'
import { exitCodes, UsageError } from './exit.ts'
import { envOption, examples, wholeNumber } from './options.ts'
import { maskConsole } from './output.ts'

async function contracts(
  path: string,
  { json, env, jobs }: { json?: boolean; env?: string[]; jobs?: number },
): Promise<void> {
  // For good, because what the agent has left running may still read them.
  const note = replacedNote(replaceOwnSecrets(env).replaced)
  const { scoresOfFile } = await import('../explore/contracts/load.ts')
  const { describeScores } = await import('../explore/contracts/report.ts')
  const { scenarios } = await import('../explore/contracts/scenarios.ts')
  const { passes, SubjectError } = await import('../explore/contracts/scorecard.ts')
  // The agent shares this process, and its logs must stay out of the results.
  globalThis.console = new Console(process.stderr)
  maskConsole()
  const progress = (text: string): unknown => process.stderr.isTTY && process.stderr.write(`\x1b[K${text}\r`)
  const scores: Score[] = []
  try {
    for await (const score of scoresOfFile(path, jobs ?? defaultJobs())) {
      progress(`${scores.push(score)} of ${scenarios.length} scenarios`)
    }
  } catch (error) {
    if (!(error instanceof SubjectError)) throw error
    const problem = `${printable(path)}: ${excerpt(masker().text(error.message), 1000)}`
    throw new UsageError(note ? `${problem}\n${note}` : problem)
  } finally {
    progress('')
  }
  const passed = passes(scores)
  const shown = masker().data(scores)
  const report = json ? JSON.stringify({ version: 1, passed, scenarios: shown }, null, 2) : describeScores(shown)
  process.stdout.write(`${report}\n`)
  if (note && !passed) console.error(note)
  process.exitCode = passed ? exitCodes.passed : exitCodes.failed
}

export function register(program: Command): void {
  program
    .command('contracts')
    .description('put an agent through the stock scenarios, and print its scorecard')
    .argument('<module>', 'a module whose default export is (world, { tools, maxTurns }) => agent, or a Python file')
    .addOption(envOption())
    .option('--jobs <n>', 'how many processes play the scenarios (default: one for each core)', wholeNumber(1, maxJobs))
    .option('--json', 'print the scorecard as JSON')
    .addHelpText('after', examples('tableread contracts my-agent.mts', 'tableread contracts agent.py --json'))
    .action(contracts)
}
