import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import * as fc from 'fast-check'
import { RuntimeError } from 'tableread/runtime'
import { expect, test } from 'vitest'
import written from '../runtime/stores/sqlite/format-1.json' with { type: 'json' }
import { runtimeOn, scratchPath, sql, storeAt } from '../runtime/stores/support.ts'

const sound = readFileSync(join(import.meta.dirname, '../runtime/stores/sqlite/format-1.db'))
const round = { seed: 10, numRuns: Number(process.env.FUZZ_RUNS ?? 80) }

function fileOf(bytes) {
  const path = scratchPath()
  writeFileSync(path, bytes)
  return path
}

/** Gives what `work` gave, or undefined if the store refused and said why. */
async function unlessRefused(work) {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof RuntimeError)) throw error
    expect(error.code).toMatch(/^(store_damaged|store_too_new|store_unavailable|unknown_run)$/)
    expect(error.message).toMatch(/store|run/i)
  }
}

async function readWhole(runtime, id) {
  const run = await runtime.open(id)
  const { status } = await run.snapshot()
  if (status !== 'running') await Array.fromAsync(run.events())
  return run.history()
}

test('a file with changed bytes gives each history as it was written, or refuses', async () => {
  const change = fc.tuple(fc.nat(sound.length - 1), fc.nat(255))
  const seen = new Set()
  const property = fc.asyncProperty(
    fc.array(change, { minLength: 1, maxLength: 40, size: 'max' }),
    fc.option(fc.integer({ min: 1, max: sound.length }), { freq: 2 }),
    async (changes, length) => {
      const bytes = Buffer.from(sound)
      for (const [at, byte] of changes) bytes[at] = byte
      await using runtime = runtimeOn(storeAt(fileOf(bytes.subarray(0, length ?? undefined))), [])
      await unlessRefused(() => runtime.list())
      for (const [id, { history }] of Object.entries(written)) {
        const read = await unlessRefused(() => readWhole(runtime, id))
        if (read) expect(read).toEqual(history)
        seen.add(read ? 'read' : 'refused')
      }
    },
  )
  await fc.assert(property, round)
  expect([...seen].sort()).toEqual(['read', 'refused'])
})

test('a changed fact with a sound checksum is read, and its run goes on, or it is refused', async () => {
  const rows = sql(fileOf(sound), 'SELECT id, run, facts.seq, json FROM facts JOIN runs ON key = run WHERE id NOT NULL')
  const changed = (json, field, value) => {
    const fact = JSON.parse(json)
    const fields = Object.keys(fact)
    return JSON.stringify({ ...fact, [fields[field % fields.length]]: value })
  }
  const edit = fc.constantFrom(...rows).chain((row) =>
    fc
      .oneof(
        {
          weight: 4,
          arbitrary: fc
            .tuple(fc.nat(), fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined }))
            .map(([field, value]) => changed(row.json, field, value)),
        },
        { weight: 2, arbitrary: fc.constantFrom(...rows).map(({ json }) => json) },
        { weight: 1, arbitrary: fc.oneof(fc.json({ maxDepth: 1 }), fc.string()) },
      )
      .map((json) => ({ ...row, json })),
  )
  const property = fc.asyncProperty(edit, async ({ id, run, seq, json }) => {
    const path = fileOf(sound)
    sql(
      path,
      'UPDATE facts SET json = ?, checksum = ? WHERE run = ? AND seq = ?',
      json,
      crc32(`${run}:${seq}:${json}`),
      run,
      seq,
    )
    await using runtime = runtimeOn(storeAt(path), ['Done.', 'Done.', 'Done.'])
    await unlessRefused(async () => {
      await readWhole(runtime, id)
      const resumed = await runtime.resume(id)
      await resumed.send('Go on.')
      expect((await resumed.settled()).status).not.toBe('running')
    })
  })
  await fc.assert(property, round)
})
