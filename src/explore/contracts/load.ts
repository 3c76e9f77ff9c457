// A subject in a file. Since any process can load that, its searches are spread over the cores.

import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { serveIfWorker, startWorkers, WorkerEnded } from '../../process/workers.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import { scenarios } from './scenarios.ts'
import {
  type HostedSubject,
  inProcess,
  runScenario,
  type ScenarioResult,
  type ScenarioTask,
  type Score,
  SubjectError,
  scoresOf,
} from './scorecard.ts'

/** An agent's stray errors must not end the scorecard. */
function warnOfStrays(): void {
  const seen = new Set<string>()
  process.on('uncaughtException', (error) => {
    const warning = `Warning: the agent left an error unhandled: ${excerpt(messageOf(error), 300)}`
    if (!seen.has(warning)) console.error(warning)
    seen.add(warning)
  })
}

async function loadSubject(path: string): Promise<HostedSubject> {
  // Before the module, so that any client it builds sends its requests to the world.
  await import('../setup.ts')
  warnOfStrays()
  const stats = await stat(path).catch((cause: NodeJS.ErrnoException) => {
    throw new SubjectError(cause.code === 'ENOENT' ? 'There is no such file.' : cause.message, { cause })
  })
  if (stats.isDirectory()) throw new SubjectError('This is a folder. Name the module in it.')
  if (/\.py$/i.test(path)) return (await import('./python.ts')).startPython(path)
  const { default: subject } = await import(pathToFileURL(resolve(path)).href).catch((cause: unknown) => {
    throw new SubjectError(`The module could not be loaded: ${messageOf(cause)}`, { cause })
  })
  if (typeof subject === 'function') return inProcess(subject)
  throw new SubjectError('Its default export must be a function: export default (world, { tools, maxTurns }) => agent')
}

export async function* scoresOfFile(path: string, jobs: number): AsyncGenerator<Score> {
  const workers = startWorkers<ScenarioTask, ScenarioResult>(import.meta.url, jobs, path)
  try {
    yield* scoresOf(await loadSubject(path), scenarios, workers.ready)
  } catch (cause) {
    if (cause instanceof WorkerEnded) throw new SubjectError(`${cause.message} To see why, add --jobs 1.`, { cause })
    // An error loses its class on the way from a worker.
    throw Object(cause).name === 'SubjectError' ? new SubjectError(messageOf(cause), { cause }) : cause
  } finally {
    await workers.close()
  }
}

serveIfWorker(import.meta.url, async (path: string) => {
  const subject = await loadSubject(path)
  return (task: ScenarioTask) => runScenario(subject, task)
})
