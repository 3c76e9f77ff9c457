import { type Command, InvalidArgumentError, Option } from 'commander'
import type { AgentName } from '../bench/command/agents.ts'
import { faultKinds } from '../explore/moves/faults.ts'
import { type Law, lawNames, type MoveKind, moveKinds, passes } from '../explore/report.ts'
import { replacedNote } from '../secrets/environment.ts'
import { didYouMean, excerpt } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { agentOption, envOption, examples, timeoutOption, wholeNumber } from './options.ts'

interface ExploreFlags {
  agent?: AgentName
  workspace?: string
  ignore?: string[]
  faults?: string[]
  inject?: MoveKind[]
  readOnly?: string[]
  env?: string[]
  waive?: Law[]
  replay?: string[]
  disruptions: number
  maxRuns: number
  maxSeconds?: number
  jobs: number
  timeout: number
  stall: number
  json?: boolean
}

const mostJobs = 64

function namesFrom(known: readonly string[]): (typed: string, earlier?: string[]) => string[] {
  return (typed, earlier = []) => {
    const names = typed.split(',').map((name) => name.trim().toLowerCase())
    const unknown = names.find((name) => !known.includes(name))
    if (unknown === undefined) return [...earlier, ...names]
    const guess = didYouMean(unknown, known)
    throw new InvalidArgumentError(`There is no "${excerpt(unknown)}" here.${guess} Choose from ${known.join(', ')}.`)
  }
}

function collectLabel(typed: string, earlier: string[] = []): string[] {
  // A lane's name keeps its case.
  const [, point, lane = '', move] = /^(request [1-9]\d*)( of .+?)?: (\S.*)$/i.exec(typed.trim()) ?? []
  if (point && move) return [...earlier, `${point.toLowerCase()}${lane}: ${move.toLowerCase()}`]
  throw new InvalidArgumentError("Give a label from a report, in quotes, as in 'request 1: drop before the end'.")
}

function collectNames(typed: string, earlier: string[] = []): string[] {
  return [...earlier, ...typed.split(',').map((name) => name.trim())]
}

function collectGlob(typed: string, earlier: string[] = []): string[] {
  return [...earlier, typed.replace(/^\.\/|\/$/g, '')]
}

async function explore(file: string, command: string[], flags: ExploreFlags): Promise<void> {
  const { loadScript } = await import('../bench/script/load.ts')
  const { searchCommand } = await import('../explore/hosts/command/search.ts')
  const { WorkspaceError } = await import('../explore/hosts/command/survey.ts')
  const { progressOn } = await import('../explore/views/progress.ts')
  const { describeRemains, describeReport } = await import('../explore/views/terminal.ts')
  const { StartError } = await import('../process/run-command.ts')
  if (command[0] === '') throw new UsageError('The command after "--" is empty.')
  if (flags.workspace === '') throw new UsageError('--workspace is empty.')
  const script = await loadScript(file)
  const signal = interruption()
  const progress = progressOn(process.stderr, 'every run')
  signal.addEventListener('abort', () => progress.note('Interrupted. Cleaning up.'))
  const { workspace = '.', ignore = [], waive = [], readOnly = [], env: passEnv = [], faults } = flags
  const { report, replaced } = await searchCommand(script, {
    ...{ ...flags, command, workspace, ignore, waive, readOnly, passEnv, signal, progress },
    inject: flags.inject ?? (faults && ['fault', 'outage']),
    timeoutMs: flags.timeout * 1000,
    stallMs: flags.stall * 1000,
  })
    .catch((error) => {
      throw error instanceof StartError || error instanceof WorkspaceError ? new UsageError(error.message) : error
    })
    .finally(progress.end)
  console.error()
  console.log(
    flags.json
      ? JSON.stringify(report, undefined, 2)
      : [describeReport(report), ...describeRemains(report)].join('\n\n'),
  )
  const note = report.doubt && replacedNote(replaced)
  if (note) console.error(note)
  process.exitCode = signal.aborted ? signal.reason : passes(report) ? exitCodes.passed : exitCodes.failed
}

export function register(program: Command): void {
  const timeout = timeoutOption(60)
  timeout.description = 'end a run that lasts longer, and report it'
  const stall = new Option('--stall <seconds>', 'how long a silent connection is held open').default(3)
  const maxSeconds = new Option('--max-seconds <seconds>', 'begin no run after this long')
  stall.parseArg = maxSeconds.parseArg = timeout.parseArg
  program
    .command('explore')
    .description('run a program once for each fault at each request, and report what breaks')
    .usage('<script> [options] -- <command...>')
    .argument('<script>', 'the happy path: a YAML or JSON script, or a module that exports one')
    .argument('<command...>', 'the program and its arguments, after "--"')
    .addOption(agentOption())
    .option('--workspace <directory>', 'what each run gets a copy of (default: the working directory)')
    .option('--ignore <glob>', 'do not compare these paths, such as a log (repeatable)', collectGlob)
    .option('--inject <moves>', `try only these moves, with commas: ${moveKinds.join(', ')}`, namesFrom(moveKinds))
    .option('--faults <kinds>', `try only these faults, with commas: ${faultKinds.join(', ')}`, namesFrom(faultKinds))
    .option('--read-only <tools>', 'tools that may run twice, with commas', collectNames)
    .option('--waive <laws>', `set these aside, with commas: ${lawNames.join(', ')}`, namesFrom(lawNames))
    .option('--replay <label>', 'play only this run (once for each of its faults)', collectLabel)
    .option('--disruptions <n>', 'the most disruptions in one run', wholeNumber(0, 1_000_000), 1)
    .option('--max-runs <n>', 'past this many runs, take a sample', wholeNumber(1, 1_000_000), 500)
    .addOption(maxSeconds)
    .option('--jobs <n>', 'how many runs at once', wholeNumber(1, mostJobs), 1)
    .addOption(timeout)
    .addOption(stall)
    .addOption(envOption())
    .option('--json', 'print the report as JSON')
    .showHelpAfterError('Put "--" before the command, as in: tableread explore script.yaml -- python agent.py')
    .addHelpText(
      'after',
      examples(
        'tableread explore script.yaml --jobs 4 -- python agent.py',
        "tableread explore script.yaml --replay 'request 1: late-drop' -- python agent.py",
        'tableread explore edit.yaml --agent opencode --workspace demo -- opencode run "fix it"',
      ),
    )
    .action(explore)
}
