import { readdir, writeFile } from 'node:fs/promises'
import { delimiter, join } from 'node:path'
import type { Environment } from '../../secrets/environment.ts'
import { excerpt, shellQuoted } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import type { Check } from '../results/format.ts'
import { findProgram } from '../sandbox/programs.ts'
import type { Room } from '../sandbox/sandbox.ts'
import type { Task } from '../tasks/task.ts'

// A transcript shows what a model asked for, and not what ran. So each required program gets a stand-in at the front of
// PATH, which runs the real one and leaves a mark named NUMBER-STATUS.

interface Wanted {
  number: number
  program: string
  args: string[]
}

function standIn(real: string, wanted: readonly Wanted[], marks: string): string {
  const cases = wanted.map(({ number, args }) => {
    const start = shellQuoted(`${args.map((word) => ` ${word.replace(/^\.\//, '')}`).join('')} `)
    return `case "$line " in ${start}*) matched="$matched ${number}" ;; esac`
  })
  return `#!/bin/sh
line= matched=
for word in "$@"; do word=\${word#"$TABLEREAD_WORKSPACE"/}; line="$line \${word#./}"; done
${cases.join('\n')}
[ -n "$matched" ] || exec ${shellQuoted(real)} "$@"
${shellQuoted(real)} "$@"
status=$?
for number in $matched; do true > ${shellQuoted(marks)}/"$number-$status"; done
exit $status
`
}

function checkOf({ command, exitCode }: Task['ran'][number], statuses: number[]): Check {
  const passed = statuses.includes(exitCode)
  const instead = statuses.length === 0 ? 'was never run' : `exited only with ${statuses.join(' and ')}`
  const what = passed
    ? `was run, and exited with ${exitCode}`
    : `had to be run and exit with ${exitCode}, and ${instead}`
  return { kind: 'ran', passed, text: `"${excerpt(command)}" ${what}.` }
}

/** Give the agent `env`, and ask for the checks once it has ended. */
export async function watchCommands(task: Task, room: Room): Promise<{ env: Environment; checks(): Promise<Check[]> }> {
  if (task.ran.length === 0) return { env: {}, checks: async () => [] }
  // In the temporary folder, where an agent's own sandbox lets a command write.
  const [{ real: bin }, marks] = [await room.add('bin'), room.temp]
  const wanted = task.ran.map(({ command }, number): Wanted => {
    const [program = '', ...args] = command.split(/\s+/)
    return { number, program, args }
  })
  for (const [program, uses] of Map.groupBy(wanted, ({ program }) => program)) {
    const real = findProgram(program, room.env.PATH)
    if (!real) throw new TrialError('tests', `The task requires a run of "${excerpt(program)}", which is not on PATH.`)
    await writeFile(join(bin, program), standIn(real, uses, marks), { mode: 0o755 })
  }
  const PATH = `${bin}${delimiter}${room.env.PATH}`
  // A login shell sets PATH afresh.
  for (const name of ['.profile', '.zprofile']) await writeFile(join(room.home, name), `PATH=${shellQuoted(PATH)}\n`)
  return {
    env: { PATH },
    async checks() {
      const left = (await readdir(marks).catch(() => [])).flatMap((name) => [/^(\d+)-(\d+)$/.exec(name) ?? []])
      const statusesOf = (number: number): number[] =>
        left.flatMap(([, of, status]) => (of === `${number}` ? Number(status) : []))
      return task.ran.map((required, number) => checkOf(required, statusesOf(number)))
    },
  }
}
