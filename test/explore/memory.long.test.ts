import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { runtimeSearch, scripts } from './runtime-searches.ts'

test('a search keeps no crashed agent in memory', async () => {
  const { agent, ...options } = runtimeSearch(scripts['parallel calls'])
  const worlds = []
  const watched = (world) => {
    worlds.push(new WeakRef(world))
    return agent(world)
  }
  await explore({ ...options, agent: watched, inject: ['crash'] })
  setFlagsFromString('--expose-gc')
  await new Promise(setImmediate)
  runInNewContext('gc')()
  expect(worlds.length).toBeGreaterThan(50)
  expect(worlds.filter((world) => world.deref()).length).toBeLessThan(10)
})
