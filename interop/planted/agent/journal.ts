// A conversation's file of JSON lines, and the lease that lets one process at a time write to it.

import { randomUUID } from 'node:crypto'
import type { Flaw } from '../kinds.ts'
import type { Entry, Fact } from './history.ts'
import { sleep } from './time.ts'

/** Longer than any wait between two writes, each of which renews it. */
const leaseMs = 15 * 60_000
const pollMs = 30_000
const writeAttempts = 3

/** Stands for a storage service. Each method is atomic, but for an append that a crash cuts short. */
export class Disk {
  readonly files = new Map<string, string>()
  readonly leases = new Map<string, { owner: string; until: number }>()

  async read(file: string): Promise<string> {
    return this.files.get(file) ?? ''
  }

  async leasedUntil(file: string): Promise<number> {
    return this.leases.get(file)?.until ?? 0
  }

  async claim(file: string, owner: string, now: number): Promise<boolean> {
    const lease = this.leases.get(file)
    if (lease && lease.owner !== owner && lease.until > now) return false
    this.leases.set(file, { owner, until: now + leaseMs })
    return true
  }

  async append(file: string, owner: string, now: number, text: string): Promise<void> {
    if (this.leases.get(file)?.owner !== owner) throw new Error('Another process owns this conversation.')
    this.leases.set(file, { owner, until: now + leaseMs })
    this.files.set(file, (this.files.get(file) ?? '') + text)
  }

  async release(file: string, owner: string): Promise<void> {
    if (this.leases.get(file)?.owner === owner) this.leases.delete(file)
  }
}

async function retrying<Value>(operation: () => Promise<Value>): Promise<Value> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await operation()
    } catch (error) {
      if (attempt === writeAttempts) throw error
    }
  }
}

export class Journal {
  entries: Entry[] = []
  readonly #disk: Disk
  readonly #file: string
  readonly #flaw?: Flaw
  readonly #owner: string
  #writes: Promise<unknown> = Promise.resolve()
  #mayBeTorn = false

  constructor(disk: Disk, file: string, flaw?: Flaw) {
    this.#disk = disk
    this.#file = file
    this.#flaw = flaw
    this.#owner = flaw === 'two-processes-one-session' ? file : randomUUID()
  }

  /** Waits until the conversation has no other owner, and loads it. */
  async open(signal: AbortSignal): Promise<void> {
    while (!(await retrying(() => this.#disk.claim(this.#file, this.#owner, Date.now())))) {
      do await sleep(pollMs, signal)
      while ((await this.#disk.leasedUntil(this.#file)) > Date.now())
    }
    const text = await retrying(() => this.#disk.read(this.#file))
    this.#mayBeTorn = /[^\n]$/.test(text) && this.#flaw !== 'torn-record-swallows-next'
    // A write that was retried may be there twice.
    const byId = new Map<string, Entry>()
    for (const line of text.split('\n').filter(Boolean)) {
      try {
        const entry: Entry = JSON.parse(line)
        if (entry.type !== 'decision' || this.#flaw !== 'approval-lost-on-restore') byId.set(entry.id, entry)
      } catch {
        // A torn record was never acknowledged, so nothing depends on it.
      }
    }
    this.entries = [...byId.values()]
  }

  async close(): Promise<void> {
    await this.#writes
    // A lease that cannot be given back runs out.
    await retrying(() => this.#disk.release(this.#file, this.#owner)).catch(() => {})
  }

  /** Resolves when the facts are durable. Writes land in the order of the calls. */
  add(...facts: (Fact & { id?: string })[]): Promise<void> {
    const written = this.#writes.then(() => this.addAtOnce(...facts))
    this.#writes = written.catch(() => {})
    return written
  }

  /** Does not wait for the writes that are under way. */
  async addAtOnce(...facts: (Fact & { id?: string })[]): Promise<void> {
    const entries = facts.map((fact) => ({ ...fact, id: fact.id ?? randomUUID() }))
    const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')
    await retrying(async () => {
      const text = this.#mayBeTorn ? `\n${lines}` : lines
      this.#mayBeTorn = true
      await this.#disk.append(this.#file, this.#owner, Date.now(), text)
      this.#mayBeTorn = false
    })
    this.entries.push(...entries)
  }
}
