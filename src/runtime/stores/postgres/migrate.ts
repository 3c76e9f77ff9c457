import { tooNew } from '../../errors.ts'
import type { Database, Sql } from './database.ts'
import { noStore, wrongEncoding } from './errors.ts'
import { formatVersion, migrations } from './format.ts'
import { lockKey } from './locks.ts'

/** 0 if there are no tables. It reads the catalogue with the statement's snapshot, where `to_regclass` has a cache. */
async function versionOf(sql: Sql, schema: string): Promise<number> {
  const tables = await sql("SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = 'tableread_format'", [schema])
  if (tables.length === 0) return 0
  const [format] = await sql<{ version: number }>(`SELECT version FROM "${schema}".tableread_format`)
  return format?.version ?? 0
}

/** Brings the tables up to date. If they are, it needs no right to create anything, and takes no lock. */
export async function migrate(db: Database, create: boolean): Promise<void> {
  const { address } = db
  const { schema } = address
  const found = await versionOf(db.sql, schema)
  if (found === formatVersion) return
  if (found === 0 && !create) throw noStore(address)
  await db.transaction(async (sql) => {
    await sql('SELECT pg_advisory_xact_lock($1)', [lockKey(schema, 'format')])
    const version = await versionOf(sql, schema)
    if (version > formatVersion) throw tooNew(address.label, version, formatVersion)
    const [{ encoding = '' } = {}] = await sql<{ encoding: string }>('SELECT getdatabaseencoding() AS encoding')
    if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') throw wrongEncoding(address, encoding)
    // IF NOT EXISTS would ask for the right to create a schema even where one was made for us.
    const schemas = await sql('SELECT 1 FROM pg_namespace WHERE nspname = $1', [schema])
    if (schemas.length === 0) await sql(`CREATE SCHEMA "${schema}"`)
    for (const migration of migrations.slice(version)) await sql(migration(schema))
    await sql(`UPDATE "${schema}".tableread_format SET version = $1`, [formatVersion])
  })
}
