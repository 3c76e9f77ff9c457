import { existsSync } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { shortPath } from '../../bench/script/source.ts'
import { excerpt, messageOf, printable } from '../../text/words.ts'
import { EvalSetupError } from '../errors.ts'
import { problemAt } from './files.ts'
import { readTask, type Task } from './task.ts'

const maxProblemsShown = 20

/** One of its files is enough, so that a task which lacks another is reported and not passed over. */
function isTask(folder: string): boolean {
  return ['task.toml', 'instruction.md', 'tests/test.sh'].some((name) => existsSync(join(folder, name)))
}

async function taskFoldersIn(path: string): Promise<string[]> {
  const stats = await stat(path).catch(() => undefined)
  if (!stats) throw problemAt(path, undefined, 'there is no such folder. If this is the agent, put "--" before it.')
  if (!stats.isDirectory()) throw problemAt(path, undefined, 'this is a file. Name a task, or a folder of tasks.')
  if (isTask(path)) return [path]
  const folders = (await readdir(path)).sort().map((name) => join(path, name))
  const found = folders.filter(isTask)
  if (found.length > 0) return found
  throw problemAt(
    path,
    undefined,
    'there is no task here. A task is a folder with instruction.md, task.toml and tests/test.sh.',
  )
}

/** Reads and checks every task, and then throws one error that names each that cannot be run. */
export async function loadTasks(
  paths: readonly string[],
  passed: Record<string, string>,
  check: (task: Task) => void = () => {},
): Promise<Task[]> {
  const problems: string[] = []
  const attempt = <Value>(path: string, work: Promise<Value>): Promise<Value | undefined> =>
    work.catch((error) => {
      if (error instanceof EvalSetupError) problems.push(error.message)
      else if (!error.syscall) throw error
      else problems.push(problemAt(error.path ?? path, undefined, excerpt(messageOf(error), 300)).message)
      return undefined
    })
  const folders = new Set<string>()
  for (const path of paths)
    for (const found of (await attempt(path, taskFoldersIn(resolve(path)))) ?? []) folders.add(found)
  const budget = { entries: 0, bytes: 0 }
  // Results are kept in folders of these names, and some disks ignore letter case.
  const tasks = new Map<string, Task>()
  const add = async (folder: string): Promise<void> => {
    const task = await readTask(folder, budget, passed)
    const namesake = tasks.get(task.name.toLowerCase())
    if (namesake) {
      throw problemAt(folder, undefined, `${printable(shortPath(namesake.folder))} has the same name. Rename one.`)
    }
    check(task)
    tasks.set(task.name.toLowerCase(), task)
  }
  for (const folder of folders) await attempt(folder, add(folder))
  if (problems.length === 0) return [...tasks.values()]
  const more = problems.length - maxProblemsShown
  throw new EvalSetupError(
    [...problems.slice(0, maxProblemsShown), ...(more > 0 ? [`And ${more} more.`] : [])].join('\n'),
  )
}
