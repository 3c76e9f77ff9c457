import { describe, expect, test } from 'vitest'
import pinned from './fixtures/labels-v1.json' with { type: 'json' }
import { meaningOf, receivedUnder, subjects } from './label-subjects.ts'

// Users paste labels into their tests, so a label keeps its meaning. The fixture was recorded from commit 2e110bf,
// with a label of every form that its search offered to each agent. It is never recorded again.

describe.each(Object.entries(subjects))('an agent with %s', (name, subject) => {
  test.for(pinned.inProcess[name])('$replay', async ({ replay, ...meaning }) => {
    expect(await meaningOf(subject, replay)).toEqual(meaning)
  })
})

test('a command receives the same under each label', async () => {
  expect(await receivedUnder(pinned.command.replay)).toEqual(pinned.command.received)
})
