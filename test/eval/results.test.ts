import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { compareResults, readResults } from 'tableread/eval'
import { describe, expect, test } from 'vitest'
import { resultsOf } from '../../src/eval/results/summary.ts'
import { resultsJunit } from '../../src/eval/views/junit.ts'
import { resultsText } from '../../src/eval/views/terminal.ts'
import { workspace } from '../cli/cli.ts'
import { honest, run, sh, task } from './tasks.ts'

const fixture = join(import.meta.dirname, 'fixtures/results-1')

/** From a letter for each trial of each task: Pass, Fail or Error. A dash has not run. */
function results(...tasks: string[]) {
  const outcomes = { P: 'pass', F: 'fail', E: 'error' }
  const planned = tasks.map((letters, at) => ({ name: `t${at}`, digest: '', trials: letters.length }))
  const trials = tasks.flatMap((letters, at) => [...letters].map((it) => ({ task: `t${at}`, outcome: outcomes[it] })))
  return resultsOf(
    '',
    { tasks: planned },
    trials.filter(({ outcome }) => outcome),
  )
}

describe('scores', () => {
  test('pass@k and pass^k are the means of their unbiased estimates', () => {
    const [one, two] = results('PPFFF', 'PPPPF').scores
    expect([one.anyPass.value, one.allPass.value]).toEqual([expect.closeTo(0.6), expect.closeTo(0.6)])
    expect(two.anyPass.value).toBeCloseTo((7 / 10 + 1) / 2)
    expect(two.allPass.value).toBeCloseTo((1 / 10 + 6 / 10) / 2)
  })

  test("8 of 10 has Wilson's interval", () => {
    const { low, high } = results('PPPPPPPPFF').scores[0].anyPass
    expect([low, high]).toEqual([expect.closeTo(0.4902, 4), expect.closeTo(0.9433, 4)])
  })

  test('the range counts errors as fails and as passes, in tasks with no score too', () => {
    const { range, scores } = results('PE', 'EE')
    expect([range, scores[0].range.allPass]).toEqual(Array(2).fill({ low: 0.25, high: 1 }))
    expect([results('EE').range, results('PF').range]).toEqual([{ low: 0, high: 1 }, undefined])
  })

  test('a task with fewer than k scored trials is left out of the denominator', () => {
    expect(results('PP', 'PE', 'EE').scores).toMatchObject([
      { k: 1, tasks: 2 },
      { k: 2, tasks: 1 },
    ])
  })
})

describe('comparing', () => {
  test.each([
    ['six tasks that all flip', 'F F F F F F', 'P P P P P P', 'better', 2 / 64],
    ['five that flip', 'F F F F F P', 'P P P P P P', 'noise', 2 / 32],
    ["one task, as Fisher's test has it", 'PPPPP', 'FFFFF', 'worse', 2 / 252],
    ['the same twice', 'PF PF', 'PF FP', 'noise', 1],
    ['errors, which are no fails', 'PPPPPP', 'PEEEEE', 'inconclusive', 1],
    ['errors in the first, which may have been passes', 'FEEEEE', 'FFFFFF', 'inconclusive', 1],
    ['a task that has only errors', 'P PPPPPP', 'P EEEEEE', 'inconclusive', 1],
    ['trials that have not run', 'PPPPPP', 'P-----', 'inconclusive', 1],
    ['an error that could hide nothing', 'PPPPPP', 'PPPPPE', 'noise', 1],
    ['a gain that errors could undo', 'FFFFFEEE', 'PPPPPEEE', 'noise', 2 / 252],
  ])('%s', (_, before, after, verdict, p) => {
    const comparison = compareResults(results(...before.split(' ')), results(...after.split(' ')))
    expect(comparison).toMatchObject({ verdict, pValue: expect.closeTo(p, 9) })
  })

  test('tasks that changed, or that only one side scored, are left out by name', () => {
    const after = results('P', 'E', 'P')
    after.tasks[2].digest = 'edited'
    const { tasks, leftOut } = compareResults(results('P', 'P', 'P', 'P'), after)
    expect([tasks, leftOut].map((list) => list.map(({ name }) => name))).toEqual([['t0'], ['t1', 't2', 't3']])
    expect(() => compareResults(results('P'), results('E'))).toThrow('cannot be compared')
  })
})

describe('resuming', () => {
  test('finished trials are not repeated, and errors get another try', async () => {
    const [folder, out, log] = [task(), workspace(), join(workspace(), 'log')]
    const command = sh(`echo >> ${log}; [ $(wc -l < ${log}) -eq 2 ] && exit 75; echo 42 > answer.txt`)
    const stop = new AbortController()
    const options = { command, out, trials: 4, concurrency: 1 }
    const onProgress = ({ finished }) => finished === 2 && stop.abort()
    const first = await run(folder, { ...options, signal: stop.signal, onProgress })
    expect(first).toMatchObject({ passed: false, totals: { passed: 1, errors: 1, missing: 2 } })
    const second = await run(folder, options)
    expect(second).toMatchObject({ passed: true, totals: { passed: 4 } })
    expect(second.trials[0]).toEqual(first.trials[0])
    expect(readFileSync(log, 'utf8')).toHaveLength(5)
  })

  test('another agent, or a changed task, is refused', async () => {
    const [folder, out] = [task(), workspace()]
    await run(folder, { command: honest, out })
    await expect(run(folder, { command: ['true'], out })).rejects.toThrow(/the command was sh .* and is now true/)
    task({ 'tests/test.sh': 'true' }, folder)
    await expect(run(folder, { command: honest, out })).rejects.toThrow('the task "answer" has changed')
  })

  test('a folder of other files, or one that is being written, is refused', async () => {
    const [folder, out] = [task(), workspace()]
    await expect(run(folder, { command: honest, out: workspace({ a: '' }) })).rejects.toThrow('holds other files')
    const [stop, begun] = [new AbortController(), Promise.withResolvers()]
    const options = { command: ['sleep', '600'], out, signal: stop.signal }
    const first = run(folder, { ...options, onProgress: begun.resolve })
    await begun.promise
    await expect(run(folder, options)).rejects.toThrow('is writing here')
    stop.abort()
    expect((await first).totals.missing).toBe(1)
  })
})

describe('results of version 1', () => {
  test('open, with their scores', async () => {
    const stored = await readResults(fixture)
    expect(stored.totals).toEqual({ scored: 2, passed: 1, failed: 1, errors: 1, missing: 1, falseSuccesses: 1 })
    await expect(`${resultsText(stored)}\n`).toMatchFileSnapshot('fixtures/results-1.txt')
    await expect(resultsJunit(stored)).toMatchFileSnapshot('fixtures/results-1.xml')
  })

  test('are resumed as version 2, with their finished trials as they were', async () => {
    const [folder, out] = [task(), workspace()]
    const { trials } = await run(folder, { command: honest, out })
    const manifest = join(out, 'eval.json')
    writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest, 'utf8')), version: 1 }))
    expect(await run(folder, { command: honest, out, trials: 2 })).toMatchObject({
      version: 2,
      trials: [trials[0], {}],
    })
  })

  test.each([
    ['eval.json', '{"format": "tableread-eval", "version": 3}', 'Upgrade tableread'],
    ['trials/answer/1/result.json', '{"task": "ans', '1/result.json: it cannot be read'],
    ['trials/answer/1/result.json', '{"task": "answer"}', 'damaged at "number"'],
  ])('with %s as %s are refused', async (name, text, message) => {
    const copy = workspace()
    cpSync(fixture, copy, { recursive: true })
    writeFileSync(join(copy, name), text)
    await expect(readResults(copy)).rejects.toThrow(message)
  })
})

test('results of version 2 open, with their control runs', async () => {
  const stored = await readResults(join(import.meta.dirname, 'fixtures/results-2'))
  expect(stored.trials.map(({ outcome, control }) => [outcome, control?.on])).toEqual([
    ['pass', undefined],
    ['fail', 'solution'],
    ['error', undefined],
  ])
  await expect(`${resultsText(stored)}\n`).toMatchFileSnapshot('fixtures/results-2.txt')
})
