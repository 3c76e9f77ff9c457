// A small agent, written apart from tableread's runtime and sharing no code with it.
//
// A message starts an exchange: take the conversation's lease, load it, and then ask the model and run its calls in
// turn until it answers. Each step is stored before the next, so sending the same message again goes on from where a
// crash left off. Input that comes meanwhile waits for the next turn, and is handed back if there is none.

import { randomUUID } from 'node:crypto'
import { Batch, type BatchSetting, closingResults, overBudget } from './batch.ts'
import { type Client, ProviderError } from './client.ts'
import { contextOf, type Message, oldPartOf, openCalls, type Reply, since, withDistinctIds } from './history.ts'
import { type Disk, Journal } from './journal.ts'

export interface Setting extends BatchSetting {
  client: Client
  disk: Disk
  instructions: string
}

interface Queued {
  text: string
  accept(): void
  handBack(reason: Error): void
}

const maxTurns = 25
const maxCompactions = 2
const compactAtCharacters = 8000

function sizeOf(messages: Message[]): number {
  return messages.reduce((size, { text }) => size + text.length, 0)
}

export class Conversation {
  readonly #setting: Setting
  readonly #id: string
  readonly #journal: Journal
  readonly #queue: Queued[] = []
  #jobs: Promise<unknown> = Promise.resolve()
  #isListening = false
  #isCompacting = false
  #wantsCompaction = false
  #forks = 0

  constructor(setting: Setting, id: string) {
    this.#setting = setting
    this.#id = id
    this.#journal = new Journal(setting.disk, id, setting.flaw)
  }

  /** Gives the answer. A message whose `key` is already stored is not taken twice. */
  send(text: string, key: string, signal: AbortSignal): Promise<string> {
    return this.#owning(signal, () => this.#exchange(text, key, signal))
  }

  /** Resolves when the input is in the history of the exchange under way, and rejects if that ends first. */
  async steer(text: string): Promise<void> {
    const [journal, { flaw }] = [this.#journal, this.#setting]
    if (!this.#isListening) throw new Error('No exchange is under way. Send this as a message.')
    if (flaw === 'input-splits-call-from-result' && openCalls(journal.entries).length > 0) {
      return journal.add({ type: 'input', text })
    }
    if (flaw === 'input-as-compaction-starts' && this.#isCompacting) {
      return void journal.entries.push({ type: 'input', text, id: randomUUID() })
    }
    const taken = new Promise<void>((accept, handBack) => this.#queue.push({ text, accept, handBack }))
    if (flaw !== 'input-after-last-queue-check') return taken
    taken.catch(() => {})
  }

  /** Compacts now or, during an exchange, before its next turn. */
  async compact(): Promise<void> {
    const signal = new AbortController().signal
    if (this.#isListening) this.#wantsCompaction = true
    else await this.#owning(signal, () => this.#compact(signal))
  }

  async fork(): Promise<Conversation> {
    const { entries } = this.#journal
    if (entries.length === 0) throw new Error('There is nothing to fork yet.')
    const fork = new Conversation(this.#setting, `${this.#id}/${++this.#forks}`)
    const renamed = (id: string): string => `${fork.#id}:${id}`
    const copies = entries.map((entry) => {
      const copy = { ...entry, id: renamed(entry.id) }
      if (copy.type === 'summary' && this.#setting.flaw !== 'fork-undoes-compaction')
        copy.through = renamed(copy.through)
      return copy
    })
    const closing = closingResults(this.#journal, 'The conversation was forked')
    await fork.#owning(new AbortController().signal, () => fork.#journal.add(...copies, ...closing))
    return fork
  }

  /** Runs one job at a time, with the lease. */
  #owning<Value>(signal: AbortSignal, job: () => Promise<Value>): Promise<Value> {
    const done = this.#jobs.then(async () => {
      try {
        await this.#journal.open(signal)
        return await job()
      } finally {
        await this.#journal.close()
        this.#isListening = false
      }
    })
    this.#jobs = done.catch(() => {})
    return done
  }

  async #exchange(text: string, key: string, signal: AbortSignal): Promise<string> {
    const [journal, { flaw }] = [this.#journal, this.#setting]
    const stored = journal.entries.findIndex((entry) => entry.type === 'input' && entry.key === key)
    const end = stored < 0 ? undefined : journal.entries.slice(stored).find((entry) => entry.type === 'end')
    if (end?.answer !== undefined) return end.answer
    if (end) throw new Error(end.error)
    signal.throwIfAborted()
    this.#isListening = true
    try {
      if (stored < 0) {
        const wasInterrupted = since(journal.entries, 'end').length > 0
        const closing = wasInterrupted ? closingResults(journal, 'The process stopped') : []
        await journal.add(...closing, { type: 'input', text, key })
      }
      const answer = await this.#turns(signal)
      await journal.add({ type: 'end', answer })
      return answer
    } catch (error) {
      this.#isListening = false
      const closing = closingResults(journal, signal.aborted ? 'The user cancelled' : 'The exchange failed', flaw)
      const stranded = flaw === 'cancel-strands-queued-input' && signal.aborted ? this.#queue.splice(0) : []
      for (const { accept } of stranded) accept()
      for (const { handBack } of this.#queue.splice(0)) handBack(new Error('The exchange ended before this was read.'))
      const inputs = stranded.map(({ text }) => ({ type: 'input' as const, text }))
      await journal.add(...closing, ...inputs, { type: 'end', error: String(error) })
      throw error
    }
  }

  async #turns(signal: AbortSignal): Promise<string> {
    const [journal, { flaw, tools }] = [this.#journal, this.#setting]
    for (let turn = 0; turn <= maxTurns; turn++) {
      const reply = journal.entries.findLast((entry) => entry.type === 'reply')
      if (reply && openCalls(journal.entries).length > 0) await new Batch(this.#setting, journal, signal).run(reply)
      const last = contextOf(journal.entries).at(-1)
      if (last?.type === 'reply' && last.calls.length === 0 && this.#queue.length === 0) {
        // In the same tick as the last look at the queue.
        this.#isListening = flaw === 'input-after-last-queue-check'
        return last.text
      }
      if (flaw !== 'retrieval-never-satisfied' && tools.some((tool) => overBudget(journal, tool) > 1)) {
        throw new Error('The searches found too little evidence to answer.')
      }
      if (this.#wantsCompaction || sizeOf(contextOf(journal.entries)) > compactAtCharacters) {
        // The history may still fit without it.
        await this.#compact(signal).catch(() => {})
      }
      await journal.add(withDistinctIds(await this.#nextReply(signal), journal.entries, flaw))
    }
    throw new Error(`There was no answer after ${maxTurns} turns.`)
  }

  async #takeInput(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted()
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      await this.#journal.add({ type: 'input', text: next.text })
      this.#queue.shift()?.accept()
    }
  }

  async #nextReply(signal: AbortSignal): Promise<Reply> {
    const { client, instructions, tools, flaw } = this.#setting
    for (let compactions = 0; ; compactions++) {
      await this.#takeInput(signal)
      let hadOutput = false
      try {
        const messages = contextOf(this.#journal.entries, flaw)
        const reply = await client.ask({ instructions, messages, tools }, signal, () => {
          hadOutput = true
        })
        if (reply.isCut && reply.calls.length === 0) throw new Error('The answer was cut off at the output limit.')
        return reply
      } catch (error) {
        const isOverflow = error instanceof ProviderError && error.trouble === 'overflow'
        const mayCompact = compactions < maxCompactions || flaw === 'compaction-never-fits'
        if (isOverflow && mayCompact && (await this.#compact(signal))) continue
        if (flaw === 'cancel-before-first-output' && !hadOutput) {
          await this.#journal.add({ type: 'reply', provider: '', text: '', calls: [], reasoning: [] })
        }
        throw error
      }
    }
  }

  /** Says whether there was anything to summarise. */
  async #compact(signal: AbortSignal): Promise<boolean> {
    const [journal, { client, flaw }] = [this.#journal, this.#setting]
    this.#wantsCompaction = false
    const before = [...journal.entries]
    const old = oldPartOf(contextOf(before), flaw)
    const through = old.at(-1)?.id
    if (!through) return false
    const lines = old.flatMap((message) => [
      `${message.type}${message.type === 'result' ? ` of ${message.callId}` : ''}: ${message.text}`,
      ...(message.type === 'reply' ? message.calls.map(({ id, name, args }) => `call ${id}: ${name} ${args}`) : []),
    ])
    const instructions = 'Summarise this conversation. Say what was asked, what is done and what is still open.'
    this.#isCompacting = true
    try {
      const messages = [{ type: 'input' as const, text: lines.join('\n') }]
      const { text, isCut } = await client.ask({ instructions, messages, tools: [] }, signal)
      if (isCut || !text.trim()) throw new Error('The summary was not whole.')
      await journal.add({ type: 'summary', text, through })
      if (flaw === 'input-as-compaction-starts') journal.entries = [...before, ...journal.entries.slice(-1)]
      return true
    } finally {
      this.#isCompacting = false
    }
  }
}
