import { compile } from '../script/compile.ts'
import { ScriptError } from '../script/errors.ts'
import { type RecordedRequest, type Recording, recordingOf } from './recording.ts'
import { isTranscript, readTranscript } from './transcript.ts'

/** The script that gives the replies of a transcript again. `name` is for messages. */
export function recordingOfTranscript(document: unknown, name: string): Recording {
  if (!isTranscript(document)) {
    throw new ScriptError(`${name} is not a transcript. "tableread run --transcript" and "tableread eval" write them.`)
  }
  const refuse = (why: string): ScriptError => new ScriptError(`${name} is a transcript${why}`)
  const { setup, requests, instructions, tools } = readTranscript(document, refuse)
  const takes = requests.map(
    (each): RecordedRequest => ({
      ...each,
      instructions: instructions[each.instructions ?? -1],
      tools: tools[each.tools] ?? [],
      items: [],
    }),
  )
  try {
    const recording = recordingOf(takes, setup)
    compile(recording.script)
    return recording
  } catch (error) {
    throw error instanceof ScriptError ? refuse(`, but it is damaged: ${error.message}`) : error
  }
}
