import { once } from 'node:events'
import { existsSync } from 'node:fs'
import type { Writable } from 'node:stream'
import { finished } from 'node:stream/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { execa } from 'execa'
import { onExit } from 'signal-exit'
import { excerpt, messageOf } from '../text/words.ts'
import { ProcessTree } from './process-tree.ts'
import { reopenableStreams, type Streams } from './streams.ts'

const defaultGraceMs = 2000
/** Once the tree has ended, only a process that escaped it can still hold a pipe open. */
const drainMs = 500

/** A command that has started. */
export interface Running {
  /** Only with `stdin: 'pipe'`. */
  readonly stdin: Writable
  /** Signals its process group, as a terminal does. */
  signal(name: NodeJS.Signals): void
  /** The ids of the live processes that it has started. */
  others(): number[]
}

export interface CommandOptions {
  command: string
  args?: readonly string[]
  cwd?: string
  /** The whole environment. One variable is added, by which the command's processes are recognised. */
  env: Readonly<Record<string, string | undefined>>
  /** Text to read, this process's own input, or a pipe for `onStart` to write to. Empty if left out. */
  stdin?: { text: string } | 'inherit' | 'pipe'
  /** Ends the command and all that it started. */
  signal?: AbortSignal
  /** The time from SIGTERM to SIGKILL. */
  graceMs?: number
  onStdout?: (chunk: Buffer) => void
  onStderr?: (chunk: Buffer) => void
  onStart?: (running: Running) => void
  /** The command has exited by itself, and what it has left running is about to be ended. */
  afterExit?: (running: Running) => Promise<void>
}

export interface CommandExit {
  /** Absent if a signal ended the command, or if it was aborted before it began. */
  exitCode?: number
  signal?: string
  /** The caller's `signal` fired before the command had exited. */
  aborted: boolean
}

/** The command could not be started at all. */
export class StartError extends Error {
  override readonly name = 'StartError'
}

function startError({ command, cwd }: CommandOptions, cause: unknown): StartError {
  const apart = /\s/.test(command) ? '. No shell splits a command, so give each argument on its own' : ''
  const reasons: Record<string, string> = {
    ENOENT:
      cwd && !existsSync(cwd)
        ? `there is no directory "${excerpt(cwd)}"`
        : `there is no such program. Check its name, and that it is installed and on PATH${apart}`,
    EACCES: 'it is not an executable file',
  }
  const reason = reasons[(cause as NodeJS.ErrnoException).code ?? ''] ?? excerpt(messageOf(cause), 300)
  return new StartError(`Cannot start "${excerpt(command)}": ${reason}.`, { cause })
}

/**
 * Runs a command with no shell. It resolves when the command has exited, every process that it started has been
 * ended, and its output has been delivered. The command gets no signals from the terminal: pass them on by `signal`.
 */
export async function runCommand(options: CommandOptions): Promise<CommandExit> {
  if (options.signal?.aborted) return { aborted: true }
  const streams = reopenableStreams(typeof options.stdin === 'object' ? options.stdin.text : undefined)
  try {
    return await runWith(streams, options)
  } finally {
    streams?.close()
  }
}

async function runWith(streams: Streams | undefined, options: CommandOptions): Promise<CommandExit> {
  const { command, args = [], cwd, env, stdin, signal, graceMs = defaultGraceMs, onStdout, onStderr } = options
  const tree = new ProcessTree()
  const input = typeof stdin === 'object' ? new TextEncoder().encode(stdin.text) : (stdin ?? 'ignore')
  const subprocess = execa(command, args, {
    cwd,
    env: { ...env, [tree.marker]: '1' },
    extendEnv: false,
    // Any descriptor works, though the types stop at 9.
    ...({ stdin: input, ...streams?.descriptors } as { stdin: 'pipe' }),
    buffer: false,
    reject: false,
    killDescendants: true,
  })
  streams?.handOver()
  if (subprocess.pid === undefined) throw startError(options, (await subprocess).cause)
  tree.watch(subprocess.pid)
  // Also when a signal that nobody handles ends this process, as Ctrl-C does a test.
  const unguard = onExit(() => tree.kill())
  const { stdout, stderr } = streams ?? subprocess
  stdout.on('data', (chunk) => onStdout?.(chunk))
  stderr.on('data', (chunk) => onStderr?.(chunk))
  const drained = Promise.allSettled([subprocess, finished(stdout), finished(stderr)])

  const exited = once(subprocess.nodeChildProcess, 'exit')
  const stopped = Promise.withResolvers<boolean>()
  const abort = (): void => stopped.resolve(true)
  signal?.addEventListener('abort', abort)
  const handle: Running = {
    stdin: subprocess.stdin,
    signal: (name) => (process.platform === 'win32' ? subprocess.kill(name) : tree.signalGroup(name)),
    others: () => tree.members().filter((pid) => pid !== subprocess.pid),
  }
  options.onStart?.(handle)
  const aborted = await Promise.race([stopped.promise, exited.then(() => false)])
  signal?.removeEventListener('abort', abort)
  if (!aborted) await options.afterExit?.(handle)

  await tree.end(graceMs)
  // Where there is no process table, this is what ends the tree.
  if (aborted) subprocess.kill('SIGKILL')
  unguard()
  const [exitCode, exitSignal] = await exited
  await Promise.race([drained, delay(drainMs, undefined, { ref: false })])
  stdout.destroy()
  stderr.destroy()
  return { exitCode: exitCode ?? undefined, signal: exitSignal ?? undefined, aborted }
}
