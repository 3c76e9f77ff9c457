// Notices the real I/O that an agent does outside its tools, so that the explorer can wait for it: files, HTTP requests,
// child processes, and questions sent down a socket or a pipe. Each becomes a job that can say whether it is still busy.

import { createHook, type HookCallbacks } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { ClientRequest } from 'node:http'
import { Socket } from 'node:net'
import { basename } from 'node:path'
import { parseObject } from '../../../model/fields.ts'
import type { Activity } from './activity.ts'
import { onRelease, replace } from './replace.ts'
import { currentContext, currentScope } from './scope.ts'

const fileResources = new Set(['FSREQCALLBACK', 'FSREQPROMISE', 'FILEHANDLECLOSEREQ'])

/** These do not report their end, or cannot be told from their synchronous forms. */
const unseenResources: Record<string, string> = {
  GETADDRINFOREQWRAP: 'a network connection',
  WORKER: 'a worker thread',
  ZLIB: 'compression',
  HASHREQUEST: 'asynchronous crypto',
  PBKDF2REQUEST: 'asynchronous crypto',
  SCRYPTREQUEST: 'asynchronous crypto',
  SIGNREQUEST: 'asynchronous crypto',
  CIPHERREQUEST: 'asynchronous crypto',
}

/** A longer real timer is a watchdog, or a wait that only virtual time makes affordable. */
const maxSleepMs = 1000

/** The fields of Node's `Timeout` that say when it is due, and whether it still is. */
interface RealTimer {
  _idleTimeout: number
  _destroyed: boolean
  _repeat: unknown
  hasRef(): boolean
}

function watchTimer(activity: Activity, timer: RealTimer): void {
  if (timer._idleTimeout > maxSleepMs || timer._repeat) activity.hasRealTimer = true
  else activity.add({ what: 'a real timer', isBusy: () => !timer._destroyed && timer.hasRef() })
}

const openFileRequests = new Map<number, Activity>()

const hook = createHook({
  init(asyncId, type, _, resource) {
    const context = type === 'PROMISE' ? undefined : currentContext()
    if (context?.network === 'watched' && type === 'ZLIB') context.scope.activity.unseen ??= unseenResources[type]
    if (!context || context.isReal) return
    const { activity } = context.scope
    if (fileResources.has(type)) {
      activity.fileRequests++
      activity.usedFiles = true
      openFileRequests.set(asyncId, activity)
    } else if (type !== 'Immediate') {
      if (type === 'Timeout') watchTimer(activity, resource as RealTimer)
      activity.unseen ??= unseenResources[type]
      return
    }
    activity.started++
    activity.notePause()
  },
  after(asyncId) {
    const activity = openFileRequests.get(asyncId)
    if (!activity) return
    openFileRequests.delete(asyncId)
    activity.started++
    activity.fileRequests--
  },
  // Newer than our oldest Node, which ignores it and is slower.
  trackPromises: false,
} as HookCallbacks)

const openRequests = new WeakSet<object>()
/** For a child's stdin: how much the child had printed at the last write, or "rpc" if its answers are counted. */
const lastQuestions = new WeakMap<object, number | 'rpc'>()
const liveChildren = new Set<ChildProcess>()
/** JSON-RPC requests that have gone down a pipe, as to an MCP server, the oldest first. */
const openCalls = new Set<{ id: unknown; pipe: Socket }>()
const partialLines = new WeakMap<object, string>()

function printedBy({ stdout }: ChildProcess): number {
  return (stdout as Socket | null)?.bytesRead ?? 0
}

function watchChild(activity: Activity, child: ChildProcess): void {
  let isClosed = false
  // It is published before it has its streams, or its name.
  child.once('close', () => {
    isClosed = true
    liveChildren.delete(child)
  })
  liveChildren.add(child)
  // Later arguments may be new in each run, as a temporary directory is.
  const what = (): string => {
    const args = child.spawnargs.slice(1)
    const named = args.slice(0, args.findIndex((arg) => !arg.startsWith('-')) + 1)
    return `the process ${[basename(child.spawnfile ?? ''), ...named].join(' ')}`
  }
  const isAlive = (): boolean => !isClosed && child.pid !== undefined
  // One that is asked nothing is waited for until it ends. One that is asked something is a server.
  const isBusy = (): boolean => {
    const printed = child.stdin && !child.stdin.writableEnded ? lastQuestions.get(child.stdin) : undefined
    return isAlive() && (printed === undefined || printed === printedBy(child))
  }
  activity.children.push({ what, isAlive, kill: () => child.kill('SIGKILL') })
  activity.add({
    get what() {
      return what()
    },
    isBusy,
  })
}

function messagesIn(lines: readonly string[]): Record<string, unknown>[] {
  return lines.map(parseObject).filter((message) => message !== undefined)
}

function watchPipe(activity: Activity, pipe: Socket, text: string): void {
  const messages = text.includes('"jsonrpc"') ? messagesIn(text.split('\n')) : []
  const child = liveChildren.values().find(({ stdin }) => stdin === pipe)
  if (child) lastQuestions.set(pipe, messages.length > 0 ? 'rpc' : printedBy(child))
  if (child && messages.length === 0) {
    const printed = printedBy(child)
    activity.add({ what: 'an answer from a process', isBusy: () => !pipe.destroyed && printed === printedBy(child) })
  }
  for (const { id, method } of messages.filter((message) => 'id' in message && 'method' in message)) {
    const call = { id, pipe }
    openCalls.add(call)
    activity.add({ what: `the answer to ${method}`, isBusy: () => openCalls.has(call) && !pipe.destroyed })
  }
}

function readAnswers(pipe: Socket, chunk: unknown): void {
  const lines = `${partialLines.get(pipe) ?? ''}${chunk ?? '\n'}`.split('\n')
  partialLines.set(pipe, lines.pop() as string)
  for (const message of messagesIn(lines)) {
    for (const call of openCalls) if (call.pipe.destroyed) openCalls.delete(call)
    const answered = 'method' in message ? undefined : openCalls.values().find(({ id }) => id === message.id)
    if (answered) openCalls.delete(answered)
  }
}

function watchSockets(): void {
  replace(Socket.prototype, 'write', {
    apply(original, socket: Socket, args) {
      const activity = socket === process.stdout || socket === process.stderr ? undefined : currentScope()?.activity
      if (activity && !socket.readable && !socket.connecting) watchPipe(activity, socket, String(args[0]))
      else if (activity) {
        const { bytesRead } = socket
        activity.add({
          what: 'an answer on a socket',
          isBusy: () => !socket.destroyed && socket.bytesRead === bytesRead,
        })
      }
      return Reflect.apply(original, socket, args)
    },
  })
  replace(Socket.prototype, 'connect', {
    apply(original, socket: Socket, args) {
      currentScope()?.activity.add({ what: 'a connection', isBusy: () => socket.connecting })
      return Reflect.apply(original, socket, args)
    },
  })
  replace(Socket.prototype, 'push', {
    apply(original, socket: Socket, args) {
      if (openCalls.size > 0 && !socket.remotePort) readAnswers(socket, args[0])
      return Reflect.apply(original, socket, args)
    },
  })
}

interface UndiciMessage {
  request: { origin: unknown; method: string }
  response: { headers: unknown[] }
}

const listeners: Record<string, (message: never) => unknown> = {
  child_process({ process: child }: { process: ChildProcess }) {
    const activity = currentScope()?.activity
    if (activity) watchChild(activity, child)
  },
  'http.client.request.created'({ request }: { request: ClientRequest }) {
    const activity = currentScope()?.activity
    if (!activity) return
    openRequests.add(request)
    request.once('close', () => openRequests.delete(request))
    // The body may have come whole and never be read.
    const isBusy = (): boolean =>
      openRequests.has(request) && !(request as { res?: { complete: boolean } }).res?.complete
    activity.add({ what: `an HTTP request to ${request.host}`, isBusy })
  },
  'undici:request:create'({ request }: UndiciMessage) {
    const context = currentContext()
    if (context?.network !== 'watched' && !currentScope()) return
    openRequests.add(request)
    context?.scope.activity.add({
      what: `an HTTP request to ${request.origin}`,
      isBusy: () => openRequests.has(request),
    })
  },
  // A subscription to events never ends.
  'undici:request:headers': ({ request, response }: UndiciMessage) =>
    request.method === 'GET' && response.headers.join().includes('text/event-stream') && openRequests.delete(request),
  'undici:request:trailers': ({ request }: UndiciMessage) => openRequests.delete(request),
  'undici:request:error': ({ request }: UndiciMessage) => openRequests.delete(request),
}

/** Call it once for as long as the globals are held. */
export function watchRealIo(): void {
  watchSockets()
  hook.enable()
  onRelease(() => hook.disable())
  for (const [name, listener] of Object.entries(listeners) as [string, (message: unknown) => void][]) {
    subscribe(name, listener)
    onRelease(() => unsubscribe(name, listener))
  }
}
