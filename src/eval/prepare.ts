import { randomBytes } from 'node:crypto'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { isInside } from '../bench/explore-command/paths.ts'
import { Masker } from '../secrets/masker.ts'
import { excerpt, plural, printable } from '../text/words.ts'
import { EvalSetupError } from './errors.ts'
import type { ValidateOptions } from './options.ts'
import { bubblewrapProblem } from './sandbox/bubblewrap.ts'
import { findProgram } from './sandbox/programs.ts'
import { problemAt } from './tasks/files.ts'
import { loadTasks } from './tasks/load.ts'
import type { Scripts, Task } from './tasks/task.ts'
import type { Setting } from './trial/trial.ts'

const defaultConcurrency = 4
export const defaultResultsRoot = 'eval-results'

export function passedVariables(names: readonly string[] = []): Record<string, string> {
  const entries = names.map((name) => {
    const value = process.env[name]
    if (value !== undefined) return [name, value]
    if (name.includes('='))
      throw new EvalSetupError('--env takes only a name. Set the variable first: NAME=value tableread …')
    throw new EvalSetupError(`--env ${excerpt(name)}: there is no such variable in this environment.`)
  })
  return Object.fromEntries(entries)
}

/** Unconfined, these paths would be the machine's own, and every trial would fail for no fault of the agent. */
function refuseAbsolutePaths(task: Task, name: string, scripts: Scripts | undefined, unconfined: string): void {
  if (!scripts || scripts.text.includes('TABLEREAD_')) return
  const places = { [task.workdir]: 'WORKSPACE', '/tests': 'TESTS', '/logs/verifier': 'LOGS', '/solution': 'SOLUTION' }
  for (const [index, line] of scripts.text.split('\n').entries()) {
    const paths = [...line.replace(/(^|\s)#.*/, '').matchAll(/(?:^|[\s=<>(])["']?(\/[^\s"';)&|]+)/g)]
    const [place, variable] =
      Object.entries(places).find(([at]) => paths.some(([, path = '']) => isInside(at, path))) ?? []
    if (!place) continue
    const cure = `Run it with bubblewrap, or write \${TABLEREAD_${variable}:-${printable(place)}}.`
    const message = `${printable(place)} exists only in the sandbox, and ${unconfined}. ${cure}`
    throw problemAt(join(task.folder, name, scripts.main), index + 1, message)
  }
}

function notesOn(tasks: readonly Task[], unconfined: string | undefined): string[] {
  const images = tasks.filter(({ image }) => image)
  const exposure = 'It can read and change all that you can, the tests and the solutions included.'
  return [
    unconfined ? `The agent is not confined, because ${unconfined}. ${exposure}` : [],
    images[0]
      ? `No image is used: ${plural(images.length, 'task')} will get this machine's programs, ` +
        `not those of an image such as ${excerpt(images[0].image ?? '')}.`
      : [],
  ].flat()
}

/** Checks the tasks against this machine and these options. Nothing is run or written. */
export async function prepare(
  options: ValidateOptions,
  passed: Record<string, string>,
  use: { agentFiles: readonly string[]; hidden: readonly string[]; runsSolutions: boolean },
): Promise<{ tasks: Task[]; setting: Setting; notes: string[] }> {
  const {
    sandbox = 'auto',
    concurrency = defaultConcurrency,
    judge,
    timeoutMs,
    signal = new AbortController().signal,
  } = options
  const program = findProgram('bwrap')
  const unconfined = sandbox === 'never' ? 'the sandbox is switched off' : await bubblewrapProblem(program)
  if (unconfined && sandbox === 'always') throw new EvalSetupError(`There can be no sandbox, because ${unconfined}.`)
  const tasks = await loadTasks([options.tasks].flat(), passed, (task) => {
    if (task.rubric.length > 0 && !judge) {
      throw problemAt(join(task.folder, 'task.toml'), undefined, 'it has a rubric, which needs --judge PROVIDER:NAME.')
    }
    const covered = !unconfined && use.agentFiles.find((path) => isInside(task.workdir, path))
    if (covered) {
      const message = `its workspace is mounted at ${printable(task.workdir)}, which would cover ${printable(covered)}.`
      throw problemAt(task.folder, undefined, `${message} Move the agent, or give the task another working directory.`)
    }
    if (unconfined) refuseAbsolutePaths(task, 'tests', task.tests, unconfined)
    if (unconfined && use.runsSolutions) refuseAbsolutePaths(task, 'solution', task.solution, unconfined)
  })
  const confinement = {
    bubblewrap: unconfined ? undefined : program,
    scratch: resolve(tmpdir(), `tableread-${randomBytes(5).toString('hex')}`),
    needed: use.agentFiles,
    hidden: [resolve(defaultResultsRoot), ...use.hidden],
  }
  const secrets = Object.entries(passed).map(([name, value]) =>
    /key|token|secret|password|credential/i.test(name) ? value : (URL.parse(value)?.password ?? ''),
  )
  const setting = { confinement, concurrency, judge, timeoutMs, keys: new Masker(secrets), signal }
  return { tasks, setting, notes: notesOn(tasks, unconfined) }
}
