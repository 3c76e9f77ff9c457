import { existsSync } from 'node:fs'
import { basename } from 'node:path'
import { type CommandExit, type CommandOptions, runCommand } from '../../../process/run-command.ts'
import { withScratchFolder } from '../../../process/scratch.ts'
import { plural } from '../../../text/words.ts'
import { type Tool, tool } from '../../tool.ts'
import type { Folder } from './folder.ts'
import { HeadAndTail } from './head-and-tail.ts'

type Environment = CommandOptions['env']

const defaultTimeoutSeconds = 120
/** Linux takes no argument over 128 KiB. */
const maxCommandBytes = 100_000
/** From SIGTERM to SIGKILL. */
const killAfterMs = 2000
/** Well over the longest that ending a tree can take, so that the result comes after it. */
const graceMs = 15_000
const inheritedName = /^(PATH|LANG|LC_[A-Z]+|TZ)$/

/**
 * Gives the command one pipe for both streams, which keeps their order. Node's own "pipe" is a socket, on which Linux
 * refuses `> /dev/stderr`, so bash relays through `cat`, which ignores SIGTERM in order to pass on the last output.
 */
const launchers = {
  '/bin/bash': `trap '' TERM; exec > >(exec /bin/cat) 2>&1; trap - TERM; exec "$0" -c -- "$1"`,
  '/bin/sh': 'exec "$0" -c -- "$1" 2>&1',
}

function withCleanEnvironment<Value>(use: (env: Environment) => Promise<Value>): Promise<Value> {
  const inherited = Object.entries(process.env).filter(([name]) => inheritedName.test(name))
  return withScratchFolder('home', (home) => {
    return use({ ...Object.fromEntries(inherited), HOME: home, TMPDIR: home, TERM: 'dumb', NO_COLOR: '1' })
  })
}

function verdictOf({ aborted, exitCode, signal }: CommandExit, timeoutSeconds: number): string {
  if (aborted) return `Timed out after ${timeoutSeconds} s, and was ended. It may have taken effect.`
  return exitCode === undefined ? `Ended by ${signal}.` : `Exit code ${exitCode}.`
}

/** An eval gives its own `run`, which confines the command. */
export function shellTool(
  folder: Folder,
  maxBytes: number,
  env: Environment,
  run: typeof runCommand = runCommand,
): Tool<{ command: string; timeoutSeconds?: number }, unknown> {
  const shell = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh'
  return tool({
    namespace: 'workspace',
    description: `Run a ${basename(shell)} command in the workspace folder, and get its output and exit code. Each call is a new shell with no input. Whatever it leaves running in the background is ended when it exits.`,
    input: {
      type: 'object',
      properties: {
        command: { type: 'string', minLength: 1, maxLength: maxCommandBytes },
        timeoutSeconds: {
          type: 'integer',
          minimum: 1,
          maximum: 86_400,
          description: `${defaultTimeoutSeconds} if left out.`,
        },
      },
      required: ['command'],
      additionalProperties: false,
    },
    needsApproval: true,
    alone: true,
    graceMs,
    async execute({ command, timeoutSeconds = defaultTimeoutSeconds }, { signal }) {
      // The schema counts characters.
      if (Buffer.byteLength(command) > maxCommandBytes) {
        throw new Error(`The command was not run: it is over ${plural(maxCommandBytes, 'byte')}. Split it up.`)
      }
      const output = new HeadAndTail(maxBytes)
      const timeout = AbortSignal.timeout(timeoutSeconds * 1000)
      const exit = await withCleanEnvironment((clean) =>
        run({
          command: shell,
          args: ['-c', launchers[shell], shell, command],
          cwd: folder.root,
          env: { ...clean, ...env },
          signal: AbortSignal.any([signal, timeout]),
          graceMs: killAfterMs,
          onStdout: (chunk) => output.add(chunk),
          onStderr: (chunk) => output.add(chunk),
        }),
      )
      if (exit.aborted && !timeout.aborted) throw signal.reason
      const report = `${output.text().replace(/[^\n]$/, '$&\n')}[${verdictOf(exit, timeoutSeconds)}]`
      if (exit.aborted || exit.exitCode !== 0) throw new Error(report)
      return report
    },
  })
}
