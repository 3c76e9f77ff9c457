import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { TimelineError } from '../../src/telemetry/timeline/evidence.ts'
import { timelineHtml } from '../../src/telemetry/timeline/views/html.ts'
import { callText, timelineText } from '../../src/telemetry/timeline/views/terminal.ts'
import { chat, fixture, log, logs, printedJson, read, traces } from '../telemetry/timeline/support.ts'

const transcript = JSON.parse(fixture('transcript-v1.json'))
const call = { call_id: 'a', tool_name: 'shell' }
const samples = {
  'a transcript': { ...transcript, otlp: [] },
  'a transcript with telemetry': transcript,
  'our own OTLP': transcript.otlp,
  "another agent's OTLP": JSON.parse(fixture('ai-sdk.jsonl')),
  "Codex's events": logs(
    log('codex.api_request', 10, { duration_ms: 5, 'http.response.status_code': 429 }),
    log('codex.retry', 11, { 'retry.delay_ms': 20 }),
    log('codex.api_request', 40, { duration_ms: 5 }),
    log('codex.sse_event', 50, { 'event.kind': 'response.completed', input_token_count: 3 }),
    log('codex.tool_decision', 60, { ...call, decision: 'approved', source: 'User' }),
    log('codex.tool_result', 90, { ...call, duration_ms: 35, success: true, tool_result_seq: 1 }),
  ),
}

const oddities = [null, '', 0, -1, '-5', 1e308, '1e308', '1e15', 'NaN', '1', [], {}, true, '__proto__', '\x1b[2J<img ']
const edit = fc.record({
  where: fc.noBias(fc.nat(100_000)),
  // A number stands for the value at another place.
  how: fc.oneof(
    fc.constantFrom(undefined, ...oddities).map((value) => ({ value })),
    fc.noBias(fc.nat(100_000)),
  ),
})

function placesIn(value) {
  if (typeof value !== 'object' || value === null) return []
  return Object.keys(value).flatMap((key) => [{ holder: value, key }, ...placesIn(value[key])])
}

function edited(sample, edits) {
  const copy = structuredClone(sample)
  const places = placesIn(copy)
  for (const { where, how } of edits) {
    const { holder, key } = places[where % places.length]
    const alike = places.filter((place) => place.key === key)
    holder[key] = structuredClone(typeof how === 'number' ? alike[how % alike.length].holder[key] : how.value)
  }
  return JSON.stringify(copy)
}

/** False if it was refused, which only a `TimelineError` may do. */
function isShownSoundly(text: string): boolean {
  let timeline: ReturnType<typeof read>
  try {
    timeline = read(text)
  } catch (error) {
    if (error instanceof TimelineError) return false
    throw error
  }
  const { breakdown, wallMs, spans, calls } = timeline
  expect(Math.abs(breakdown.reduce((left, { ms }) => left - ms, wallMs))).toBeLessThan(0.001 + wallMs * 1e-12)
  expect(breakdown.filter(({ ms }) => !(ms >= 0))).toEqual([])
  expect(spans.filter(({ start, end }) => !(start >= 0 && start <= end && end <= wallMs))).toEqual([])
  const shown = [timelineText(timeline), ...calls.map(({ id }) => callText(timeline, id))].join('\n')
  expect(shown).not.toMatch(/Infinity|undefined|NaN (ms|s|h|min)|NaN%|[^\P{Cc}\n]/u)
  expect(JSON.parse(printedJson(timeline)).wallMs).toBe(wallMs)
  expect(timelineHtml(timeline)).not.toContain('<img')
  return true
}

const settings = { seed: Number(process.env.FUZZ_SEED ?? 5), numRuns: Number(process.env.FUZZ_RUNS ?? 100) }

test.each(Object.entries(samples))('damage to %s gives a sound timeline or a refusal', async (_, sample) => {
  let shown = 0
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 6 }), (edits) => {
    if (isShownSoundly(edited(sample, edits))) shown++
  })
  await fc.assert(property, settings)
  expect(shown).toBeGreaterThan(settings.numRuns / 10)
})

test('JSON Lines that are torn anywhere keep their whole lines', async () => {
  const [first, ...rest] = transcript.otlp.map((batch) => JSON.stringify(batch))
  const tail = rest.join('\n')
  const property = fc.property(fc.nat(tail.length), (at) => isShownSoundly(`${first}\n${tail.slice(0, at)}`))
  await fc.assert(property, { ...settings, numRuns: 30 })
})

test('a delay or a first chunk beyond any date is not believed', () => {
  const retry = log('codex.retry', 0, { 'retry.delay_ms': 1e308 })
  const attempt = chat(0, 9, { 'gen_ai.response.time_to_first_chunk': 1e308 })
  expect(read(logs(retry), traces(attempt))).toMatchObject({ wallMs: 9, spans: [{ firstToken: undefined }, {}] })
})

test('a value nested 100,000 deep is no trouble', () => {
  const deep = `${'{"arrayValue":{"values":['.repeat(100_000)}${']}}'.repeat(100_000)}`
  expect(isShownSoundly(JSON.stringify(samples["Codex's events"]).replace('{"stringValue":"shell"}', deep))).toBe(true)
})
