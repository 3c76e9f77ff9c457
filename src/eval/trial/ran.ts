// A transcript shows what a model asked for, and a mark in a file shows what the agent wants us to think. So for a
// `ran` check, tableread starts the program itself, and goes by the exit status that it sees:
//
// 1. A stand-in at the front of PATH writes down its folder, arguments and variables, and rings a bell.
// 2. We start the real program with those, in the agent's account, as a process of our own.
// 3. Its input, output and status pass through named pipes, so to the agent it is an ordinary run.
//
// All that the agent can write is a request, and to forge a request is to run the program. Pipes are used because
// agents' own sandboxes forbid sockets. They are opened inside the account, so a link in their place leads nowhere new.
import { constants, openSync } from 'node:fs'
import { mkdir, open, writeFile } from 'node:fs/promises'
import { Socket } from 'node:net'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'
import { execa } from 'execa'
import { isInside } from '../../process/paths.ts'
import { excerpt, shellQuoted } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import type { Check } from '../results/format.ts'
import { findProgram } from '../sandbox/programs.ts'
import type { Account } from '../sandbox/sandbox.ts'
import type { Task } from '../tasks/task.ts'

/** Above what a system lets a program be started with. */
const maxRequestBytes = 4 * 2 ** 20

interface RequiredCommand {
  command: string
  exitCode: number
  program: string
  args: string[]
  /** Of the runs so far. */
  statuses: Set<number>
}

/** By its path, because PATH may lead to a stand-in. */
const utility = (name: string): string => shellQuoted(findProgram(name) ?? name)

/** It passes on every run that has the required words anywhere. Whether one counts is for `isRunOf` to say. */
function standIn(program: string, real: string, uses: readonly RequiredCommand[], calls: string): string {
  const conditions = uses.map(({ args }) => ['true', ...args.map((word) => `has ${shellQuoted(word)}`)].join(' && '))
  const [cat, bell] = [utility('cat'), shellQuoted(join(calls, 'bell'))]
  return `#!/bin/sh
has() { case "$words" in *"<$1>"*) ;; *) return 1 ;; esac; }
words=
for word; do word=\${word#"$TABLEREAD_WORKSPACE"/}; words="$words<\${word#./}>"; done
{ ${conditions.map((all) => `{ ${all}; }`).join(' || ')}; } && [ -p ${bell} ] &&
  call=$(${utility('mktemp')} -d ${shellQuoted(calls)}/XXXXXXXX) &&
  ${utility('mkfifo')} "$call/in" "$call/out" "$call/status" "$call/alive" || exec ${shellQuoted(real)} "$@"
printf '%s\\0' ${shellQuoted(program)} "$(pwd -P)" "$@" > "$call/words"
${utility('env')} -0 > "$call/env"
# Input that is the caller's own may be its next commands, which must not be read ahead.
if [ -t 0 ] || [ /dev/stdin -ef /proc/$PPID/fd/0 ]; then exec 3< /dev/null; else exec 3<&0; fi
${cat} <&3 > "$call/in" 2> /dev/null & input=$!
${cat} "$call/out" & outputs=$!
if [ /dev/stdout -ef /dev/stderr ]; then ${utility('ln')} -s out "$call/err"
else ${utility('mkfifo')} "$call/err"; ${cat} "$call/err" >&2 & outputs="$outputs $!"; fi
exec 4<> "$call/alive"
echo "\${call##*/}" > ${bell}
read -r status < "$call/status"
kill $input 2> /dev/null
wait $outputs
${utility('rm')} -r "$call"
exit "\${status:-1}"
`
}

/**
 * It tells us the status before it tells the stand-in, and it gives up if the stand-in is ended. `alive` is opened before
 * the program starts, because a pipe whose writer has gone never opens, and so never ends.
 */
const launcher = `call=$1 folder=$2; shift 2
exec 3< "$call/alive"
{ read -r _ <&3; kill $$; } > /dev/null &
exec 3< "$call/in" 4> "$call/out" 5> "$call/err" 6> "$call/status"
cd "$folder" 2>&5 || exit
"$@" <&3 >&4 2>&5 3<&- 4>&- 5>&- 6>&-
status=$?
echo $status
echo $status >&6`

/** Whether this argument has the program describe itself, and do no work. Before a value, `-h` names a host. */
function isInquiry(program: string, word: string, next = '-'): boolean {
  if (word === '-v') return /^(node|npm|npx|pnpm|yarn|bun|php)$/.test(program)
  return /^(--help|--version|--v8-options|-V)$/.test(word) || (word === '-h' && next.startsWith('-'))
}

/** The arguments begin with the required ones. Other options may stand before a required option. */
function isRunOf({ program, args: required }: RequiredCommand, given: readonly string[]): boolean {
  if (given.some((word, at) => isInquiry(program, word, given[at + 1]) && !required.includes(word))) return false
  let at = 0
  return required.every((word) => {
    while (word.startsWith('-') && given[at] !== word && given[at]?.startsWith('-')) at++
    return given[at++] === word
  })
}

/** The agent made this file, so it may be a pipe that never ends. */
async function readWords(file: string): Promise<string[]> {
  await using handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  const stats = await handle.stat()
  if (!stats.isFile() || stats.size > maxRequestBytes) return []
  return (await handle.readFile('utf8')).split('\0').slice(0, -1)
}

function checkOf({ command, exitCode, statuses }: RequiredCommand): Check {
  const passed = statuses.has(exitCode)
  const instead = statuses.size === 0 ? 'was never run' : `exited only with ${[...statuses].sort().join(' and ')}`
  const what = passed
    ? `was run, and exited with ${exitCode}`
    : `had to be run and exit with ${exitCode}, and ${instead}`
  return { kind: 'ran', passed, text: `"${excerpt(command)}" ${what}.` }
}

export interface CommandWatch extends AsyncDisposable {
  /** For the agent. */
  env: Account['env']
  /** Call it once the agent has ended. */
  checks(): Promise<Check[]>
}

export async function watchCommands(task: Task, account: Account, workdir: string): Promise<CommandWatch> {
  if (task.ran.length === 0) return { env: {}, checks: async () => [], async [Symbol.asyncDispose]() {} }
  const plain = (word: string): string =>
    (word.startsWith(`${workdir}/`) ? word.slice(workdir.length + 1) : word).replace(/^\.\//, '')
  const required = task.ran.map((each): RequiredCommand => {
    const [program = '', ...args] = each.command.split(/\s+/)
    return { ...each, program, args: args.map(plain), statuses: new Set() }
  })
  // In the temporary folder, where an agent's own sandbox lets a command write.
  const [{ real: bin }, calls] = [await account.add('bin'), join(account.temp, '.tableread')]
  await mkdir(calls)
  const reals = new Map<string, string>()
  for (const [program, uses] of Map.groupBy(required, ({ program }) => program)) {
    const real = findProgram(program, account.env.PATH)
    if (!real) throw new TrialError('tests', `The task requires a run of "${excerpt(program)}", which is not on PATH.`)
    reals.set(program, real)
    await writeFile(join(bin, program), standIn(program, real, uses, calls), { mode: 0o755 })
  }
  // Agents start login shells, and the system's profile sets PATH anew.
  const PATH = [bin, account.env.PATH].join(delimiter)
  for (const name of ['.profile', '.zprofile']) await writeFile(join(account.home, name), `PATH=${shellQuoted(PATH)}\n`)

  const ending = new AbortController()
  const serve = async (call: string): Promise<void> => {
    const read = (name: string): Promise<string[]> => readWords(join(call, name)).catch(() => [])
    const [[program = '', folder = '', ...args], variables] = [await read('words'), await read('env')]
    const real = reals.get(program)
    if (!real) return
    // The agent's variables are for the program alone: one such as LD_PRELOAD must not reach bubblewrap.
    const line = [findProgram('env') ?? 'env', '-i', ...variables.filter((pair) => /^[^=-][^=]*=/.test(pair)), real]
    let said = ''
    await account.run({
      command: '/bin/sh',
      args: ['-c', launcher, 'sh', call, folder, ...line, ...args],
      signal: ending.signal,
      onStdout: (chunk) => (said = `${said}${chunk}`.slice(-10)),
    })
    if (!/^\d+\n$/.test(said) || !isInside(workdir, folder)) return
    for (const each of required) {
      if (each.program === program && isRunOf(each, args.map(plain))) each.statuses.add(Number(said))
    }
  }

  const made = await execa('mkfifo', ['bell'], { cwd: calls, reject: false })
  if (made.failed) throw new TrialError('sandbox', `No pipe could be made: ${excerpt(made.stderr || 'no mkfifo', 200)}`)
  // Open for writing too, so that it does not end when a stand-in closes it.
  const fd = openSync(join(calls, 'bell'), constants.O_RDWR | constants.O_NONBLOCK)
  const bell = new Socket({ fd, readable: true, writable: false })
  const runs: Promise<unknown>[] = []
  const failures: unknown[] = []
  createInterface({ input: bell }).on('line', (name) => {
    if (/^\w{8}$/.test(name)) runs.push(serve(join(calls, name)).catch((error) => failures.push(error)))
  })
  const end = async (): Promise<void> => {
    bell.destroy()
    ending.abort()
    await Promise.all(runs)
  }
  return {
    env: { PATH },
    async checks() {
      await end()
      if (failures.length > 0) throw failures[0]
      return required.map(checkOf)
    },
    [Symbol.asyncDispose]: end,
  }
}
