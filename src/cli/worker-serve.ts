import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { RuntimeError } from '../runtime/errors.ts'
import type { RuntimeOptions } from '../runtime/options.ts'
import { startWorker } from '../runtime/stores/postgres/worker.ts'
import { type Store, storeOf } from '../runtime/stores/store.ts'
import { masker } from '../secrets/masker.ts'
import { messageOf, plural, printable } from '../text/words.ts'
import { exitCodeOfSignal, interruption, UsageError } from './exit.ts'
import { postgresAt } from './open-store.ts'

export interface WorkerFlags {
  store: string
  concurrency: number
  grace: number
}

const quietMs = 10_000

async function loadOptions(path: string, store: Store): Promise<RuntimeOptions> {
  if (!existsSync(path)) throw new Error('There is no such file.')
  const { default: exported } = await import(pathToFileURL(resolve(path)).href)
  const options = typeof exported === 'function' ? await exported(store) : exported
  if (options?.model) return { ...options, store }
  throw new Error('Its default export must be what you would give to createRuntime: export default { model, tools }')
}

/** In an outage every slot fails each second, in the same words. */
function errorLog(): (error: Error) => void {
  const recent = new Set<string>()
  return ({ message }) => {
    const line = printable(
      masker()
        .text(message)
        .replace(/ \(Queue: .*?\)/, ''),
    )
    if (recent.has(line)) return
    recent.add(line)
    setTimeout(() => recent.delete(line), quietMs).unref()
    console.error(`${new Date().toISOString()} ${line}`)
  }
}

export async function serveQueue(module: string, { store: url, concurrency, grace }: WorkerFlags): Promise<void> {
  const store = postgresAt(url, true)
  const refuse = (error: unknown): never => {
    throw new UsageError(error instanceof RuntimeError ? error.message : `${printable(module)}: ${messageOf(error)}`)
  }
  const options = await loadOptions(module, storeOf(store)).catch(refuse)
  // From here on, because the first slots take runs before the last has started.
  const stopped = once(interruption(), 'abort')
  const worker = await startWorker(options, { concurrency, graceMs: grace * 1000, onError: errorLog() }).catch(refuse)
  console.error(`Working on ${store.address.label}, ${plural(concurrency, 'run')} at a time.`)
  await stopped
  console.error(`Stopping. Running tools have ${plural(grace, 'second')} to finish; Ctrl-C does not wait.`)
  // Not on a second SIGTERM: a supervisor signals the whole group, and then a wrapper such as npx passes it on as well.
  const impatience = once(process, 'SIGINT').then(() => {
    process.exitCode = exitCodeOfSignal('SIGINT')
  })
  await Promise.race([worker.stop(), impatience])
}
