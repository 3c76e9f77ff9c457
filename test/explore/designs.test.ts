import { expect, test } from 'vitest'
import { design, verdictOn } from './designs.ts'
import { soundDesigns } from './sound-designs.ts'

test.each(Object.entries(soundDesigns))('an agent that %s raises no alarm', async (_, hooks) => {
  expect((await verdictOn(design(hooks))).failures).toEqual([])
})
