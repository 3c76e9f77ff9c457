import { expect, test } from 'vitest'
import { Frontier } from '../../src/explore/engine/frontier.ts'

const branch = (name) => ({ labels: ['first', name], kinds: [] })

test('branches are added in the order of their runs, and none is held back longer than that needs', () => {
  const frontier = new Frontier(10, 1)
  const offer = frontier.inOrder()
  offer(1, [branch('b')])
  offer(3, [branch('d')])
  expect(frontier.take()).toEqual([])
  offer(0, [branch('a')])
  expect(frontier.take()).toEqual([branch('a'), branch('b')])
})
