import { join } from 'node:path'
import { Masker } from '../secrets/masker.ts'
import { plural } from '../text/words.ts'
import { type ChosenAgent, chooseAgent } from './agents/choose.ts'
import { type EvalContext, inScratch } from './context.ts'
import { checkEvalOptions, type EvalOptions } from './options.ts'
import { defaultResultsRoot, passedVariables, prepare } from './prepare.ts'
import { formatName, formatVersion, isFinished, type Manifest, pathOf } from './results/format.ts'
import { plannedTrials, ResultsFolder, readResults } from './results/store.ts'
import type { Results } from './results/summary.ts'
import type { Task } from './tasks/task.ts'
import { settled } from './trial/control.ts'
import { runTrial } from './trial/trial.ts'
import { resultsHtml } from './views/html.ts'
import { resultsJunit } from './views/junit.ts'

function manifestOf(options: EvalOptions, agent: ChosenAgent, tasks: readonly Task[], context: EvalContext): Manifest {
  const { trials = 1, timeoutMs, judge } = options
  const confined = context.confinement.bubblewrap !== undefined
  const conditions = {
    ...agent.conditions,
    'the sandbox': confined ? 'on' : 'off',
    ...(timeoutMs && { '--timeout': plural(timeoutMs / 1000, 'second') }),
    ...(judge && { 'the judge': judge.name ?? 'a model with no name' }),
  }
  return {
    format: formatName,
    version: formatVersion,
    startedAt: new Date().toISOString(),
    agent: agent.label,
    confined,
    conditions,
    tasks: tasks.map(({ name, digest }) => ({ name, digest, trials })),
  }
}

function newFolder(): string {
  return join(defaultResultsRoot, new Date().toISOString().replace(/[:.]/g, '-').replace('T', '_').replace('Z', ''))
}

/** Gives the results, with every error that a later pass has shown to be a fail stored as one. */
async function settle(store: ResultsFolder): Promise<Results> {
  const results = await readResults(store.folder)
  const fails = settled(results.trials)
  for (const trial of fails) await store.revise(trial)
  return fails.length > 0 ? readResults(store.folder) : results
}

/**
 * Runs an agent on real tasks, and accepts each trial by its results. It rejects only if it cannot run or store them.
 *
 * A provider's failure makes a trial an error if the agent did not get past it, or if such failures used over half the
 * time of an agent that then reached its limit. A request without tools, as for a title, matters only if it came last
 * and the agent then ended abnormally. Of several rewards in `reward.json`, the one named `reward` counts, or else the
 * lowest. The tests run the agent's code, so a reward file that they never name cannot overrule their failing status.
 */
export async function evaluate(options: EvalOptions): Promise<Results> {
  checkEvalOptions('evaluate', options)
  const { onNote = console.error, onProgress } = options
  const passed = passedVariables(options.env)
  const masker = new Masker([options.apiKey])
  const agent = await chooseAgent(options, passed, masker)
  const store = new ResultsFolder(options.out ?? newFolder())
  const { tasks, context, notes } = await prepare(options, {
    worker: options.script === undefined ? 'real' : 'scripted',
    needsNetwork: agent.needsNetwork,
    agentFiles: agent.files,
    hidden: [store.folder],
    passed,
    masker,
  })
  const manifest = await store.open(manifestOf(options, agent, tasks, context))
  try {
    const done = new Set((await settle(store)).trials.filter(isFinished).map(pathOf))
    const byName = new Map(tasks.map((task) => [task.name, task]))
    const planned = plannedTrials(manifest.tasks.filter(({ name }) => byName.has(name)))
    // Every task's first trial comes before any second, so that an interrupted eval is not lopsided.
    const waiting = planned.filter((trial) => !done.has(pathOf(trial))).sort((a, b) => a.number - b.number)
    let finished = planned.length - waiting.length
    if (finished > 0) notes.push(`Resuming: ${finished} of ${plural(planned.length, 'trial')} had finished.`)
    for (const note of notes) onNote(note)
    onProgress?.({ finished, total: planned.length })
    await inScratch(waiting, context, async ({ task, number }) => {
      const attempt = { task: byName.get(task) as Task, agent, isControlled: true }
      const { trial, evidence } = await runTrial(attempt, number, context)
      await store.keep(trial, evidence)
      onProgress?.({ finished: ++finished, total: planned.length, trial })
    })
    const results = await settle(store)
    await store.write('report.html', resultsHtml(results))
    await store.write('junit.xml', resultsJunit(results))
    return results
  } finally {
    await store.close()
  }
}
