import { setTimeout as delay } from 'node:timers/promises'
import { masker } from '../../secrets/masker.ts'
import { hasMoreValuesThan } from '../../text/json-size.ts'
import { excerpt, messageOf, plural } from '../../text/words.ts'
import { ScriptError, VerifyError } from '../script/errors.ts'
import type { Script } from '../script/format.ts'
import type { Gate } from '../script/gates.ts'
import { maxScriptBytes, parseScript, type ScriptFormat, scriptText } from '../script/load.ts'
import { resultOf } from '../script/results.ts'
import { problemsOf } from '../script/verify.ts'
import { type ControlCode, ControlError } from './control-error.ts'
import { sentFiles } from './control-files.ts'
import { RemoteFunctions } from './control-functions.ts'
import type { Session, Sessions } from './control-sessions.ts'
import { sdkVariables } from './sdk-variables.ts'

export const controlRoot = '/_tableread'
/** Followed by a session's id, this is that session's base URL. */
export const playRoot = `${controlRoot}/play/`

/** It rises only when a route changes in a way that would break a client. */
const apiVersion = 1
const defaultWaitMs = 10_000
const maxWaitMs = 600_000

export interface ControlCall {
  sessions: Sessions
  version: string
  origin: string
  /** What stood in the path's places for `*`, decoded. */
  params: string[]
  query: URLSearchParams
  body: Uint8Array | undefined
  /** The client has left. */
  gone: AbortSignal
}

export interface ControlAnswer {
  status: number
  body?: unknown
}

type Action = (call: ControlCall) => ControlAnswer | Promise<ControlAnswer>

function ok(body: unknown): ControlAnswer {
  return { status: 200, body }
}

/** Passes on the bench's own explanation, under a code. */
async function explained<T>(code: ControlCode, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action()
  } catch (error) {
    throw error instanceof ScriptError || error instanceof VerifyError ? new ControlError(code, error.message) : error
  }
}

function sessionOf({ sessions, params: [id = ''] }: ControlCall): Session {
  return sessions.get(id)
}

function gateOf(call: ControlCall): Promise<Gate> {
  return explained('no_gate', () => sessionOf(call).playback.gate(call.params[1] as string))
}

/** A name that is no script file's leaves it to the text, which a program may have made of its own values. */
function formatOf(name: string, text: string): ScriptFormat {
  if (/\.json$/i.test(name)) return 'json'
  if (/\.ya?ml$/i.test(name) || hasMoreValuesThan(1_000_000, text)) return 'yaml'
  try {
    JSON.parse(text)
    return 'serialized'
  } catch {
    return 'yaml'
  }
}

function scriptOf({ query, body }: ControlCall, functions?: RemoteFunctions): Promise<Script> {
  const name = excerpt(query.get('name') || 'script', 200)
  if (!body || body.length > maxScriptBytes) {
    throw new ControlError('too_large', `${name}: a script may be at most 16 MiB.`)
  }
  return explained('bad_script', () => {
    const text = scriptText(body, name)
    return parseScript(text, name, formatOf(query.get('name') ?? '', text), functions?.revive)
  })
}

const create: Action = async (call) => {
  const { id } = call.sessions.open(await scriptOf(call), undefined, { isPosted: true })
  const url = `${call.origin}${playRoot}${id}`
  const controlUrl = `${call.origin}${controlRoot}/sessions/${id}`
  return { status: 201, body: { id, url, controlUrl, env: sdkVariables(url) } }
}

const replace: Action = async (call) => {
  const key = call.query.get('functions')
  const functions = key ? new RemoteFunctions(key) : undefined
  const script = await scriptOf(call, functions)
  const session = sessionOf(call)
  call.sessions.close(session)
  call.sessions.open(script, session.id, { isPosted: true }).functions = functions
  return { status: 204 }
}

const remove: Action = (call) => {
  call.sessions.close(sessionOf(call))
  return { status: 204 }
}

const oneRequest: Action = (call) => {
  const { requests } = sessionOf(call).playback
  const number = call.params[1] as string
  const request = requests[Number(number) - 1]
  if (request) return ok(request)
  const sofar = `${plural(requests.length, 'request')} came so far, numbered from 1`
  throw new ControlError('no_request', `There is no request ${excerpt(number)}: ${sofar}.`)
}

const result: Action = (call) =>
  explained('no_result', () => ok(resultOf(sessionOf(call).playback, call.params[1] as string)))

const verify: Action = (call) => {
  const { playback, isPosted } = sessionOf(call)
  const isOwn = !isPosted && call.body?.length === 0
  const problems = problemsOf(playback, isOwn ? process.cwd() : sentFiles(call.body))
  const expected = Object.entries(playback.script.expect.files ?? {})
  const files = expected.map(([path, text]) => ({ path, wantsText: text !== false }))
  return ok({
    passed: problems.length === 0,
    problems,
    message: problems.join('\n\n'),
    ...(files.length > 0 && { files }),
  })
}

const release: Action = async (call) => {
  const gate = await gateOf(call)
  gate.release()
  return { status: 204 }
}

function waitMsOf({ query }: ControlCall): number {
  const typed = query.get('timeoutMs') ?? `${defaultWaitMs}`
  if (/^\d+$/.test(typed) && Number(typed) <= maxWaitMs) return Number(typed)
  throw new ControlError('bad_request', `timeoutMs must be a whole number from 0 to ${maxWaitMs}.`)
}

function functionsOf(call: ControlCall): RemoteFunctions {
  const { functions } = sessionOf(call)
  if (functions && functions.key === call.params[1]) return functions
  throw new ControlError('gave_up', 'The session is not playing the script that has these functions.')
}

const nextFunctionCall: Action = async (call) => {
  const over = new AbortController()
  const timer = setTimeout(() => over.abort(), waitMsOf(call))
  try {
    const next = await functionsOf(call).next(AbortSignal.any([over.signal, call.gone]))
    return next ? ok(next) : { status: 204 }
  } finally {
    clearTimeout(timer)
  }
}

const answerFunctionCall: Action = async (call) => {
  const { readJson } = await import('../script/json-script.ts')
  let answer: unknown = { error: 'a reply may be at most 16 MiB.' }
  try {
    const { body } = call
    if (body && body.length <= maxScriptBytes) answer = readJson(scriptText(body, 'reply'), 'reply', true).data
  } catch (error) {
    answer = { error: messageOf(error) }
  }
  functionsOf(call).answer(Number(call.params[2]), answer)
  return { status: 204 }
}

function waitFor(event: 'reached' | 'aborted'): Action {
  return async (call) => {
    const waitMs = waitMsOf(call)
    const gate = await gateOf(call)
    const done = new AbortController()
    const timer = delay(waitMs, false, { signal: AbortSignal.any([done.signal, call.gone]) })
    const waiting = Promise.race([gate[event].then(() => true), timer]).finally(() => done.abort())
    if (await explained('gave_up', () => waiting)) return ok({ [event]: true })
    const what = event === 'reached' ? 'No reply reached' : 'No client gave up at'
    throw new ControlError('timeout', `${what} the gate "${excerpt(call.params[1] as string)}" within ${waitMs} ms.`)
  }
}

/** By path from `controlRoot`, then by method. */
export const controlRoutes: Readonly<Record<string, Readonly<Record<string, Action>>>> = {
  '': { GET: ({ version }) => ok({ name: 'tableread', version, api: apiVersion }) },
  '/sessions': { POST: create },
  '/sessions/*': { DELETE: remove },
  '/sessions/*/script': { PUT: replace },
  '/sessions/*/requests': { GET: (call) => ok({ requests: sessionOf(call).playback.requests }) },
  '/sessions/*/requests/*': { GET: oneRequest },
  '/sessions/*/tool-calls': { GET: (call) => ok({ toolCalls: masker().data(sessionOf(call).playback.toolCalls) }) },
  '/sessions/*/embeddings': { GET: (call) => ok({ embeddings: sessionOf(call).playback.embeddings }) },
  '/sessions/*/functions/*': { GET: nextFunctionCall },
  '/sessions/*/functions/*/*': { POST: answerFunctionCall },
  '/sessions/*/results/*': { GET: result },
  '/sessions/*/gates/*/reached': { GET: waitFor('reached') },
  '/sessions/*/gates/*/aborted': { GET: waitFor('aborted') },
  '/sessions/*/gates/*/release': { POST: release },
  '/sessions/*/verify': { GET: verify, POST: verify },
}
