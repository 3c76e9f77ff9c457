import { DatabaseSync } from 'node:sqlite'
import { call } from 'tableread'
import { describe, expect, test } from 'vitest'
import { ask, ids, search, user } from './chat.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const lazy = (work) => ({
  // biome-ignore lint/suspicious/noThenProperty: a query builder runs when it is awaited
  then: (...handlers) =>
    Promise.resolve()
      .then(work)
      .then(...handlers),
})

/** Each shape has `create(rows)`, and the agent's way to `add` a row and to get `all` of them. */
const shapes = {
  'Prisma, with proxies and lazy promises': {
    create(rows) {
      const model = { create: ({ data }) => lazy(() => rows.push(data)), findMany: () => lazy(() => [...rows]) }
      return new Proxy(
        {},
        { get: (_, key) => (key === 'message' ? new Proxy({}, { get: (_, k) => model[k] }) : undefined) },
      )
    },
    add: (db, data) => db.message.create({ data }),
    all: (db) => db.message.findMany(),
    write: 'db.message.create',
  },
  'a batch of lazy promises': {
    create: (rows) => ({
      message: { create: (row) => lazy(() => rows.push(row)), findMany: () => lazy(() => [...rows]) },
      $transaction: (queries) => Promise.all(queries),
    }),
    add: (db, row) => db.$transaction([db.message.create(row)]),
    all: (db) => db.message.findMany(),
    write: 'db.$transaction',
  },
  'a transaction with a callback': {
    create: (rows) => ({
      async transaction(work) {
        const added = []
        await work({ insert: async (row) => added.push(row) })
        rows.push(...added)
      },
      all: async () => [...rows],
    }),
    add: (db, row) => db.transaction((tx) => tx.insert(row)),
    write: 'db.transaction',
  },
  "Drizzle's builders": {
    create: (rows) => ({
      insert: () => ({ values: (row) => lazy(() => rows.push(row)) }),
      select: () => ({ from: () => lazy(() => [...rows]) }),
    }),
    add: (db, row) => db.insert('messages').values(row),
    all: (db) => db.select().from('messages'),
    write: 'db.insert().values',
  },
  'knex, a function whose builder returns itself': {
    create: (rows) => () => {
      let row: unknown
      const builder = lazy(() => (row ? rows.push(row) : [...rows]))
      return Object.assign(builder, {
        insert(given) {
          row = given
          return builder
        },
      })
    },
    add: (db, row) => db('messages').insert(row),
    all: (db) => db('messages'),
    write: 'db().insert',
  },
  'postgres.js, a tag that gives a subclass of Promise': {
    create(rows) {
      class Query extends Promise {
        static [Symbol.species] = Promise
        // biome-ignore lint/suspicious/noThenProperty: it runs when it is awaited
        then(...handlers) {
          return lazy(this.work).then(...handlers)
        }
      }
      return (_, row) => Object.assign(new Query(() => {}), { work: () => (row ? rows.push(row) : [...rows]) })
    },
    add: (sql, row) => sql`INSERT ${row}`,
    all: (sql) => sql`SELECT`,
    write: 'db',
  },
  "pg's pool and client": {
    create(rows) {
      const query = (_, values = []) => Promise.resolve({ rowCount: rows.push(...values), rows: [...rows] })
      return { query, connect: () => Promise.resolve({ query, release() {} }) }
    },
    async add(pool, row) {
      const client = await pool.connect()
      await client.query('INSERT', [row]).finally(() => client.release())
    },
    all: async (pool) => (await pool.query('SELECT')).rows,
    write: 'db.connect().query',
  },
  "Mongo's collections and cursors": {
    create: (rows) => ({
      collection: () => ({
        insertOne: async (row) => rows.push(row),
        find: () => ({
          async *[Symbol.asyncIterator]() {
            yield* rows
          },
        }),
      }),
    }),
    add: (db, row) => db.collection('messages').insertOne(row),
    all: (db) => Array.fromAsync(db.collection('messages').find()),
    write: 'db.collection().insertOne',
  },
  'frozen objects': {
    create: (rows) =>
      Object.freeze({ table: Object.freeze({ add: async (row) => rows.push(row) }), all: async () => [...rows] }),
    add: (db, row) => db.table.add(row),
    write: 'db.table.add',
  },
  'a member that cannot be redefined': {
    create: (rows) =>
      Object.defineProperty({ all: async () => [...rows] }, 'table', { value: { add: async (row) => rows.push(row) } }),
    add: (db, row) => db.table.add(row),
    write: 'db.table.add',
  },
  'private fields behind a getter': {
    create(rows) {
      class Table {
        #rows = rows
        async add(row) {
          this.#rows.push(row)
        }
      }
      return new (class {
        #table = new Table()
        get table() {
          return this.#table
        }
        all = async () => [...rows]
      })()
    },
    add: (db, row) => db.table.add(row),
    write: 'db.table.add',
  },
  'a Map of tables': {
    create: (rows) => new Map([['messages', { add: async (row) => rows.push(row), all: async () => [...rows] }]]),
    add: (db, row) => db.get('messages').add(row),
    all: (db) => db.get('messages').all(),
    write: 'db.get().add',
  },
  'a Map of tables that is walked': {
    create: (rows) => ({
      tables: new Map([['m', { add: async (row) => rows.push(row) }]]),
      all: async () => [...rows],
    }),
    async add(db, row) {
      for (const [, table] of db.tables) await table.add(row)
    },
    write: expect.stringMatching(/\.add$/),
  },
  'records that inherit their save': {
    create(rows) {
      class Model {
        async save() {
          rows.push(this.row)
        }
      }
      return { findAll: async () => [new (class extends Model {})()], all: async () => [...rows] }
    },
    async add(db, row) {
      const [record] = await db.findAll()
      await Object.assign(record, { row }).save()
    },
    write: 'db.findAll().0.save',
  },
  'methods that are taken off their object': {
    create: (rows) => ({ add: (row) => Promise.resolve(rows.push(row)), all: () => Promise.resolve([...rows]) }),
    add: ({ add }, row) => add.call(undefined, row),
    write: 'db.add',
  },
  'data that is cloned': {
    create: (rows) => ({
      add: async (row) => rows.push(row),
      load: async () =>
        new (class {
          rows = [...rows]
        })(),
    }),
    all: async (db) => structuredClone(await db.load()).rows,
    write: 'db.add',
  },
}

/** The careless one stores a reply only together with its result. */
function agentOn({ create, add = (db, row) => db.add(row), all = (db) => db.all() }, isCareful, options?) {
  return (world) => {
    const db = world.durable('db', () => create([]), options)
    const refund = world.tool('refund', () => 'Paid.')
    async function drive(input, signal, isResume) {
      const messages = await all(db)
      const keep = async (message) => messages.push(message) && (await add(db, message))
      if (!isResume || messages.length === 0) await keep(user(input))
      for (;;) {
        const last = messages.at(-1)
        const reply = last.role === 'assistant' ? last : await ask(world, messages, { tools: ['refund'], signal })
        const [wanted] = reply.tool_calls ?? []
        if (reply !== last && (isCareful || !wanted)) await keep(reply)
        if (!wanted) return
        const outcome = reply === last && (await world.outcomeOf({ name: 'refund', args: { order: 42 } }))
        const content = outcome.tookEffect ? outcome.result : await refund({ order: 42 })
        if (messages.at(-1) !== reply) await keep(reply)
        await keep({ role: 'tool', tool_call_id: wanted.id, content })
      }
    }
    const send = (input, { signal }) => drive(input, signal, false)
    return { send, resume: (input, { signal }) => drive(input, signal, true) }
  }
}

const crashed = (agent) => search({ script, agent, inject: ['crash'] })

describe.each(Object.entries(shapes))('a store like %s', (_, shape) => {
  test('is crashed at its writes, which a careful agent survives', async () => {
    const report = await crashed(agentOn(shape, true))
    expect(report).toMatchObject({ status: 'complete', failures: [] })
    expect(report.coverage.writes).toContainEqual(shape.write)
  })

  test('shows a refund that is paid twice', async () => {
    expect(ids((await crashed(agentOn(shape, false))).failures)).toContain('effect-once:refund:crash')
  })
})

test.each(['findMany', 'message.findMany'])('the read %s is no place to crash', async (read) => {
  const [prisma] = Object.values(shapes)
  const { coverage } = await crashed(agentOn(prisma, true, { reads: [read] }))
  expect(coverage.writes).toEqual(['db.message.create'])
})

test('a synchronous store is named as unchecked', async () => {
  const create = (rows) => ({ add: (row) => rows.push(row), all: () => [...rows] })
  const { unchecked } = await crashed(agentOn({ create }, true, { reads: ['all'] }))
  expect(unchecked.map(({ what }) => what)).toContain('a crash between calls of db.add')
})

test("an agent that works inside a store's callback keeps its virtual time", async () => {
  const agent = (world) => {
    const db = world.durable('db', () => ({ withLock: async (work) => await work() }))
    return (input, { signal }) => db.withLock(() => ask(world, [user(input)], { signal, retries: 1 }))
  }
  const report = await search({ script: ['Done.'], agent, replay: ['request 1: rate_limit'] })
  expect(report).toMatchObject({ status: 'bounded', failures: [] })
}, 10_000)

test.each([
  ['a Map of tables', 'get', 'db.get().add'],
  ['records that inherit their save', 'findAll', 'db.findAll().0.save'],
])('in %s, what the read %s returns still writes', async (name, read, write) => {
  expect((await crashed(agentOn(shapes[name], true, { reads: [read] }))).coverage.writes).toContain(write)
})

test("a builder that ends with a read's name still writes", async () => {
  const create = (rows) => ({
    insert: (row) => ({ select: () => lazy(() => rows.push(row)) }),
    select: () => ({ limit: () => lazy(() => [...rows]) }),
  })
  const shape = { create, add: (db, row) => db.insert(row).select(), all: (db) => db.select().limit(9) }
  expect((await crashed(agentOn(shape, true, { reads: ['select'] }))).coverage.writes).toEqual(['db.insert().select'])
})

test('a connection that is lent to a callback is a store too', async () => {
  const create = (rows) => ({ use: async (work) => work({ add: async (row) => rows.push(row) }), all: () => [...rows] })
  const shape = { create, add: (db, row) => db.use((connection) => connection.add(row)) }
  expect((await crashed(agentOn(shape, true))).coverage.writes).toEqual(['db.use', 'db.use().add'])
})

test('a prepared statement is named as unchecked', async () => {
  function create() {
    const db = new DatabaseSync(':memory:')
    db.exec('CREATE TABLE messages (json)')
    return db
  }
  const add = (db, row) => db.prepare('INSERT INTO messages VALUES (?)').run(JSON.stringify(row))
  const all = (db) =>
    db
      .prepare('SELECT json FROM messages')
      .all()
      .map(({ json }) => JSON.parse(json))
  const { unchecked } = await crashed(agentOn({ create, add, all }, true, { reads: ['all'] }))
  expect(unchecked.map(({ what }) => what)).toContain('a crash between calls of db.prepare().run')
})

test('a store knows a class and a listener again', async () => {
  class Row {}
  const known = new Set<unknown>([Row])
  const create = (rows) => ({
    all: async () => [...rows],
    on: (listener) => known.add(listener),
    add: async (row, ...keys) =>
      keys.every((key) => known.has(key)) ? rows.push(row) : Promise.reject(new Error('Unknown.')),
  })
  function add(db, row) {
    const listener = () => {}
    db.on(listener)
    return db.add(row, Row, listener)
  }
  expect(await crashed(agentOn({ create, add }, true))).toMatchObject({ status: 'complete', failures: [] })
})

test.each([
  ['commits each row', 'COMMIT', []],
  ['never commits', 'SELECT 1', ['effect-once:refund:crash']],
])('a crash undoes the open transaction of an agent that %s', async (_, ending, twice) => {
  function create() {
    const db = new DatabaseSync(':memory:')
    db.exec('CREATE TABLE messages (json)')
    return { isOpen: () => db.isTransaction, query: async (sql, ...values) => db.prepare(sql).all(...values) }
  }
  async function add(db, row) {
    if (!db.isOpen()) await db.query('BEGIN')
    await db.query('INSERT INTO messages VALUES (?)', JSON.stringify(row))
    await db.query(ending)
  }
  const all = async (db) => (await db.query('SELECT json FROM messages')).map(({ json }) => JSON.parse(json))
  const { failures } = await crashed(agentOn({ create, add, all }, true, { reads: ['isOpen'] }))
  expect(ids(failures).filter((id) => twice.length === 0 || id.startsWith('effect-once'))).toEqual(twice)
})

/** A client of a server, which cannot be asked whether it is in a transaction. */
function client() {
  const rows = []
  let committed = 0
  const query = async (statement, row) => {
    const text = statement.text ?? statement
    if (row) rows.push(row)
    if (text.endsWith('COMMIT')) committed = rows.length
    if (text === 'ROLLBACK') rows.length = committed
  }
  const [commit, rollback] = ['COMMIT', 'ROLLBACK'].map((text) => async () => query(text))
  return { query, beginTransaction: async () => {}, commit, rollback, all: async () => [...rows] }
}

function sqlite(...first) {
  const db = new DatabaseSync(':memory:')
  for (const statement of [...first, 'CREATE TABLE messages (json)']) db.exec(statement)
  const rows = () => db.prepare('SELECT json FROM messages').all()
  return {
    db,
    begin: async () => db.isTransaction || db.exec('BEGIN'),
    query: async (_, row) => void db.prepare('INSERT INTO messages VALUES (?)').run(JSON.stringify(row)),
    all: async () => rows().map(({ json }) => JSON.parse(json)),
  }
}

test.each([
  ['with options', client, (db) => db.query('START TRANSACTION READ WRITE'), true],
  ['in a query object', client, (db) => db.query({ text: 'begin' }), true],
  ['before another statement', client, (db) => db.query('BEGIN; SET LOCAL lock_timeout = 10'), true],
  ['with beginTransaction', client, (db) => db.beginTransaction(), true],
  ["inside the store's own method", () => sqlite(), (db) => db.begin(), true],
  ['by the test, around the whole run', () => sqlite('BEGIN'), (db) => db.begin(), false],
])('a crash meets a transaction that was opened %s', async (_, create, begin, isUndone) => {
  async function add(db, row) {
    await begin(db)
    await db.query('INSERT', row)
  }
  const agent = agentOn({ create, add }, true)
  const { failures, doubt } = await search({ script, agent, replay: ['tool refund: crash after'] })
  expect([ids(failures).includes('effect-once:refund:crash'), doubt]).toEqual([isUndone, undefined])
})
