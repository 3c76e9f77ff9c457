import { excerpt, messageOf } from '../../../text/words.ts'
import { RuntimeError } from '../../errors.ts'
import type { Address } from './address.ts'

// https://www.postgresql.org/docs/current/errcodes-appendix.html

/** The SQLSTATE, if the server itself refused. */
function sqlStateOf(error: unknown): string | undefined {
  return error instanceof Error && 'severity' in error ? (error as { code?: string }).code : undefined
}

/** The server is starting, stopping or crowded, or has given up on this connection or transaction. */
export function isPassing(error: unknown): boolean {
  return /^(08|57P0[1235]|53300|40001|40P01|25P03)/.test(sqlStateOf(error) ?? '')
}

/** The driver and the network fail with plain errors, many of which have no code. */
export function isConnectionLoss(error: unknown): boolean {
  return !sqlStateOf(error) && error instanceof Error && ['Error', 'AggregateError'].includes(error.name)
}

export function noStore({ label }: Address): RuntimeError {
  return new RuntimeError('store_unavailable', `There is no store at ${label}. Check the URL and its ?schema=.`)
}

export function wrongEncoding({ label }: Address, encoding: string): RuntimeError {
  const problem = `The database of ${label} has the encoding ${encoding}, which cannot hold every text`
  return new RuntimeError('store_unavailable', `${problem}. Use one that was created with ENCODING 'UTF8'.`)
}

function cureFor(state: string | undefined, { schema }: Address): string {
  if (!state) return 'Check the host, the port, the password and sslmode in the URL, and that the server is running'
  if (state.startsWith('28')) return "Check the user and the password in the URL, and the server's pg_hba.conf"
  const cures: Record<string, string> = {
    '3D000': 'Create the database, or correct its name in the URL',
    '42501': `Give this user CREATE on the database, or the use of the schemas ${schema} and ${schema}_queue and their tables`,
    '42P07': 'Something else has a table of that name. Give the store a schema of its own, with ?schema=NAME',
    '25006': 'Connect to the primary, not to a replica',
  }
  return cures[state] ?? 'What was recorded is safe. Check the server, then resume'
}

/** What the driver threw, as a `RuntimeError`. Anything else is given back as it is. */
export function storeError(address: Address, cause: unknown): unknown {
  const state = sqlStateOf(cause)
  if (!state && !isConnectionLoss(cause)) return cause
  const store = `The store ${address.label}`
  const said = excerpt(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause), 200)
  if (state === '53100') {
    const cure = 'What was recorded is safe. Make room, then resume.'
    return new RuntimeError('store_full', `${store} cannot grow (${said}). ${cure}`, { cause })
  }
  // The statements are fixed, so one that names nothing has met changed tables.
  if (state && /^(XX00[12]|42P01|42703)$/.test(state)) {
    return new RuntimeError('store_damaged', `${store} is damaged (${said}). Restore it from a backup.`, { cause })
  }
  return new RuntimeError('store_unavailable', `${store} cannot be used (${said}). ${cureFor(state, address)}.`, {
    cause,
  })
}

async function peer<Module>(name: string, purpose: string, loading: Promise<Module>): Promise<Module> {
  return loading.catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ERR_MODULE_NOT_FOUND') throw cause
    const message = `${purpose} needs the package "${name}". Run: npm install pg@8 pg-boss@12`
    throw new RuntimeError('store_unavailable', message, { cause })
  })
}

export function loadPg(): Promise<typeof import('pg')> {
  return peer('pg', 'A PostgreSQL store', import('pg'))
}

export function loadPgBoss(): Promise<typeof import('pg-boss')> {
  return peer('pg-boss', 'A store that has workers', import('pg-boss'))
}
