import { expect, test, vi } from 'vitest'
import { progressOn } from '../../src/explore/views/progress.ts'

function linesOf(planned, ...runs) {
  let text = ''
  const progress = progressOn({ write: (more) => (text += more) }, 'every run')
  for (const [at, breaches] of runs.entries())
    progress.finished({ number: at + 1, planned, labels: ['a move'], verdict: breaches[0]?.law ?? 'gave up', breaches })
  return text.trimEnd().split('\n')
}

test('a law is explained when it is first broken, with secrets masked', () => {
  vi.stubEnv('SHOP_API_KEY', 'hunter2-hunter2-hunter2')
  const breach = { law: 'effect-once', message: 'pay took effect twice with hunter2-hunter2-hunter2.' }
  const lines = linesOf(3, [], [breach], [breach])
  vi.unstubAllEnvs()
  expect(lines).toEqual([
    '[1/3] a move: gave up',
    '[2/3] a move: ✗ effect-once',
    expect.stringMatching(/^ {2}pay took effect twice with (?!.*hunter2)/),
    '[3/3] a move: ✗ effect-once',
  ])
})

test('a long search says once how to cut it short', () => {
  expect(linesOf(130, [], []).filter((line) => /130 runs.*Ctrl-C.*--jobs/.test(line))).toHaveLength(1)
})
