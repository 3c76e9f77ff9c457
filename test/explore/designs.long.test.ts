import { expect, test } from 'vitest'
import { design, email, refund, verdictOn } from './designs.ts'
import { soundDesigns } from './sound-designs.ts'

test.each(Object.entries(soundDesigns))('an agent that %s raises no alarm', async (_, hooks) => {
  expect((await verdictOn(design(hooks))).failures).toEqual([])
})

test.each([
  ['has a sliding window', ['request 3: an earlier id again']],
  ['is stateless', ['request 3: a missing argument', 'request 4: an earlier id again']],
])('an agent that %s may forget the first call of a repeated id', async (name, replay) => {
  const script = [[refund, email], 'One is done.', refund, 'All is done.']
  expect((await verdictOn(design(soundDesigns[name]), { script, replay })).failures).toEqual([])
})

test('an agent may blank old results in a long exchange that then fails', async () => {
  const agent = design(soundDesigns['blanks all but the last two results'])
  const replay = ['request 2: a missing argument', 'request 4: a refusal']
  expect((await verdictOn(agent, { replay })).failures).toEqual([])
})
