import { randomBytes } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { hasVariable, type ProcessEntry, processTable } from './process-table.ts'

/** On a busy machine there may always be a stranger that cannot be placed. */
const maxLooksInDoubt = 5
const watchEveryMs = 250
const checkEveryMs = 20
/** A process that is stuck in the kernel outlasts even SIGKILL. */
const killWaitMs = 2000

function identityOf({ pid, startedAt }: ProcessEntry): string {
  return `${pid} ${startedAt}`
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal)
  } catch {
    // It has just ended, or has become another user's.
  }
}

/**
 * Every process that one command has started. A process belongs if it is in the command's group, if its parent
 * belongs, if it was once seen to belong, or if it has inherited `marker`. Agents start their tools in groups of
 * their own and daemons lose their parent, so no one sign is enough.
 */
export class ProcessTree {
  /** The name of a variable for the command's environment. It is unique, so that trees can nest. */
  readonly marker = `TABLEREAD_TREE_${randomBytes(8).toString('hex').toUpperCase()}`
  /** For each process seen so far, whether it belongs, if that could be told. */
  #seen = new Map<string, boolean | undefined>(processTable().map((entry) => [identityOf(entry), false]))
  /** The last look met a new process that it could not place. That may be a member, or have just started one. */
  #isInDoubt = false
  #leader: number | undefined
  #watching: NodeJS.Timeout | undefined

  /** `leader` is the command's process, which leads a process group of its own. */
  watch(leader: number): void {
    this.#leader = leader
    this.#watching = setInterval(() => this.members(), watchEveryMs).unref()
  }

  /** Asks every member to end, and kills those that are still there after `graceMs`. */
  async end(graceMs: number): Promise<void> {
    clearInterval(this.#watching)
    const killAt = performance.now() + graceMs
    const asked = new Set<number>()
    let looksInDoubt = 0
    for (;;) {
      const pids = this.members()
      if (pids.length === 0 && (!this.#isInDoubt || looksInDoubt++ === maxLooksInDoubt)) return
      const overdueMs = performance.now() - killAt
      if (overdueMs > killWaitMs) return
      for (const pid of pids) {
        if (overdueMs >= 0) send(pid, 'SIGKILL')
        else if (!asked.has(pid)) send(pid, 'SIGTERM')
        asked.add(pid)
      }
      await delay(checkEveryMs)
    }
  }

  /** For when there is no time to wait. */
  kill(): void {
    for (const pid of this.members()) send(pid, 'SIGKILL')
  }

  signalGroup(signal: NodeJS.Signals): void {
    // Once the group is empty, its id may become a stranger's.
    if (this.#leader && this.members().length > 0) send(-this.#leader, signal)
  }

  members(): number[] {
    const table = processTable()
    const children = Map.groupBy(table, (entry) => entry.parent)
    const belongs = (entry: ProcessEntry): boolean | undefined =>
      this.#seen.get(identityOf(entry)) ?? (entry.group === this.#leader || hasVariable(entry.pid, this.marker))
    const verdicts = new Map(table.map((entry) => [identityOf(entry), belongs(entry)]))
    const members = new Set(table.filter((entry) => verdicts.get(identityOf(entry))))
    for (const member of members) {
      verdicts.set(identityOf(member), true)
      for (const child of children.get(member.pid) ?? []) members.add(child)
    }
    this.#isInDoubt = [...verdicts].some(([identity, verdict]) => verdict === undefined && !this.#seen.has(identity))
    this.#seen = verdicts
    return [...members].map((member) => member.pid)
  }
}
