import { basename } from 'node:path'
import { plural, printable } from '../../text/words.ts'
import { assemble } from './assemble.ts'
import { type Evidence, noEvidence, TimelineError } from './evidence.ts'
import { codexEvidence } from './sources/codex.ts'
import { readDocuments } from './sources/documents.ts'
import { genaiEvidence, type RunOf } from './sources/genai.ts'
import type { Attributes, OtlpRecords } from './sources/otlp-records.ts'
import { isOtlp, OtlpBatches } from './sources/otlp-records.ts'
import { isReport, reportEvidence } from './sources/report.ts'
import { runEvidence, type StoredRun } from './sources/run-events.ts'
import { transcriptEvidence } from './sources/transcript.ts'
import type { Timeline } from './timeline.ts'

export function timelineOfRun(run: StoredRun, descendants: readonly StoredRun[]): Timeline {
  return assemble(`Run ${run.id}`, [run, ...descendants].map(runEvidence))
}

/** From a parsed transcript, with the telemetry that it holds. */
export function timelineOfTranscript(transcript: unknown, title: string): Timeline {
  const { evidence, otlp } = transcriptEvidence(transcript, printable(title))
  const batches = new OtlpBatches()
  for (const batch of otlp) batches.add(batch)
  return assemble(title, [evidence, ...otlpEvidence(batches.records())])
}

/** A page is shared, so its title has no directories. */
function titleOf(paths: string[]): string {
  const names = paths.map((path) => basename(path))
  return names.length > 3 ? `${names[0]} and ${plural(names.length - 1, 'other file')}` : names.join(', ')
}

export interface SourceFile {
  name: string
  /** Asked for once, when the file before it has been read, so that one text is in memory at a time. */
  text(): string
}

function evidenceOf(files: readonly SourceFile[]): Evidence[] {
  const sources: Evidence[] = []
  const batches = new OtlpBatches()
  for (const file of files) {
    const name = printable(file.name)
    const unread = noEvidence()
    sources.push(unread)
    unread.gaps = readDocuments(name, file.text(), (document) => {
      if (isOtlp(document)) batches.add(document)
      else if (isReport(document)) sources.push(reportEvidence(document, name))
      else {
        const { evidence, otlp } = transcriptEvidence(document, name)
        sources.push(evidence)
        for (const batch of otlp) batches.add(batch)
      }
    })
  }
  return [...sources, ...otlpEvidence(batches.records())]
}

/** Merges files of any kind that a timeline can be read from. Throws a `TimelineError` that names one of another. */
export function timelineOfFiles(files: readonly SourceFile[]): Timeline {
  const title = titleOf(files.map(({ name }) => name))
  const timeline = assemble(title, evidenceOf(files))
  if (timeline.startedAt || timeline.explorations.length > 0) return timeline
  throw new TimelineError(
    `Nothing in ${printable(title)} is about a model or a tool. It is OTLP, but has no span with ` +
      `gen_ai.operation.name and no Codex event.${timeline.gaps[0] ? ` ${timeline.gaps[0].message}` : ''}`,
  )
}

const conversationOf = (attributes: Attributes): string | undefined =>
  attributes['gen_ai.conversation.id'] ?? attributes['conversation.id']

function otlpEvidence(records: OtlpRecords): Evidence[] {
  const conversations = new Map<string, string>()
  for (const { traceId, attributes } of [...records.spans, ...records.logs]) {
    const conversation = conversationOf(attributes)
    if (traceId && conversation && !conversations.has(traceId)) conversations.set(traceId, conversation)
  }
  const runOf: RunOf = ({ traceId, attributes }) =>
    conversationOf(attributes) ?? conversations.get(traceId ?? '') ?? traceId
  return [genaiEvidence(records, runOf), codexEvidence(records, runOf), { ...noEvidence(), gaps: records.gaps }]
}
