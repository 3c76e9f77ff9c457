import { constants } from 'node:fs'
import { access, mkdir, stat, writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import type { Command } from 'commander'
import type { AgentName } from '../bench/command/agents.ts'
import { replacedNote } from '../secrets/environment.ts'
import { Masker } from '../secrets/masker.ts'
import { messageOf, printable } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { agentOption, envOption, examples, timeoutOption } from './options.ts'
import { passedOutput } from './output.ts'

interface RunOptions {
  agent?: AgentName
  env?: string[]
  timeout: number
  transcript?: string
  otlp?: boolean
}

function unwritable(path: string, error: unknown): never {
  throw new UsageError(`The transcript cannot be written to "${printable(path)}": ${printable(messageOf(error))}`)
}

/** Fails before the run, so that no run is lost to a slip in the path. */
async function prepareTranscript(path: string, script: string): Promise<void> {
  if (resolve(path) === resolve(script))
    throw new UsageError('The transcript would replace the script. Give it another name.')
  try {
    await mkdir(dirname(path), { recursive: true })
    const existing = await stat(resolve(path)).catch(() => undefined)
    if (existing?.isDirectory()) throw new Error('It is a directory. Name a file, such as run.json.')
    await access(existing ? path : dirname(path), constants.W_OK)
  } catch (error) {
    unwritable(path, error)
  }
}

async function run(file: string, [command = '', ...args]: string[], options: RunOptions): Promise<void> {
  const { agent, timeout, transcript, otlp } = options
  const { loadScript } = await import('../bench/script/load.ts')
  const { playCommand } = await import('../bench/command/play.ts')
  const { reportOf } = await import('../bench/command/report.ts')
  const { StartError } = await import('../process/run-command.ts')
  if (command === '') throw new UsageError('The command after "--" is empty.')
  if (otlp && transcript === undefined)
    throw new UsageError('--otlp needs --transcript FILE, where the telemetry is saved.')
  const script = await loadScript(file)
  if (transcript !== undefined) await prepareTranscript(transcript, file)
  const signal = interruption()
  const masker = new Masker()
  const { onStdout, onStderr, end } = passedOutput(masker)
  const outcome = await playCommand(script, {
    command,
    args,
    agent,
    otlp,
    signal,
    passEnv: options.env,
    masker,
    timeoutMs: timeout * 1000,
    stdin: 'inherit',
    onStdout,
    onStderr,
  }).catch((error) => {
    throw error instanceof StartError ? new UsageError(error.message) : error
  })
  console.log(`${end() ? '\n' : ''}${reportOf(outcome, masker)}`)
  const note = outcome.passed || signal.aborted ? undefined : replacedNote(outcome.end.replaced)
  if (note) console.error(note)
  for (const problem of outcome.telemetryProblems) console.error(problem)
  if (transcript !== undefined) {
    await writeFile(transcript, `${JSON.stringify(outcome.transcript())}\n`).catch((error) =>
      unwritable(transcript, error),
    )
    console.error(`Saved ${printable(transcript)}. "tableread timeline" shows where the time went.`)
  }
  process.exitCode = signal.aborted ? signal.reason : outcome.passed ? exitCodes.passed : exitCodes.failed
}

export function register(program: Command): void {
  program
    .command('run')
    .description('run a program against a script, check it, and show what happened')
    .usage('<script> [options] -- <command...>')
    .argument('<script>', 'a YAML or JSON script, or a module that exports one')
    .argument('<command...>', 'the program and its arguments, after "--"')
    .addOption(agentOption())
    .addOption(envOption())
    .addOption(timeoutOption(300))
    .option('--transcript <file>', 'save what happened, for "tableread timeline"')
    .option('--otlp', "receive the command's traces and logs as OTLP over HTTP, and add them to the transcript")
    .showHelpAfterError('Put "--" before the command, as in: tableread run script.yaml -- python agent.py')
    .addHelpText(
      'after',
      examples(
        'tableread run script.yaml -- python agent.py',
        'tableread run edit.yaml --agent codex -- codex exec "fix it"',
      ),
    )
    .action(run)
}
