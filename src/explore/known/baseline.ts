// One search's part of a file of known findings. A finding passes if its id is listed under this search. An entry is
// stale only if this search looked where its finding was, and did not see it. Any other entry is left as it is.

import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { masker } from '../../secrets/masker.ts'
import type { SearchOptions, SearchResult } from '../engine/search.ts'
import type { Finding, KnownEntry, Report } from '../report.ts'
import { KnownFile, type ListedFinding } from './file.ts'
import { formerName } from './names.ts'

type Scope = Pick<SearchOptions, 'disruptions' | 'faults' | 'signal'>

function partsOf(id: string): { law: string; tool: string; kinds: string[] } {
  const [law = '', ...rest] = id.split(':')
  const kinds = (rest.pop() ?? '').split('+').filter((kind) => kind !== 'undisturbed' && kind !== 'order')
  return { law, tool: rest.join(':'), kinds }
}

function wasReached(
  { id, moves }: ListedFinding,
  { report, isWhole }: SearchResult,
  { disruptions, faults }: Scope,
): boolean {
  const { law, tool, kinds } = partsOf(id)
  const needed = moves ?? kinds
  const tried = report.coverage as Record<'laws' | 'tools' | 'moves', string[]>
  const wasMade = (kind: string): boolean =>
    tried.moves.includes(kind) && !(faults && (kind === 'fault' || kind === 'outage'))
  return (
    isWhole &&
    // A tool's own assertions are checked whenever it runs.
    (tried.laws.includes(law) || (law === 'check' && !!tool)) &&
    (!tool || tried.tools.includes(tool)) &&
    (!id.endsWith(':order') || report.status === 'complete') &&
    needed.length <= disruptions &&
    needed.every(wasMade)
  )
}

function entryOf({ id, message }: Finding, { seen }: SearchResult): Omit<ListedFinding, 'reason'> {
  const moves = (seen.get(id) ?? []).toSorted()
  return { id, message, ...(moves.join() !== partsOf(id).kinds.join() && { moves }) }
}

const shown = ({ id, message, reason }: ListedFinding): KnownEntry => ({ id, message, reason })

export class KnownFindings {
  readonly #file: string
  readonly #path: string
  readonly #search: string
  readonly #isUpdating: boolean
  readonly #searches: ReadonlyMap<string, ListedFinding[]>
  readonly #formerName: string | undefined
  readonly #entries: ReadonlyMap<string, ListedFinding>

  /** Reads the file at once, so that a damaged one costs no search. */
  constructor(file: string, search: string, isUpdating: boolean) {
    this.#file = file
    this.#path = resolve(file)
    this.#search = search
    this.#isUpdating = isUpdating
    this.#searches = new KnownFile(this.#path, file).searches
    this.#formerName = formerName(search, [...this.#searches.keys()], dirname(this.#path))
    this.#entries = new Map(this.#searches.get(this.#formerName ?? search)?.map((entry) => [entry.id, entry]))
  }

  readonly accepts = (id: string): boolean => this.#isUpdating || this.#entries.has(id)

  /** Moves the known findings out of the failures, and updates the file if that was asked for. */
  async settle(result: SearchResult, scope: Scope): Promise<Report> {
    const { report, seen } = result
    // What cannot be trusted, or was cut short by the user, is nothing to record.
    const isUpdated = this.#isUpdating && !report.doubt && !scope.signal.aborted
    const found = new Set(report.failures.map(({ id }) => id))
    const absent = [...this.#entries.values()].filter(({ id }) => !seen.has(id) && !found.has(id))
    const stale = absent.filter((entry) => wasReached(entry, result, scope))
    const fresh = report.failures.filter(({ id }) => !this.#entries.has(id))
    const failures = isUpdated ? [] : fresh
    if (isUpdated) await this.#update(result, result.isWhole ? report.failures : fresh, stale)
    const [listedUnder] =
      [...this.#searches].find(
        ([, entries]) =>
          this.#entries.size === 0 &&
          failures.length > 0 &&
          failures.every((failure) => entries.some(({ id }) => id === failure.id)),
      ) ?? []
    const known = {
      file: this.#file,
      search: this.#search,
      findings: report.failures
        .filter((finding) => !failures.includes(finding))
        .map(({ workspace, ...finding }) => ({ ...finding, reason: this.#entries.get(finding.id)?.reason ?? '' })),
      stale: stale.map(shown),
      unreached: absent.filter((entry) => !stale.includes(entry)).map(shown),
      ...(isUpdated && { added: fresh.map(({ id }) => id) }),
      ...(listedUnder && { listedUnder }),
    }
    return { ...report, failures, known: masker().data(known) }
  }

  async #update(result: SearchResult, findings: readonly Finding[], stale: readonly ListedFinding[]): Promise<void> {
    if (findings.length + stale.length === 0 && !this.#formerName && existsSync(this.#path)) return
    const { rewrite } = await import('./rewrite.ts')
    await rewrite(this.#path, () => {
      const file = new KnownFile(this.#path, this.#file)
      if (this.#formerName && !file.searches.has(this.#search)) file.rename(this.#formerName, this.#search)
      for (const finding of findings) file.set(this.#search, entryOf(finding, result))
      for (const { id } of stale) file.delete(this.#search, id)
      return String(file)
    })
  }
}
