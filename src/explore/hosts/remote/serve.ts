// The engine as a child process: it makes one search after another for a client, until the client's output ends.

import type { Readable, Writable } from 'node:stream'
import type { Part, Script, StepFunction } from '../../../bench/script/format.ts'
import { parseScript, scriptText } from '../../../bench/script/load.ts'
import { reviveFunctions } from '../../../bench/server/control-functions.ts'
import { maskAlso } from '../../../secrets/environment.ts'
import { passes } from '../../report.ts'
import { replayIn } from '../../views/replay.ts'
import { describeReport, noteOn } from '../../views/terminal.ts'
import type { ExploreOptions } from '../in-process/api.ts'
import { searchInProcess } from '../in-process/search.ts'
import { RemoteHost, remoteAgent } from './host.ts'
import { Link } from './link.ts'
import { type RemoteEvent, type RemoteScript, remoteErrorOf, type SearchMessage } from './protocol.ts'

function scriptOf({ name, format, bytes }: RemoteScript, link: Link): Promise<Script> {
  const stepNamed =
    (step: string): StepFunction =>
    (request) =>
      link.call(step, request) as Promise<Part>
  const text = scriptText(Buffer.from(bytes, 'base64'), name)
  return parseScript(text, name, format, (script) => reviveFunctions(script, stepNamed))
}

async function searchFor(message: SearchMessage, link: Link): Promise<RemoteEvent> {
  const { wording, script, hasCheck, place, cwd } = message
  process.chdir(cwd)
  maskAlso(message.variables)
  Object.assign(process.env, message.variables)
  // Blank lines in front of a script only give it the line numbers of the test.
  const subject = [message.origin.subject, script && atob(script.bytes).trim()]
  const origin = { ...message.origin, subject, writeReplay: replayIn.python }
  const options: ExploreOptions = { ...message.options, agent: remoteAgent }
  if (script) options.script = await scriptOf(script, link)
  if (hasCheck) options.check = (run) => link.call('check', run)
  const hostFor = (given: ExploreOptions): RemoteHost => new RemoteHost(given, { link, wording })
  const { report } = await searchInProcess(options, { hostFor, origin, needsWholeScript: true })
  const note = options.replay ? undefined : noteOn(report, place, replayIn.python)
  return { type: 'report', report, passed: passes(report), text: describeReport(report, replayIn.python), note }
}

/** A wrong option is named as the client's users spell it. */
function failureOf(thrown: unknown, { wording }: SearchMessage): RemoteEvent {
  const error = remoteErrorOf(thrown)
  if (thrown instanceof TypeError || thrown instanceof RangeError)
    error.message = error.message.replace(/\b[a-z]+[A-Z]\w+/g, (name) => wording.options[name] ?? name)
  return { type: 'error', error }
}

/** Rejects with a `LinkError` when the client has ended. */
export function serveSearches(input: Readable, output: Writable): Promise<never> {
  const link: Link = new Link(input, output, async (job) => {
    if (job.type !== 'search') return
    link.send(await searchFor(job, link).catch((error) => failureOf(error, job)))
    link.flush()
  })
  return link.ended
}
