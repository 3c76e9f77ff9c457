import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { isInside } from '../process/paths.ts'
import type { Masker } from '../secrets/masker.ts'
import { excerpt, plural, printable } from '../text/words.ts'
import type { EvalContext } from './context.ts'
import { EvalSetupError } from './errors.ts'
import type { ValidateOptions } from './options.ts'
import { bubblewrapProblem } from './sandbox/bubblewrap.ts'
import { homeViewFor } from './sandbox/home.ts'
import { findProgram } from './sandbox/programs.ts'
import { problemAt } from './tasks/files.ts'
import { loadTasks } from './tasks/load.ts'
import type { Task } from './tasks/task.ts'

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
function absolutePathIn(task: Task, name: 'tests' | 'solution', unconfined: string): EvalSetupError | undefined {
  const scripts = task[name]
  if (!scripts || scripts.text.includes('TABLEREAD_')) return undefined
  const places = { [task.workdir]: 'WORKSPACE', '/tests': 'TESTS', '/logs/verifier': 'LOGS', '/solution': 'SOLUTION' }
  for (const [index, line] of scripts.text.split('\n').entries()) {
    const paths = [...line.replace(/(^|\s)#.*/, '').matchAll(/(?:^|[\s=<>(])["']?(\/[^\s"';)&|]+)/g)]
    const [place, variable] =
      Object.entries(places).find(([at]) => paths.some(([, path = '']) => isInside(at, path))) ?? []
    if (!place) continue
    const cure = `Run it with bubblewrap, or write \${TABLEREAD_${variable}:-${printable(place)}}.`
    const message = `${printable(place)} exists only in the sandbox, and ${unconfined}. ${cure}`
    return problemAt(join(task.folder, name, scripts.main), index + 1, message)
  }
  return undefined
}

/** What the tasks are prepared for. */
interface TaskUse {
  /** `real` is any agent that does not play a script. */
  worker: 'real' | 'scripted' | 'solution'
  /** The agent is a command, which reaches its model over the network. */
  needsNetwork: boolean
  agentFiles: readonly string[]
  hidden: readonly string[]
  passed: Record<string, string>
  masker: Masker
}

function refuseOpenNetwork({ offline, folder }: Task, { needsNetwork }: TaskUse, unconfined: string | undefined): void {
  const refusal = (why: string): EvalSetupError =>
    problemAt(join(folder, 'task.toml'), undefined, `this task asks for no network, ${why}`)
  if (unconfined && (offline.agent || offline.tests)) throw refusal(`which needs the sandbox, and ${unconfined}.`)
  if (needsNetwork && offline.agent) {
    const cure = 'To allow it for the agent alone, write network_mode = "public" under [agent].'
    throw refusal(`and a command needs the network to reach its model. ${cure}`)
  }
}

function checkTask(task: Task, { judge }: ValidateOptions, use: TaskUse, unconfined: string | undefined): void {
  if (task.rubric.length > 0 && !judge) {
    throw problemAt(join(task.folder, 'task.toml'), undefined, 'it has a rubric, which needs --judge PROVIDER:NAME.')
  }
  refuseOpenNetwork(task, use, unconfined)
  const covered = !unconfined && use.agentFiles.find((path) => isInside(task.workdir, path))
  if (covered) {
    const message = `its workspace is mounted at ${printable(task.workdir)}, which would cover ${printable(covered)}.`
    throw problemAt(task.folder, undefined, `${message} Move the agent, or give the task another working directory.`)
  }
  for (const name of use.worker === 'solution' ? (['tests', 'solution'] as const) : (['tests'] as const)) {
    const problem = unconfined && absolutePathIn(task, name, unconfined)
    if (problem) throw problem
  }
}

function notesOn(tasks: readonly Task[], unconfined: string | undefined): string[] {
  const images = tasks.filter(({ image }) => image)
  const sizes = [...new Set(tasks.flatMap((task) => task.sizes))]
  const exposure = 'It can read and change all that you can, the tests and the solutions included.'
  return [
    unconfined ? `The agent is not confined, because ${unconfined}. ${exposure}` : [],
    images[0]
      ? `No image is used: ${plural(images.length, 'task')} will get this machine's programs, ` +
        `not those of an image such as ${excerpt(images[0].image ?? '')}.`
      : [],
    sizes.length > 0 ? `Each trial gets all of this machine, whatever its task gives as ${sizes.join(', ')}.` : [],
  ].flat()
}

/** Why nothing is confined, if that is so and is allowed. */
async function whyUnconfined(
  { sandbox }: ValidateOptions,
  { worker }: TaskUse,
  program: string | undefined,
): Promise<string | undefined> {
  if (sandbox === 'never') return 'the sandbox is switched off'
  const problem = await bubblewrapProblem(program)
  if (!problem || (sandbox !== 'always' && worker !== 'real')) return problem
  const cure =
    'To let the agent read and change all that you can, as in a container that you will throw away, add --sandbox never.'
  throw new EvalSetupError(`There can be no sandbox, because ${problem}.${sandbox === 'always' ? '' : ` ${cure}`}`)
}

/** Checks the tasks against this machine and these options. Nothing is run or written. */
export async function prepare(
  options: ValidateOptions,
  use: TaskUse,
): Promise<{ tasks: Task[]; context: EvalContext; notes: string[] }> {
  const { concurrency = defaultConcurrency, judge, timeoutMs, signal = new AbortController().signal } = options
  const program = findProgram('bwrap')
  const unconfined = await whyUnconfined(options, use, program)
  const loaded = await loadTasks([options.tasks].flat(), use.passed, (task) =>
    checkTask(task, options, use, unconfined),
  )
  // A control run of such a solution would write to the machine's own folders.
  const tasks = loaded.map((task) =>
    unconfined && absolutePathIn(task, 'solution', unconfined) ? { ...task, solution: undefined } : task,
  )
  const passedPaths = Object.values(use.passed).flatMap((value) =>
    value.split(delimiter).filter((path) => isAbsolute(path) && existsSync(path)),
  )
  const needed = [...use.agentFiles, ...passedPaths.map((path) => resolve(path))]
  const nearby = [process.cwd(), ...tasks.map(({ folder }) => dirname(folder))]
  const confinement = {
    bubblewrap: unconfined ? undefined : program,
    scratch: resolve(tmpdir(), `tableread-${randomBytes(5).toString('hex')}`),
    needed,
    home: unconfined ? { folders: [], shown: [], hidden: [] } : homeViewFor(needed, nearby),
    hidden: [resolve(defaultResultsRoot), ...use.hidden],
  }
  const context = { confinement, concurrency, judge, timeoutMs, masker: use.masker, signal }
  return { tasks, context, notes: notesOn(tasks, unconfined) }
}
