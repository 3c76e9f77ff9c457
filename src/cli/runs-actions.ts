import type { Model } from '../model/model.ts'
import type { Status } from '../runtime/core/state.ts'
import { foldAll } from '../runtime/journal.ts'
import type { Run } from '../runtime/run.ts'
import { createRuntime, type Runtime } from '../runtime/runtime.ts'
import { copyRuns } from '../runtime/stores/copy.ts'
import { storeOf } from '../runtime/stores/store.ts'
import { masker } from '../secrets/masker.ts'
import { excerpt, plural } from '../text/words.ts'
import { exitCodes, UsageError } from './exit.ts'
import { isUrl, postgresAt, type SharedStore, withStore } from './open-store.ts'
import { jsonText, listText, outlookText, type RunView, showText } from './runs-text.ts'
import { readRun } from './stored-runs.ts'

const noModel: Model = {
  stream() {
    throw new Error('"tableread runs" only opens runs, so it never asks a model.')
  },
}

/** What the person on call can do. Each method gives the text to print, and none drives a run. */
export class RunActions {
  readonly #store: SharedStore
  readonly #runtime: Runtime
  /** What a suggested command needs in order to reach this store. */
  readonly #storeArgs: string[]

  constructor(store: SharedStore, runtime: Runtime, storeArgs: string[]) {
    this.#store = store
    this.#runtime = runtime
    this.#storeArgs = storeArgs
  }

  async list({ status, limit, json }: { status?: Status; limit: number; json?: boolean }): Promise<string> {
    const found = await this.#runtime.list({ status, limit: limit + 1 })
    if (found.length > limit) console.error(`These are the newest ${limit}. Raise --limit to see more.`)
    const runs = []
    for (const run of found.slice(0, limit)) {
      runs.push({ ...run, driven: run.status === 'running' && (await this.#store.isDriven(run.id)) })
    }
    const shown = masker().data(runs)
    return json ? jsonText(shown) : listText(shown, status)
  }

  async show(id: string, { json, full = false }: { json?: boolean; full?: boolean }): Promise<string> {
    const events = masker().data((await readRun(this.#store, id)).events)
    const view = await this.#view(await this.#open(id))
    return json ? jsonText({ ...view, events }) : showText(view, events, this.#storeArgs, full)
  }

  async approve(id: string, callId: string): Promise<string> {
    return this.#answer(id, callId, 'Approved %.', (run) => run.approve(callId))
  }

  async deny(id: string, callId: string, why: string | undefined): Promise<string> {
    return this.#answer(id, callId, 'Denied %. It will not run.', (run) => run.deny(callId, why))
  }

  async outcome(id: string, callId: string, tookEffect: boolean, result: string | undefined): Promise<string> {
    if (!tookEffect && result !== undefined) {
      throw new UsageError('A call that had no effect has no result. Leave out --result, or say took-effect.')
    }
    const done = tookEffect ? 'took effect. It will not run again' : 'had no effect. It will be started again'
    return this.#answer(id, callId, `Recorded that % ${done}.`, (run) =>
      run.recordOutcome(callId, tookEffect ? { tookEffect, result } : { tookEffect }),
    )
  }

  async cancel(id: string): Promise<string> {
    const run = await this.#open(id)
    const { status } = await run.snapshot()
    if (status !== 'running' && status !== 'waiting') return `There is nothing to cancel: the status is ${status}.`
    await run.cancel()
    const after = await this.#view(run)
    if (after.status !== 'running') return `The exchange has ended: ${after.status}. The run can take more input.`
    const next = after.driven
      ? 'The process that drives the run will stop its running calls'
      : `No process drives the run, so it ends when ${after.queued ? 'a worker takes' : 'one resumes'} it`
    return `Recorded the cancel, so nothing new starts.\n${next}. A call that had started may have taken effect.`
  }

  /** `done` has a % where the call is named. */
  async #answer(id: string, callId: string, done: string, answer: (run: Run) => Promise<void>): Promise<string> {
    const run = await this.#open(id)
    const call = (await run.snapshot()).pending.find((pending) => pending.callId === callId)
    await answer(run)
    const said = done.replace('%', () => `${excerpt(call?.name ?? 'the call')} (${excerpt(callId)})`)
    return `${said}\n${outlookText(await this.#view(run), this.#storeArgs)}`
  }

  async #open(id: string): Promise<Run> {
    return this.#runtime.open(id).catch(async (error) => {
      // It fails too, and says which run may have been meant.
      await readRun(this.#store, id)
      throw error
    })
  }

  /** Masked here, before anything is cut or escaped. */
  async #view(run: Run): Promise<RunView> {
    const snapshot = await run.snapshot()
    const isRunning = snapshot.status === 'running'
    const driven = isRunning && (await this.#store.isDriven(run.id))
    return masker().data({
      id: run.id,
      parent: foldAll(run.id, (await this.#store.read(run.id, 0)) ?? []).parent,
      driven,
      queued: isRunning && !driven && (await this.#store.hasWorkers?.()),
      ...snapshot,
    })
  }
}

export function withRunActions(
  where: string | undefined,
  fromEnvironment: boolean,
  work: (actions: RunActions) => Promise<string>,
): Promise<string> {
  // A URL is not repeated, because it may hold a password.
  const storeArgs = fromEnvironment || !where ? [] : ['--store', isUrl(where) ? 'URL' : where]
  return withStore(where, (store) =>
    work(new RunActions(store, createRuntime({ model: noModel, store: storeOf(store) }), storeArgs)),
  )
}

export async function copyTo(url: string, where: string | undefined): Promise<void> {
  const target = postgresAt(url, true)
  const counts = { copied: 0, present: 0, refused: 0 }
  await withStore(where, async (source) => {
    // In this order, so that a wrong source leaves no empty tables behind.
    await source.list({ limit: 0 })
    await target.open()
    for await (const run of copyRuns(source, target)) {
      counts[run.outcome]++
      if (run.outcome === 'refused') console.error(`Run "${excerpt(run.id)}" was not copied. ${run.why}`)
    }
  }).finally(() => target.close())
  const { copied, present, refused } = counts
  console.log(
    `Copied ${plural(copied, 'run')} to ${target.address.label}. Already there: ${present}. Not copied: ${refused}.`,
  )
  if (refused > 0) process.exitCode = exitCodes.failed
}
