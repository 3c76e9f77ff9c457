// A bag from which unlike items come first. Each item is filed under a path of classes, from coarse to fine. At every
// level of that tree the classes take turns, whatever their sizes, and the seed settles all that is left open.

/** Mulberry32. */
export function randomFrom(seed: number): () => number {
  let state = seed >>> 0
  return () => {
    state = (state + 0x6d2b79f5) >>> 0
    const stirred = Math.imul(state ^ (state >>> 15), state | 1)
    const mixed = stirred ^ (stirred + Math.imul(stirred ^ (stirred >>> 7), stirred | 61))
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

/** All paths of one bag must have the same length. */
export class Turns<Item> {
  size = 0
  readonly #random: () => number
  #classes: Map<unknown, Turns<Item>> | undefined
  /** At the end of a path the items, and elsewhere the classes that have not had their turn in this round. */
  #due: unknown[] = []

  constructor(random: () => number) {
    this.#random = random
  }

  add(path: readonly unknown[], item: Item, depth = 0): void {
    this.size++
    if (depth === path.length) return void this.#due.push(item)
    this.#classes ??= new Map()
    const key = path[depth]
    if (!this.#classes.has(key)) {
      this.#classes.set(key, new Turns(this.#random))
      this.#due.push(key)
    }
    this.#classes.get(key)?.add(path, item, depth + 1)
  }

  take(): Item | undefined {
    if (this.size === 0) return undefined
    this.size--
    if (!this.#classes) return this.#draw() as Item
    if (this.#due.length === 0) this.#due = [...this.#classes.keys()]
    const key = this.#draw()
    const chosen = this.#classes.get(key) as Turns<Item>
    if (chosen.size === 1) this.#classes.delete(key)
    return chosen.take()
  }

  /** Drops items, from the largest classes, until `size` are left. */
  thinTo(size: number): void {
    if (size >= this.size) return
    this.size = size
    const classes = this.#classes
    if (!classes) {
      while (this.#due.length > size) this.#draw()
      return
    }
    let room = size
    const smallestFirst = [...classes].sort(([, one], [, other]) => one.size - other.size)
    smallestFirst.forEach(([key, each], at) => {
      each.thinTo(Math.ceil(room / (smallestFirst.length - at)))
      room -= each.size
      if (each.size === 0) classes.delete(key)
    })
    this.#due = this.#due.filter((key) => classes.has(key))
  }

  #draw(): unknown {
    const due = this.#due
    const at = Math.floor(this.#random() * due.length)
    const drawn = due[at]
    due[at] = due.at(-1)
    due.pop()
    return drawn
  }
}
