import { realpath, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import type { Command } from 'commander'
import type { Recording } from '../bench/record/recording.ts'
import { masker } from '../secrets/masker.ts'
import { excerpt, messageOf, printable } from '../text/words.ts'
import { UsageError } from './exit.ts'
import { InputLimit } from './input-limit.ts'
import { examples } from './options.ts'

interface ExportOptions {
  out: string
  store?: string
  force?: boolean
}

/** The file itself, or the one in an eval's trial folder. */
async function transcriptAt(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined)
  if (!stats) throw new UsageError(`"${printable(path)}" does not exist. If it is a run's id, add --store PATH.`)
  if (!stats.isDirectory()) return path
  const file = join(path, 'transcript.json')
  if (await stat(file).catch(() => undefined)) return file
  const cure = 'Name one trial of an agent whose model calls went through tableread, as in RESULTS/trials/TASK/1.'
  throw new UsageError(`${printable(path)} has no transcript.json. ${cure}`)
}

async function fromTranscript(path: string): Promise<Recording> {
  const { recordingOfTranscript } = await import('../bench/record/from-transcript.ts')
  const refuse = (why: string): UsageError => new UsageError(`${printable(path)} ${why}`)
  const text = (await new InputLimit().readFile(path))()
  if (text.startsWith('SQLite format 3')) throw refuse('is a store. Name a run in it: --store PATH RUN.')
  if (text.includes('\0')) throw refuse('is not UTF-8 text. It may be UTF-16 or compressed.')
  let document: unknown
  try {
    document = JSON.parse(text)
  } catch (error) {
    throw refuse(`is not a transcript, because it is not JSON: ${excerpt(messageOf(error))}`)
  }
  return recordingOfTranscript(document, printable(path))
}

async function fromStore(where: string, id: string): Promise<Recording> {
  const { recordingOfRun } = await import('./export-run.ts')
  const { withStore } = await import('./open-store.ts')
  const { readRun } = await import('./stored-runs.ts')
  return withStore(where, async (store) => recordingOfRun((await readRun(store, id)).facts))
}

async function exportScript(source: string, { out, store, force }: ExportOptions): Promise<void> {
  const { ScriptFile } = await import('../bench/record/script-file.ts')
  const input = store ?? (await transcriptAt(source))
  const [from, to] = await Promise.all([input, out].map((path) => realpath(path).catch(() => undefined)))
  if (from && from === to) throw new UsageError('The script would replace its source. Give --out another name.')
  const recording = await (store === undefined ? fromTranscript(input) : fromStore(store, source))
  if (recording.places.length === 0) {
    throw new UsageError([...recording.notes, `${printable(source)} holds no reply, so there is no script.`].join('\n'))
  }
  const origin = store === undefined ? basename(input) : `the run ${source}`
  const file = new ScriptFile(out, `Exported by tableread from ${origin}.`, { force })
  console.error(file.save(masker().data(recording)).join('\n'))
}

export function register(program: Command): void {
  program
    .command('export')
    .description('make a script from a transcript, an eval trial or a stored run')
    .argument('<source>', "a transcript or a trial's folder; with --store, a run's id")
    .requiredOption('--out <file>', 'the script to write, as YAML or .json')
    .option('--store <path-or-url>', 'read the run from this SQLite file or PostgreSQL URL')
    .option('--force', 'replace the file if it exists')
    .addHelpText(
      'after',
      examples(
        'tableread export run.json --out bug.yaml',
        'tableread export results/trials/fix-total/2 --out bug.yaml',
        'tableread export order-42 --store runs.db --out bug.yaml',
      ),
    )
    .action(exportScript)
}
