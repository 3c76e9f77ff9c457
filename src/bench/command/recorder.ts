import { Masker } from '../../secrets/masker.ts'
import { maskHead } from '../../secrets/request.ts'
import { now, type Setup, type Times } from '../record/transcript.ts'
import type { CompiledScript } from '../script/compile.ts'
import { type MutableRequest, Playback } from '../script/playback.ts'
import type { Reply } from '../script/reply.ts'
import { ruleNames } from '../script/rule-names.ts'
import type { CallEntry } from '../script/tools.ts'
import type { Handler, Incoming } from '../server/connection.ts'

/** A playback that also keeps each request's times and whole reply. */
export class Recorder extends Playback {
  readonly times = new Map<MutableRequest, Times>()
  readonly replies = new Map<MutableRequest, Reply>()
  readonly callTimes = new Map<CallEntry, Times>()
  /** It learns the keys that requests carry, because a tool may print one. */
  readonly masker: Masker

  constructor(script: CompiledScript, masker = new Masker()) {
    super(script)
    this.masker = masker
  }

  get setup(): Setup {
    const lanes = this.script.sideLanes.map(({ name = '', when = {} }) => ({ name, when }))
    return { lanes, rulesOff: ruleNames.filter((rule) => !this.script.rulesOn.has(rule)) }
  }

  override answer(...asked: Parameters<Playback['answer']>): ReturnType<Playback['answer']> {
    const keep = (reply: Reply | string): Reply | string => {
      if (typeof reply !== 'string') this.replies.set(asked[0], reply)
      return reply
    }
    const reply = super.answer(...asked)
    return reply instanceof Promise ? reply.then(keep) : keep(reply)
  }

  override noteCall(call: CallEntry): void {
    super.noteCall(call)
    this.callTimes.set(call, { startedAt: now() })
  }

  override noteOutcome(call: CallEntry): void {
    Object.assign(this.callTimes.get(call) as Times, { endedAt: now() })
  }

  timed(handle: Handler): Handler {
    return async (incoming, connection) => {
      const times: Times = { startedAt: now() }
      const count = this.requests.length
      this.noteKeys(incoming)
      const handled = handle(incoming, connection)
      // A request for a reply is entered before the handler first waits. Any other is never entered.
      const entry = this.requests[count]
      if (entry) this.times.set(entry, times)
      await handled
      times.endedAt = now()
    }
  }

  noteKeys({ target, headers }: Incoming): void {
    for (const key of maskHead(target, headers).keys) this.masker.add(key)
  }
}
