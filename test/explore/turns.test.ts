import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { randomFrom, Turns } from '../../src/explore/engine/turns.ts'

function bagOf(paths: number[][], seed: number) {
  const bag = new Turns<number>(randomFrom(seed))
  for (const [item, path] of paths.entries()) bag.add(path, item)
  return bag
}
const emptied = (bag: Turns<number>) => Array.from({ length: bag.size }, () => bag.take() as number)
const paths = fc.array(fc.array(fc.nat(3), { minLength: 3, maxLength: 3 }), { maxLength: 80, size: 'max' })

test('every item comes once, and every class has its turn before any has a second', () => {
  const property = fc.property(paths, fc.nat(), (paths, seed) => {
    const taken = emptied(bagOf(paths, seed))
    expect(taken.toSorted((a, b) => a - b)).toEqual([...paths.keys()])
    const { size } = new Set(paths.map(([first]) => first))
    expect(new Set(taken.slice(0, size).map((item) => paths[item][0])).size).toBe(size)
  })
  fc.assert(property, { seed: 1 })
})

test('thinning leaves the size that was asked for, and takes from the large classes', () => {
  const property = fc.property(paths, fc.nat(40), (paths, size) => {
    const bag = bagOf(paths, 1)
    bag.thinTo(size)
    const left = emptied(bag)
    const classesOf = (items: number[]) => new Set(items.map((item) => paths[item][0])).size
    expect([new Set(left).size, bag.take()]).toEqual([Math.min(size, paths.length), undefined])
    expect(classesOf(left)).toBe(Math.min(size, classesOf([...paths.keys()])))
  })
  fc.assert(property, { seed: 1 })
})
