import { existsSync } from 'node:fs'
import { extname, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { protocols } from '../bench/script/request.ts'
import type { ProgramOptions } from '../explore/hosts/program/api.ts'
import { faultKinds } from '../explore/moves/faults.ts'
import { lawNames, moveKinds, passes, reportVersion } from '../explore/report.ts'
import { maxJobs } from '../process/slots.ts'
import { replacedNote } from '../secrets/environment.ts'
import { didYouMean, excerpt, messageOf, printable, shellQuoted } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { agentOption, envOption, examples, inAnyCase, timeoutOption, wholeNumber } from './options.ts'

/** Every other flag has the name of its option. */
interface ExploreFlags extends Omit<ProgramOptions, 'script' | 'command' | 'check'> {
  check?: string
  timeout: number
  stall: number
  json?: boolean
}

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
  // The names of lanes and tools keep their case. A move is matched in any.
  const label = typed.trim()
  const [, point, lane = '', move] = /^(request [1-9]\d*)( of .+?)?: (\S.*)$/i.exec(label) ?? []
  if (point && move) return [...earlier, `${point.toLowerCase()}${lane}: ${move}`]
  if (/^(tool|approval of|the rest of|afterwards)\b.*: \S/.test(label)) return [...earlier, label]
  throw new InvalidArgumentError("Give a label from a report, in quotes, as in 'request 1: drop before the end'.")
}

function collectNames(typed: string, earlier: string[] = []): string[] {
  return [...earlier, ...typed.split(',').map((name) => name.trim())]
}

function collectGlob(typed: string, earlier: string[] = []): string[] {
  return [...earlier, typed.replace(/^\.\/|\/$/g, '')]
}

function flagOf(option: string): string {
  return `--${option.replace(/^(timeout|stall)Seconds$/, '$1').replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
}

function parseSignal(typed: string): string {
  const name = typed.toUpperCase().replace(/^(SIG)?/, 'SIG')
  if (['SIGINT', 'SIGTERM', 'SIGHUP'].includes(name)) return name
  throw new InvalidArgumentError('Choose from SIGINT, SIGTERM and SIGHUP.')
}

async function loadCheck(file: string): Promise<ProgramOptions['check']> {
  const module = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new UsageError(`--check cannot load ${excerpt(file, 200)}: ${excerpt(messageOf(error), 300)}`)
  })
  const check = module.check ?? module.default
  if (typeof check === 'function') return check
  throw new UsageError(`${excerpt(file, 200)} must export a function, as "check" or as its default.`)
}

/** The script may be left out, and then the first operand is the command's. Only "--" tells the two apart. */
function operandsOf(operands: readonly string[]): { file?: string; command: string[] } {
  const dashesAt = process.argv.indexOf('--')
  const hasScript = dashesAt < 0 || operands.length > process.argv.length - dashesAt - 1
  return { file: hasScript ? operands[0] : undefined, command: operands.slice(hasScript ? 1 : 0) }
}

function spellValues(option: string, values: readonly string[]): string {
  return values.length > 0 ? `${flagOf(option)} ${shellQuoted(values.join(','))}` : flagOf(option)
}

async function explore(_: unknown, __: unknown, flags: ExploreFlags, { args }: Command): Promise<void> {
  const { file, command } = operandsOf(args)
  if (command.length === 0 && !flags.acp)
    throw new UsageError('Give the command after "--", as in: tableread explore -- python agent.py')
  if (file !== undefined && (flags.tools || flags.saveScript !== undefined))
    throw new UsageError('--tools and --save-script are for a search with no script.')
  const { loadScript } = await import('../bench/script/load.ts')
  const { GateError } = await import('../explore/gate.ts')
  const { titleOfCommand } = await import('../explore/known/names.ts')
  const { OptionError } = await import('../explore/hosts/process/driver.ts')
  const { searchProgram } = await import('../explore/hosts/program/search.ts')
  const { WorkspaceError } = await import('../explore/hosts/process/survey.ts')
  const { progressOn } = await import('../explore/views/progress.ts')
  const { replayIn } = await import('../explore/views/replay.ts')
  const { describeReport } = await import('../explore/views/terminal.ts')
  const { StartError } = await import('../process/run-command.ts')
  if (command[0] === '') throw new UsageError('The command after "--" is empty.')
  const isCommandFirst = file !== undefined && !process.argv.includes('--') && !extname(file) && !existsSync(file)
  if (isCommandFirst)
    throw new UsageError(`There is no script "${excerpt(file)}". If that is the command, put "--" before it.`)
  const script = file === undefined ? undefined : await loadScript(file)
  const { json, timeout: timeoutSeconds, stall: stallSeconds, ...named } = flags
  const check = flags.check === undefined ? undefined : await loadCheck(flags.check)
  const signal = interruption()
  const progress = progressOn(process.stderr, 'every run')
  signal.addEventListener('abort', () => progress.note('Interrupted. Cleaning up.'))
  const options = { ...named, ...(script && { script }), command, check, signal, timeoutSeconds, stallSeconds }
  const title = titleOfCommand([
    ...(flags.acp ? ['--acp'] : []),
    ...(command.length > 0 ? command : [flags.agent ?? '']),
  ])
  const writeReplay = replayIn.command(process.argv.slice(2))
  const origin = { file: resolve(file ?? 'no script'), title, isAlone: true, writeReplay }
  const { report, trace, replaced } = await searchProgram(options, { spell: flagOf, spellValues, progress, origin })
    .catch(async (error) => {
      const { UnknownToolError } = await import('../explore/happy-path/search.ts')
      const isBadInput = [StartError, WorkspaceError, OptionError, GateError, UnknownToolError].some(
        (kind) => error instanceof kind,
      )
      throw isBadInput ? new UsageError(error.message) : error
    })
    .finally(progress.end)
  console.error()
  console.log(
    json ? JSON.stringify({ version: reportVersion, ...report }, undefined, 2) : describeReport(report, writeReplay),
  )
  if (flags.html || !passes(report)) {
    const { writePage } = await import('../explore/views/page/write.ts')
    // A page that nobody asked for must not change the verdict.
    const page = flags.html
      ? Promise.resolve(resolve(flags.html))
      : writePage(undefined, { report, trace }, writeReplay)
    console.error(await page.then((path) => `\nThe page is at ${printable(path)}`, messageOf))
  }
  const note = report.doubt && replacedNote(replaced)
  if (note) console.error(note)
  process.exitCode = signal.aborted ? signal.reason : passes(report) ? exitCodes.passed : exitCodes.failed
}

export function register(program: Command): void {
  const timeout = timeoutOption(60)
  timeout.description = 'the longest that getting ready, or one message, may take'
  const stall = new Option('--stall <seconds>', 'how long a silent connection is held open').default(3)
  const maxSeconds = new Option('--max-seconds <seconds>', 'begin no run after this long')
  stall.parseArg = maxSeconds.parseArg = timeout.parseArg
  program
    .command('explore')
    .description('run a program through each fault, cancel and crash, and report what breaks')
    .usage('[script] [options] -- <command...>')
    .argument('[script]', 'the happy path: a YAML or JSON script, or a module that exports one (default: made up)')
    .argument('[command...]', 'the program and its arguments, after "--"')
    .option('--tools <names>', "with no script: the program's own tools that made-up calls may run", collectNames)
    .option('--save-script <file>', 'with no script: write the one that is made up to this new file')
    .option('--resume <command>', 'continues the conversation, with {message} and {conversation} filled in')
    .option('--cancel-signal <signal>', 'what a cancel sends to the command (default: SIGINT)', parseSignal)
    .option('--url <url>', 'the command is a server: post messages here, where {port} is a free port')
    .option('--body <json>', 'what to post, with {message} and {conversation} (default: what useChat posts)')
    .option('--acp', 'the command speaks the Agent Client Protocol (with --agent, it may be left out)')
    .option('--input <text>', 'the first message, unless the command has its own')
    .addOption(agentOption())
    .option('--protocol <name>', `what that agent speaks: ${protocols.join(', ')}`, inAnyCase(protocols))
    .option('--workspace <directory>', 'what each run gets a copy of (default: the working directory)')
    .option('--ignore <glob>', 'do not compare these paths, such as a log (repeatable)', collectGlob)
    .option('--inject <moves>', `try only these moves, with commas: ${moveKinds.join(', ')}`, namesFrom(moveKinds))
    .option('--faults <kinds>', `try only these faults, with commas: ${faultKinds.join(', ')}`, namesFrom(faultKinds))
    .option('--read-only <tools>', 'tools that may run twice, with commas', collectNames)
    .option('--needs-approval <tools>', 'tools that must not start unapproved, with commas', collectNames)
    .option('--check <module>', 'a law of your own: the function that this module exports')
    .option('--waive <laws>', `set these aside, with commas: ${lawNames.join(', ')}`, namesFrom(lawNames))
    .option('--replay <label>', 'play only this run (once for each of its moves)', collectLabel)
    .option('--disruptions <n>', 'the most disruptions in one run', wholeNumber(0, 1_000_000), 1)
    .option('--max-runs <n>', 'past this many runs, take a sample', wholeNumber(1, 1_000_000), 500)
    .option('--seed <n>', 'picks that sample', wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
    .addOption(maxSeconds)
    .option('--jobs <n>', 'how many runs at once (default: 1, and more with --agent)', wholeNumber(1, maxJobs))
    .addOption(timeout)
    .addOption(stall)
    .addOption(envOption())
    .option('--known <file>', 'let the findings that this file lists pass')
    .option('--update-known', "write this search's findings to that file")
    .option('--name <name>', 'what this search is called there, and in reports (default: its script and command)')
    .option('--shard <part>', 'play only one part of the search, such as 1/4')
    .option('--junit <file>', 'write the report as JUnit XML')
    .option('--html <file>', 'write the report as a page (default: a temporary file, if the search fails)')
    .option('--json', 'print the report as JSON')
    .showHelpAfterError('Put "--" before the command, as in: tableread explore script.yaml -- python agent.py')
    .addHelpText(
      'after',
      examples(
        'tableread explore -- node agent.js',
        'tableread explore script.yaml --jobs 4 -- python agent.py',
        "tableread explore script.yaml --replay 'request 1: late-drop' -- python agent.py",
        "tableread explore script.yaml --resume 'node cli.mjs --continue {message}' -- node cli.mjs {message}",
        "tableread explore script.yaml --url 'http://127.0.0.1:{port}/api/chat' -- node server.mjs",
        'tableread explore edit.yaml --agent opencode --workspace demo -- opencode run "fix it"',
      ),
    )
    .action(explore)
}
