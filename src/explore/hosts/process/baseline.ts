import { posix } from 'node:path'
import type { Slot } from '../../world/calls.ts'
import { type Changes, differingPaths, directory, type FileState } from './changes.ts'

/** The files at a request of a run, or at its end. */
export interface Snapshot {
  changes: Changes
  /** The calls of the reply before it. */
  after: readonly Slot[]
  /** It was taken after the explorer's last message, which makes no calls. */
  isLater: boolean
}

const untouched: Changes = new Map()

/** Tells the paths that differ of their own accord, given pairs that should have been equal. */
function noiseIn(pairs: readonly (readonly [Changes, Changes])[]): (path: string) => boolean {
  const tests = pairs.map(([one, other]) => {
    const differing = differingPaths(one, other)
    const isUnique = (path: string): boolean => one.has(path) !== other.has(path)
    // A name that is new each time, such as logs/0412.json, stands for all of its type in the same place.
    const familyOf = (path: string): string => {
      let parent = posix.dirname(path)
      while (isUnique(parent)) parent = posix.dirname(parent)
      return `${parent}/*${posix.extname(path)}`
    }
    const unique = differing.filter(isUnique)
    const families = new Set(unique.map(familyOf))
    const folderFamilies = new Set(
      unique.filter((path) => (one.get(path) ?? other.get(path)) === directory).map(familyOf),
    )
    const paths = new Set(differing)
    const isNew = (path: string): boolean => path !== '.' && !(one.has(path) && other.has(path))
    const isInNewFolder = (path: string): boolean => {
      const parent = posix.dirname(path)
      return isNew(parent) && (folderFamilies.has(`${posix.dirname(parent)}/*`) || isInNewFolder(parent))
    }
    return (path: string) => paths.has(path) || (isNew(path) && (families.has(familyOf(path)) || isInNewFolder(path)))
  })
  return (path) => tests.some((test) => test(path))
}

/** What the program does to the files when nothing goes wrong. */
export class Baseline {
  readonly #calm: (readonly Snapshot[])[] = []
  /** The calm runs, and before them the one that made its calls one at a time. */
  readonly #all: (readonly Snapshot[])[] = []

  get end(): Changes {
    return this.#calm[0]?.at(-1)?.changes ?? untouched
  }

  addCalm(snapshots: readonly Snapshot[]): void {
    this.#calm.push(snapshots)
    this.#all.push(snapshots)
  }

  /** It shows the states in which a run may be left between two calls of one reply. */
  addOneCallAtATime(snapshots: readonly Snapshot[]): void {
    this.#all.unshift(snapshots)
  }

  /** Every state that a file is in at some point of an undisturbed run. Undefined is "as it was". */
  statesOf(path: string): (FileState | undefined)[] {
    return [undefined, ...this.#all.flat().map(({ changes }) => changes.get(path))]
  }

  /** Each change of a file, with the calls that came before it. None did, if the program made it by itself. */
  changesOf(path: string): { state: FileState | undefined; after: readonly Slot[] }[] {
    const [snapshots = []] = this.#all
    return snapshots.flatMap(({ changes, after }, at) => {
      const state = changes.get(path)
      return state?.digest === snapshots[at - 1]?.changes.get(path)?.digest ? [] : { state, after }
    })
  }

  /** The program writes there on a message with no calls, so that is where it keeps its conversations. */
  isStore(path: string): boolean {
    const [snapshots = []] = this.#calm
    const digestAt = (at: number): string | undefined => snapshots[at]?.changes.get(path)?.digest
    return snapshots.some(({ isLater }, at) => isLater && digestAt(at) !== digestAt(at - 1))
  }

  /** A run that stops early may also leave what differs only on the way, such as a lock file. */
  noise(where: 'at the end' | 'on the way'): (path: string) => boolean {
    const [first = [], ...others] = this.#calm.map((snapshots) =>
      where === 'at the end' ? snapshots.slice(-1) : snapshots,
    )
    const pairs = others.flatMap((snapshots) =>
      snapshots.map(({ changes }, at) => [first[at]?.changes ?? untouched, changes] as const),
    )
    return noiseIn(pairs)
  }
}
