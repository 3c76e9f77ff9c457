import { kindOf, reportOf } from '../../model/error-report.ts'
import type { ErrorKind } from '../../model/errors.ts'
import { isObject } from '../../model/fields.ts'
import type { Usage } from '../../model/model.ts'
import type { Masker } from '../../secrets/masker.ts'
import { maskHead } from '../../secrets/request.ts'
import { excerpt, plural } from '../../text/words.ts'
import { blocksOf, type Ending, itemOf, outcomeOf, type Reply } from '../script/reply.ts'
import type { CapturedRequest, NeutralRequest, Protocol } from '../script/request.ts'
import { RequestArchive } from '../script/request-archive.ts'
import type { RuleName } from '../script/rule-names.ts'
import { inputTokensOf, itemSize, tokensOf } from '../script/tokens.ts'
import type { Codec, Envelope, ReportedFailure } from '../wire/codec.ts'
import { framesOf } from './read/frames.ts'
import { type ParsedResponse, readResponse } from './read/response.ts'
import { type RecordedRequest, type Recording, recordingOf } from './recording.ts'
import type { Relayed } from './relay.ts'
import { RequestReader } from './requests.ts'
import { now, type RunSummary, type Transcript, transcriptOf } from './transcript.ts'
import { withUnusual } from './unusual.ts'

const maxRequests = 10_000
/** Half of what a script may be, which leaves room for its layout. */
const maxReplyBytes = 8 * 1024 * 1024
/** Past this, an unusual stream is kept as parts, and a comment says what was left out. */
const maxRawBytes = 4 * 1024 * 1024
const maxRequestBytes = 256 * 1024 * 1024
const maxUnrecorded = 10

/** `outcome` is `answered`, `failed` (`fault` is the error kind), `cut` (`fault` is `drop` or `close`) or `aborted`. */
export interface ProxiedRequest extends Omit<CapturedRequest, 'raw'> {
  readonly startedAt: number
  readonly endedAt?: number
  /** The upstream's HTTP status, if it sent one. */
  readonly status?: number
  /** The provider's counts, or estimates where it gave none. Absent while pending. */
  readonly usage?: Usage
  /** Why the request `failed`, with no key in it. */
  readonly error?: string
  /** For a request that `failed`: what the provider's own error object says. Absent if it sent none, as with a gateway's page. */
  readonly reported?: { kind: ErrorKind; status?: number }
  /** What the response held that its step does not. */
  readonly leftOut?: readonly string[]
  /** The mock's rules that the request breaks. */
  readonly breaks?: readonly RuleName[]
}

type MutableProxiedRequest = { -readonly [Key in keyof ProxiedRequest]: ProxiedRequest[Key] }

export interface ClientRequest extends Pick<Envelope, 'model' | 'framing' | 'headers'> {
  protocol: Protocol
  /** The upstream's. */
  host?: string
  target: string
  body: Uint8Array
}

/** Ends one request. Its result is absent if the reply did not fit in the recording. */
type Settle = (relayed: Relayed) => ProxiedRequest | undefined

/** A status that the mock would send anyway is left out, so that each protocol gets its own. */
function portable(ending: Ending, codec: Codec): Ending {
  if (ending.type !== 'fail' || ending.status === undefined) return ending
  const stock = codec.failure({ kind: ending.kind } as ReportedFailure, 0, '').status
  return stock === ending.status ? { ...ending, status: undefined } : ending
}

function reportedIn({ body, status = 0, headers }: Relayed): ProxiedRequest['reported'] {
  const said = framesOf(body).frames.findLast(({ data }) => isObject(data))?.data
  const report = said ? reportOf(said, status >= 400 ? status : undefined, headers) : undefined
  return report?.message || report?.codes ? { kind: kindOf(report), status: report.status } : undefined
}

function replyOf({ blocks, ending, usage, shapes }: ParsedResponse, entry: MutableProxiedRequest): Reply {
  const body = blocks.map((block, index) =>
    block.type === 'call'
      ? { ...block, id: block.id || `call_${entry.number}_${index + 1}`, pieces: [] }
      : { ...block, pieces: [] },
  )
  const size = body.reduce((sum, block) => sum + itemSize(itemOf(block)), 0)
  // A request that was turned away cost nothing.
  const estimate = ending.type === 'fail' && size === 0 ? 0 : inputTokensOf(entry)
  const { inputTokens = estimate, outputTokens = tokensOf(size) } = usage
  return {
    opening: [],
    body,
    ending,
    ...(shapes?.length && { shapes }),
    usage: { ...usage, inputTokens, outputTokens },
  }
}

/** What has passed through a proxy, with no key in it. */
export class ProxyLog {
  readonly requests: MutableProxiedRequest[] = []
  readonly #masker: Masker
  readonly #reader = new RequestReader()
  readonly #replies = new Map<MutableProxiedRequest, Reply>()
  /** The provider's own counts. An estimate in a script would pass for one of these. */
  readonly #counts = new Map<MutableProxiedRequest, Partial<Usage>>()
  readonly #unrecorded = new Set<string>()
  readonly #archive = new RequestArchive()
  readonly #maxRequestBytes: number
  readonly #onFull: ((note: string) => void) | undefined
  #replyBytes = 0
  #rawBytes = 0
  /** Set once a limit has stopped the recording. */
  #fullNote: string | undefined

  constructor(masker: Masker, onFull?: (note: string) => void, requestBytes = maxRequestBytes) {
    this.#masker = masker
    this.#onFull = onFull
    this.#maxRequestBytes = requestBytes
  }

  #stopAt(limit: string): void {
    if (this.#fullNote) return
    this.#fullNote = `The recording stops here, at its limit of ${limit}. Later requests are only passed on.`
    this.#onFull?.(this.#fullNote)
  }

  /** For a request that no step can answer. */
  noteUnrecorded(target: string): void {
    if (this.#unrecorded.size < maxUnrecorded) this.#unrecorded.add(target.split('?')[0] as string)
  }

  /** Absent once the recording is full. */
  begin({ protocol, target, headers: sent, body: bytes, model, framing, host }: ClientRequest): Settle | undefined {
    if (this.requests.length >= maxRequests) this.#stopAt(plural(maxRequests, 'request'))
    if (this.#fullNote) return undefined
    const { path, headers, keys } = maskHead(target, sent)
    for (const key of keys) this.#masker.add(key)
    const number = this.requests.length + 1
    const blank = { items: [], tools: [], stream: false, reply: [] }
    const entry: MutableProxiedRequest = { number, protocol, ...blank, outcome: 'pending', startedAt: now() }
    this.requests.push(entry)
    const envelope = { serial: number, path, headers, model, framing }
    const read = this.#reader.read(protocol, bytes, envelope, host)
    if (read.dialect) entry.dialect = read.dialect
    const { violations } = read
    const request = this.#masker.data(read.request)
    if (violations.length > 0) entry.breaks = [...new Set(violations.map(({ rule }) => rule))]
    const issue = request && this.#keep(entry, request) ? read.issue : undefined
    return (relayed) => {
      const parsed = withUnusual(
        protocol,
        readResponse(protocol, relayed),
        relayed.isOverLimit ? undefined : read.replay,
      )
      const reply = this.#settle(entry, protocol, parsed, relayed)
      if (reply) issue?.(reply, parsed.responseId)
      return reply && entry
    }
  }

  /** False once requests have filled their memory. Then only enough is kept to tell the request's lane. */
  #keep(entry: MutableProxiedRequest, request: NeutralRequest): boolean {
    const { values } = this.#archive
    const fits = values.bytes + this.#reader.storedBytes <= this.#maxRequestBytes
    if (fits) this.#archive.keep(Object.assign(entry, request), Infinity)
    else {
      const { model, stream, instructions, tools } = request
      const named = tools.slice(0, 1).map(({ name }) => ({ name }))
      Object.assign(entry, { model, stream, instructions: values.find(instructions), tools: named })
    }
    return fits
  }

  /** In deltas and raw events a key may lie in pieces, where no mask finds it. So a reply that has one keeps neither. */
  #masked(response: ParsedResponse): ParsedResponse {
    const whole = response.blocks.map(({ deltas: _, ...block }) => block)
    const hasKey = JSON.stringify(this.#masker.data(whole)) !== JSON.stringify(whole)
    return this.#masker.data(hasKey ? { ...response, blocks: whole, raw: undefined } : response)
  }

  #settle(
    entry: MutableProxiedRequest,
    protocol: Protocol,
    unmasked: ParsedResponse,
    relayed: Relayed,
  ): Reply | undefined {
    const { status, end, trouble, isOverLimit } = relayed
    const { raw, ...parsed } = this.#masked(unmasked)
    const reply = replyOf(
      { ...parsed, ending: portable(parsed.ending, this.#reader.codec(protocol, entry.dialect)) },
      entry,
    )
    const { ending, usage } = reply
    const hasLeft = end === 'abort' && (status === undefined || ending.type === 'cut')
    Object.assign(entry, { endedAt: now(), status, usage, outcome: hasLeft ? 'aborted' : outcomeOf(ending) })
    if (ending.type !== 'stop' && !hasLeft) entry.fault = ending.type === 'fail' ? ending.kind : ending.how
    entry.error = trouble ? this.#masker.text(trouble) : ending.type === 'fail' ? ending.message : undefined
    if (ending.type === 'fail') entry.reported = reportedIn(relayed)
    this.#replyBytes += Buffer.byteLength(JSON.stringify(parsed))
    // A response that was not read to its end would pass for one that was cut.
    if (isOverLimit || this.#replyBytes > maxReplyBytes) {
      this.#stopAt(isOverLimit ? '64 MiB for one response' : '8 MiB of replies')
      return undefined
    }
    this.#counts.set(entry, parsed.usage)
    entry.reply = blocksOf(reply).map(itemOf)
    if (parsed.leftOut.length > 0) entry.leftOut = parsed.leftOut
    const rawBytes = raw ? Buffer.byteLength(JSON.stringify(raw)) : 0
    const keepsRaw = raw && this.#rawBytes + rawBytes <= maxRawBytes
    if (keepsRaw) this.#rawBytes += rawBytes
    this.#replies.set(entry, keepsRaw ? { ...reply, body: [...reply.body, { type: 'raw', ...raw }] } : reply)
    return reply
  }

  /** Also gives each request its lane and step. */
  recording(): Recording {
    const takes = this.requests.map((entry): RecordedRequest => {
      const reply = this.#replies.get(entry)
      const blocks = reply?.body.filter((block) => block.type !== 'gate') ?? []
      return {
        ...entry,
        reply: reply && { blocks, ending: reply.ending, shapes: reply.shapes, usage: this.#counts.get(entry) },
      }
    })
    const recording = recordingOf(takes)
    for (const { number, lane, step } of recording.places)
      Object.assign(this.requests[number - 1] as MutableProxiedRequest, { lane, step })
    for (const path of this.#unrecorded)
      recording.notes.push(`POST ${excerpt(this.#masker.text(path))} was passed on, and is not in the script.`)
    if (this.#fullNote) recording.notes.push(this.#fullNote)
    return this.#masker.data(recording)
  }

  transcript(summary: RunSummary): Transcript {
    const { lanes = {} } = this.recording().script
    const kept = {
      requests: this.requests,
      replies: this.#replies,
      times: new Map(this.requests.map((entry) => [entry, { startedAt: entry.startedAt, endedAt: entry.endedAt }])),
      setup: { lanes: Object.entries(lanes).map(([name, { when }]) => ({ name, when })), rulesOff: [] },
      masker: this.#masker,
    }
    return transcriptOf(kept, summary, [])
  }
}
