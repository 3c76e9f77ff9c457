import { join } from 'node:path'
import { execa } from 'execa'
import { excerpt, plural } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import { floodMiB, type Output } from '../sandbox/output.ts'
import { findProgram, interpreterOf } from '../sandbox/programs.ts'
import type { Account, Sandbox } from '../sandbox/sandbox.ts'
import { writeFiles } from '../tasks/files.ts'
import type { Scripts, Task } from '../tasks/task.ts'
import { readReward } from './reward.ts'

/** How a shell ends when it lacks a program, and when the program that it waited for was killed. */
const statuses = { notFound: 127, killed: 137 }

/** How one run of the tests ended. Only `passed` and `failed` are verdicts. */
export interface TestRun {
  /** `stopped`: they hung or flooded. `broke`: they ended with no verdict. `unequipped`: they lack a program. */
  ended: 'passed' | 'failed' | 'stopped' | 'broke' | 'unequipped'
  text: string
  reward?: number
}

/** Puts `tests/` or `solution/` in an account, and gives the command that runs its script. */
export async function install(
  scripts: Scripts,
  name: 'tests' | 'solution',
  account: Account,
): Promise<{ command: string; args: string[]; env: Record<string, string> }> {
  const { real, seen } = await account.add(name, `/${name}`)
  await writeFiles(real, scripts.files)
  const [command = '', ...args] = interpreterOf(scripts.text)
  const env = { ...scripts.env, [`TABLEREAD_${name.toUpperCase()}`]: seen }
  return { command, args: [...args, join(seen, scripts.main)], env }
}

/** A shell exits with 2 for a syntax error, as a failing test may. So it is asked first, before any tokens are spent. */
export async function checkScript({ tests: { text }, env }: Task): Promise<void> {
  const words = interpreterOf(text)
  const refusal = (why: string): TrialError =>
    new TrialError('tests', `tests/test.sh cannot be run: ${excerpt(why, 300)}`)
  const [first = '', second = ''] = words
  const interpreter = first.endsWith('/env') && /^\w\S*$/.test(second) ? second : first
  if (!findProgram(interpreter, env.PATH)) throw refusal(`${interpreter} is not installed.`)
  if (!/(^|\/)(ba|da)?sh$/.test(interpreter)) return
  const flags = [...(interpreter.endsWith('bash') ? ['-O', 'extglob'] : []), '-n']
  const options = { input: text, env: { PATH: process.env.PATH }, extendEnv: false, reject: false }
  const { exitCode, stderr } = await execa(interpreter, flags, options)
  if (exitCode !== 0) throw refusal(stderr.replace(/^\S+: (line )?/, 'line ').split('\n')[0] ?? '')
}

/** The first word of a simple command, after any keywords and assignments. */
const commandWord = /^\s*(?:(?:if|then|else|do|exec|!|\w+=\S*)\s+)*(\w[\w.+-]*)(?:\s|$)/

/** A program that the tests' own scripts start by name, and that their shell cannot find. */
async function missingProgram({ files }: Scripts, account: Account, env: Account['env']): Promise<string | undefined> {
  const scripts = [...files].flatMap(([path, entry]) =>
    entry.type === 'file' && path.endsWith('.sh') ? [entry.bytes.toString()] : [],
  )
  // Here-documents, quotes and comments hold no commands of the script's.
  const code = scripts.join('\n').replace(/<<-?\s*['"]?(\w+)[\s\S]*?\n\s*\1$|'[^']*'|"[^"]*"|(?<!\S)#.*/gm, '""')
  const names = new Set(code.split(/(?<!\\)\n|;|\|+|&&/).flatMap((command) => commandWord.exec(command)?.[1] ?? []))
  for (const [, defined = ''] of code.matchAll(/([\w.+-]{1,80})\s*\(\)/g)) names.delete(defined)
  let missing = ''
  const search = 'for name; do command -v "$name" >/dev/null || { printf %s "$name"; break; }; done'
  const command = findProgram('bash') ?? '/bin/sh'
  await account.run({ command, args: ['-c', search, 'sh', ...names], env, onStdout: (chunk) => (missing += chunk) })
  return missing || undefined
}

/** Call it once the agent and all that it started have ended. Until then the tests are on no disk that it can reach. */
export async function runTests(task: Task, sandbox: Sandbox, output: Output, signal: AbortSignal): Promise<TestRun> {
  const account = await sandbox.account(task.offline.tests)
  const line = await install(task.tests, 'tests', account)
  const logs = await account.add('logs', '/logs/verifier')
  const timeout = AbortSignal.timeout(task.timeoutsMs.tests)
  const env = { ...line.env, TABLEREAD_LOGS: logs.seen }
  const exit = await account.run({ ...line, env, ...output.listening(signal, timeout) })
  signal.throwIfAborted()
  if (output.flooded) return { ended: 'stopped', text: `The tests printed over ${floodMiB} MiB, and were ended.` }
  // Reading the timer here keeps it alive: some versions of Node collect one that only `AbortSignal.any` holds.
  if (exit.aborted && timeout.aborted) {
    const limit = plural(task.timeoutsMs.tests / 1000, 'second')
    return { ended: 'stopped', text: `The tests were still running after ${limit}, and were ended.` }
  }
  const { exitCode } = exit
  if (exitCode === undefined || exitCode === statuses.killed) {
    return { ended: 'broke', text: `The tests were ended by ${exit.signal ?? 'SIGKILL'}.` }
  }
  const { reward, problem } = await readReward(logs.real, task.tests.files, exitCode)
  if (problem) return { ended: 'broke', text: problem }
  if (reward !== undefined) {
    return { ended: reward >= 1 ? 'passed' : 'failed', text: `The tests gave a reward of ${reward}.`, reward }
  }
  const missing = exitCode === statuses.notFound && (await missingProgram(task.tests, account, env))
  if (missing)
    return { ended: 'unequipped', text: `The tests need "${excerpt(missing)}", which is not installed here.` }
  return { ended: exitCode === 0 ? 'passed' : 'failed', text: `The tests exited with ${exitCode}.` }
}
