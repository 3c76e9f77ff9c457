import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { ask, chat, ids, search, user } from './chat.ts'
import { script, shop } from './shop.ts'

const fixture = readFileSync(join(import.meta.dirname, 'fixtures/known-v1.yaml'), 'utf8')
const twice = 'effect-once:refund:crash'

function project(text?: string | Buffer, file = 'known.yaml') {
  const known = join(workspace(), file)
  if (text !== undefined) writeFileSync(known, text)
  const run = (agent, more = {}) => search({ script, agent, inject: ['crash', 'fault'], known, name: 'shop', ...more })
  const update = (agent, more = {}) => run(agent, { updateKnown: true, ...more })
  return { known, run, update, read: () => readFileSync(known, 'utf8') }
}

afterEach(() => void vi.unstubAllEnvs().useRealTimers())

test.each(['known.yaml', 'known.json'])('red, known, a new bug, and a fix, in %s', async (file) => {
  const { known, run, update, read } = project(undefined, file)
  expect(ids((await run(shop())).failures)).toEqual([twice])
  expect(existsSync(known)).toBe(false)

  expect(await update(shop())).toMatchObject({ failures: [], known: { added: [twice] } })
  if (file.endsWith('json')) expect(JSON.parse(read()).version).toBe(1)
  const written = read()
  await update(shop())
  expect(read()).toBe(written)
  expect(await run(shop())).toMatchObject({ status: 'complete', failures: [], known: { findings: [{ id: twice }] } })

  expect(ids((await run(shop('starts over'))).failures)).toEqual(['effect-once:refund:fault'])

  expect(await run(shop('checks'))).toMatchObject({ failures: [], known: { findings: [], stale: [{ id: twice }] } })
  expect(read()).toBe(written)
  await update(shop('checks'))
  expect(read()).not.toContain(twice)
})

describe('a known finding hides no new one', () => {
  test('of the undisturbed run, which stands only for its echoes', async () => {
    const { run, update } = project()
    const before = await update(shop('pays twice'), { inject: ['fault'] })
    expect(before.known.added).toEqual(['effect-once:refund:undisturbed'])
    expect(before.status).toBe('complete')
    expect(ids((await run(shop('pays twice', 'starts over'), { inject: ['fault'] })).failures)).toEqual([
      'effect-once:refund:fault',
    ])
  })

  test('that needs a second disruption', async () => {
    const more = { inject: ['crash', 'throw'], disruptions: 2, waive: ['remembers-results', 'faithful-history'] }
    const agent = (isWorse) => (world) => {
      const pay = world.tool('refund', () => 'Paid.')
      const resumed = (args) => pay(args).catch((error) => (isWorse ? pay(args).then(() => pay(args)) : String(error)))
      return { send: chat(world, { refund: pay }), resume: chat(world, { refund: resumed }) }
    }
    const { run, update } = project()
    expect((await update(agent(false), more)).known.added).toEqual([twice])
    expect(ids((await run(agent(true), more)).failures)).toEqual(['effect-once:refund:crash+throw'])
  })

  test('behind a request that is refused undisturbed', async () => {
    const agent = (bugs) => (world) => {
      const { send } = shop(...bugs)(world)
      const orphan = [user('Hi.'), { role: 'tool', tool_call_id: 'lost', content: '' }]
      const sending = (input, options) => (/still there/.test(input) ? ask(world, orphan) : send(input, options))
      return { send: sending, resume: sending }
    }
    const { run, update } = project()
    expect((await update(agent(['checks']))).known.added).toContain('paired-history:undisturbed')
    expect(ids((await run(agent([]))).failures)).toEqual([twice])
    const waived = { known: undefined, waive: ['paired-history', 'usable-afterwards'] }
    expect(ids((await run(agent([]), waived)).failures)).toContain(twice)
  })

  test.each(['hangs on a refused key', 'hangs at the end'])('behind an agent that %s', async (hang) => {
    const own = project()
    // Each hang is waited for in real time.
    const more = hang.includes('end') ? { inject: ['crash'] } : {}
    const [run, update] = [own.run, own.update].map((each) => (agent) => each(agent, more))
    expect((await run(shop(hang, 'checks'))).status).toBe('inconclusive')
    expect((await update(shop(hang, 'checks'))).known.added).toEqual([expect.stringMatching(/^terminates:/)])
    expect(await run(shop(hang, 'checks'))).toMatchObject({ status: 'complete', failures: [] })
    expect(ids((await run(shop(hang))).failures)).toEqual([twice])
  })

  test('of another search, which is told where the same findings are listed', async () => {
    const { failures, known } = await project(fixture).run(shop(), { name: 'till' })
    expect([ids(failures), known.listedUnder, known.stale]).toEqual([[twice], 'shop', []])
  })
})

describe('an update', () => {
  test.each([
    { shard: '1/2' },
    { maxRuns: 3 },
    { maxSeconds: 1e-9 },
    { replay: ['request 1: server'] },
    { inject: ['fault'] },
    { disruptions: 0 },
    { waive: ['effect-once'] },
    { script: ['Done.'] },
  ])('drops nothing that a search with %j did not reach', async (narrower) => {
    const { update, read } = project(fixture)
    const { known } = await update(shop('checks'), narrower)
    expect([known.stale, ids(known.unreached)]).toEqual([[], [twice]])
    expect(read()).toContain('Die Zahlung')
  })

  test("drops the entry of a tool's assertion that holds again", async () => {
    const { update } = project()
    const more = { script: [call('reserve', {}), call('refund', {}), 'Done.'], inject: ['throw'] }
    const agent = (isStrict) => (world) => {
      const held = []
      const reserve = world.tool('reserve', () => held.push('order'))
      return chat(world, {
        reserve,
        refund: world.tool('refund', () => void (isStrict && expect(held).not.toEqual([]))),
      })
    }
    expect((await update(agent(true), more)).known.added).toEqual(['check:refund:throw'])
    expect(ids((await update(agent(false), more)).known.stale)).toEqual(['check:refund:throw'])
  })

  test('keeps an entry that needs more disruptions than its id tells', async () => {
    const { update } = project(fixture)
    const name = 'other.test.ts > another agent'
    expect((await update(shop('checks'), { name })).known.stale).toEqual([])
    expect(ids((await update(shop('checks'), { name, disruptions: 2 })).known.stale)).toEqual(['terminates:fault'])
  })

  test('keeps reasons, comments, line ends and the entries of others, and sorts', async () => {
    const { update, read } = project(`\ufeff${fixture.replaceAll('\n', '\r\n')}`)
    const { known } = await update(shop('starts over'))
    expect(known.findings.find(({ id }) => id === twice).reason).toBe('Die Zahlung läuft doppelt, see #12')
    await update(shop(), { name: 'a: first' })
    const kept = fixture.split('\n').filter((line) => !line.includes('took effect'))
    expect(read().split('\r\n')).toEqual(expect.arrayContaining(kept))
    expect(read().match(/^ {2}\S.*(?=:\r)/gm)).toEqual(['  "a: first"', '  other.test.ts > another agent', '  shop'])
  })

  test('writes nothing if the search is inconclusive', async () => {
    const { known, update } = project()
    expect((await update(() => async () => {})).status).toBe('inconclusive')
    expect(existsSync(known)).toBe(false)
  })

  test('is asked for by the environment, and works under fake timers', async () => {
    const { run, read } = project()
    vi.stubEnv('TABLEREAD_UPDATE_KNOWN', '0')
    expect(ids((await run(shop())).failures)).toEqual([twice])
    vi.stubEnv('TABLEREAD_UPDATE_KNOWN', '1').useFakeTimers()
    expect(ids((await run(shop(), { updateKnown: false })).failures)).toEqual([twice])
    expect((await run(shop())).failures).toEqual([])
    expect(read()).toContain(twice)
  })

  test('follows a search with no script', async () => {
    const { known } = project()
    const options = { agent: shop(), inject: ['crash'], known }
    await explore({ ...options, updateKnown: true })
    expect(ids((await explore(options)).known.findings)).toContain(twice)
  })
})

describe('names', () => {
  test('come from the test, and tell its searches apart', async () => {
    const { update } = project()
    const nameOf = async (more) => (await update(shop(), { name: undefined, ...more })).known.search
    const first = await nameOf({})
    expect(first).toMatch(
      /\/test\/explore\/known\.long\.test\.ts > names > come from the test, and tell its searches apart$/,
    )
    expect(await nameOf({ script: [call('refund', { order: 7 }), 'Done.'] })).toBe(`${first} > search 2`)
    expect(await nameOf({})).toBe(first)
  })

  test('follow a file that has moved', async () => {
    const { run, update, read } = project(
      fixture.replace('shop:', 'gone.test.ts > names > follow a file that has moved:'),
    )
    expect((await run(shop(), { name: undefined })).failures).toEqual([])
    await update(shop(), { name: undefined })
    expect(read()).toMatch(/known\.long\.test\.ts > names > follow a file that has moved:\n.*Until.*Die Zahlung/s)
    expect(read()).not.toContain('gone.test.ts')
  })

  test.concurrent('must be given in a concurrent test', async ({ expect }) => {
    await expect(explore({ script, agent: shop(), known: 'known.yaml' })).rejects.toThrow('Give this search a "name".')
  })
})

test.each([
  [fixture.replace('  shop:', '<<<<<<< HEAD\n  shop:'), ':9: a merge left a conflict'],
  [fixture.replace('version: 1', 'version: 2'), ':2: this release reads version 1'],
  [fixture.replace('reason: Die', 'reasons: Die'), ':13: "reasons" does not belong here. Did you mean "reason"?'],
  [fixture.replace('Die Zahlung', 'Siehe: Zahlung'), ':13: Nested mappings'],
  [`${fixture}  shop:\n`, ':14: this is given twice'],
  [fixture.replace('terminates:fault', 'hangs'), ':5: "hangs" is no id'],
  ['steps: [Hello.]', ':1: this is no file of known findings'],
  [Buffer.from(fixture, 'utf16le'), ': the file is not UTF-8'],
])('a damaged file is refused with its line, and left alone (%#)', async (text, message) => {
  const { known, update } = project(text)
  await expect(update(shop())).rejects.toThrow(`known.yaml${message}`)
  expect(readFileSync(known)).toEqual(Buffer.from(text))
})

test.each([
  [{ updateKnown: true }, '"updateKnown" needs "known"'],
  [{ known: '' }, '"known" must be a string'],
  [{ shard: '0/4' }, 'such as 1/4'],
  [{ shard: '5/4' }, 'such as 1/4'],
])('%j is refused', (options, message) =>
  expect(explore({ script, agent: shop(), ...options })).rejects.toThrow(message),
)
