import { unescape as decode } from 'node:querystring'
import { excerpt, messageOf } from '../../text/words.ts'
import type { Connection, Handler, Incoming } from './connection.ts'
import { ControlError } from './control-error.ts'
import { guardedOrigin } from './control-guard.ts'
import { type ControlAnswer, controlRoot, controlRoutes, playRoot } from './control-routes.ts'
import { fileSessionId, type Sessions } from './control-sessions.ts'

export interface ControlOptions {
  /** The package's version. */
  version: string
  /** The address or name that the server listens on. */
  host: string
}

const playPath = new RegExp(`^${playRoot}([^/?]*)(.*)$`)
const controlPath = new RegExp(`^${controlRoot}(/[^?]*)?(?:\\?(.*))?$`)
const routes = Object.entries(controlRoutes).map(([path, actions]) => ({
  pattern: new RegExp(`^${path.replaceAll('*', '([^/]+)')}/?$`),
  actions,
}))

function send(connection: Connection, { status, body }: ControlAnswer): void {
  const text = body === undefined ? '' : `${JSON.stringify(body)}\n`
  connection.head(status, {
    ...(text && { 'content-type': 'application/json; charset=utf-8' }),
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  })
  connection.end(text)
}

/** Serves the control API, each session under its base URL, and the file's script everywhere else. */
export function controlHandler(sessions: Sessions, { version, host }: ControlOptions): Handler {
  const control = async (incoming: Incoming, path: string, query: string, gone: AbortSignal) => {
    const origin = guardedOrigin(incoming.headers, host)
    const asked = `${incoming.method} ${controlRoot}${excerpt(path)}`
    for (const { pattern, actions } of routes) {
      const params = pattern.exec(path)?.slice(1).map(decode)
      if (!params) continue
      const action = actions[incoming.method]
      if (!action) throw new ControlError('wrong_method', `There is no ${asked}. Use ${Object.keys(actions)}.`)
      return action({ sessions, version, origin, params, query: new URLSearchParams(query), body: incoming.body, gone })
    }
    throw new ControlError('no_route', `The control API has no route for ${asked}.`)
  }

  return async (incoming, connection) => {
    try {
      const [, id, rest] = playPath.exec(incoming.target) ?? []
      if (id !== undefined) {
        // A pooled socket would outlive its test, and in Python that test's event loop. An oversized body is still
        // arriving, and a close would keep its client from reading the refusal.
        if (incoming.body) connection.forbidReuse()
        // The session sees the path that it would see on a server of its own.
        return sessions.get(id).handler.handle({ ...incoming, target: rest || '/' }, connection)
      }
      const [isControl, path = '', query = ''] = controlPath.exec(incoming.target) ?? []
      if (!isControl) return sessions.get(fileSessionId).handler.handle(incoming, connection)
      send(connection, await control(incoming, path, query, connection.gone))
    } catch (error) {
      if (connection.isGone) return
      const { status, code, message } =
        error instanceof ControlError
          ? error
          : new ControlError('bug', `This is a bug in tableread: ${messageOf(error)}`)
      send(connection, { status, body: { error: { code, message } } })
    }
  }
}
