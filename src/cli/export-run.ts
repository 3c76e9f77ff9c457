import { type RecordedRequest, type Recording, recordingOf } from '../bench/record/recording.ts'
import type { RecordedReply } from '../bench/record/step.ts'
import type { Setup } from '../bench/record/transcript.ts'
import { parseObject } from '../model/fields.ts'
import type { DraftOf, Fact } from '../runtime/core/facts.ts'
import { excerpt } from '../text/words.ts'

/** The runtime's request for a summary begins with these words. */
const summaryLane = { name: 'summary', when: { noTools: true, contains: 'Summarise this conversation between' } }
const setup: Setup = { lanes: [summaryLane], rulesOff: [] }

type Answer = Pick<RecordedRequest, 'outcome' | 'reply' | 'leftOut'>

function replyOf({ items, stop, usage }: Pick<DraftOf<'replied'>, 'items' | 'stop' | 'usage'>): Answer {
  const blocks = items.map((item, index): RecordedReply['blocks'][number] => {
    if (item.type !== 'call') {
      return { type: item.type === 'text' && stop === 'refusal' ? 'refusal' : item.type, text: item.text, closed: true }
    }
    const { id, name, namespace, args } = item
    const partial = stop === 'length' && index === items.length - 1 && !parseObject(args)
    return { type: 'call', id, name, namespace, args, partial, closed: true }
  })
  const natural = items.some(({ type }) => type === 'call') ? 'tool_calls' : 'end'
  return {
    outcome: 'answered',
    reply: { blocks, ending: { type: 'stop', reason: stop === 'other' ? natural : stop }, usage },
    leftOut: stop === 'other' ? ["a stop reason of the provider's own"] : [],
  }
}

/** What an attempt got, if this fact ends it. The journal keeps no text of an attempt that failed. */
function answerIn(fact: Fact): Answer | undefined {
  switch (fact.type) {
    case 'replied':
      return replyOf(fact)
    case 'compacted':
      return replyOf({ items: [{ type: 'text', text: fact.summary }], stop: 'end', usage: fact.usage })
    case 'attempt_failed': {
      const { kind, message, retryAfterMs } = fact.error
      // A provider that refuses a key may quote it.
      const failure = { kind, message: kind === 'auth' ? undefined : message, retryAfterMs }
      return { outcome: 'failed', reply: { blocks: [], ending: { type: 'fail', ...failure } } }
    }
    case 'stop_requested':
      return { outcome: 'aborted', reply: { blocks: [], ending: { type: 'cut', how: 'stall' } } }
    default:
      return undefined
  }
}

/** What a test must bring about itself, because no reply does. It quotes no input and no result. */
function happeningIn(fact: Fact): string | undefined {
  const call = 'callId' in fact ? `call [${excerpt(fact.callId, 60)}]` : ''
  switch (fact.type) {
    case 'input':
      return 'Then the run was sent more input.'
    case 'decided':
      return `Then ${call} was ${fact.approved ? 'approved' : 'denied'}.`
    case 'result':
      return fact.outcome === 'ok' ? undefined : `Then ${call} ended as "${fact.outcome}".`
    case 'outcome_unknown':
      return `Then the process stopped during ${call}.`
    case 'compaction_requested':
      return 'Then compact() was called.'
    case 'stop_requested':
      return `Then the run was stopped: ${fact.cause}.`
    case 'ended':
      return fact.status === 'failed' ? `Then the run failed: ${fact.reason?.code}.` : undefined
    default:
      return undefined
  }
}

/** The script that gives a stored run's replies and failures again. */
export function recordingOfRun(facts: readonly Fact[]): Recording {
  const takes: (RecordedRequest & { notes: string[] })[] = []
  let isOpen = false
  for (const fact of facts) {
    if (fact.type === 'attempt_started') {
      const lane = fact.summarises === undefined ? undefined : summaryLane.name
      // It stays so if the process stops first.
      takes.push({ number: takes.length + 1, lane, items: [], tools: [], outcome: 'unscripted', notes: [] })
    }
    const take = takes.at(-1)
    const answer: Answer | undefined = isOpen ? answerIn(fact) : undefined
    if (take && answer) Object.assign(take, answer)
    const happening = happeningIn(fact)
    if (happening) takes.findLast(({ reply }) => reply)?.notes.push(happening)
    isOpen = fact.type === 'attempt_started' || (isOpen && !answer && fact.type !== 'claimed' && fact.type !== 'forked')
  }
  return recordingOf(takes, setup)
}
