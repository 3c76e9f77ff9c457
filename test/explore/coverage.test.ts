import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, onTestFinished, test, vi } from 'vitest'
import { chat, search } from './chat.ts'
import { loop, twoCalls } from './loop.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const sound = (world) => chat(world, { refund: world.tool('refund', () => 'Paid.') })
const gapsOf = async (options) => (await search({ script, agent: sound, ...options })).unchecked.map(({ what }) => what)

async function noteOf(options) {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true)
  onTestFinished(() => write.mockRestore())
  await explore(options)
  return write.mock.calls.join('')
}

test('a pass says what it looked at', async () => {
  const { coverage } = await search({ script: twoCalls, agent: loop(), inject: ['throw', 'crash'] })
  expect(coverage).toMatchObject({
    moves: ['throw', 'crash'],
    tools: ['email', 'refund'],
    writes: ['store.save'],
    agents: ['main'],
  })
  expect(coverage.points).toEqual(expect.arrayContaining(['request 1', 'tool refund', 'write store.save']))
  expect(coverage.laws).toContain('effect-once')
  expect(coverage.laws).not.toContain('quiet-after-cancel')
})

test('a tool that no run called, a lane that no request used and a move with no occasion are gaps', async () => {
  expect(await gapsOf({ script: twoCalls, agent: loop(), inject: ['throw'] })).toContain('lookup')
  const lanes = { judge: { when: { contains: 'JUDGE' }, steps: ['Fine.'] } }
  expect(await gapsOf({ script: { steps: script, lanes }, inject: ['throw'] })).toContainEqual(
    expect.stringContaining('judge'),
  )
  expect(await gapsOf({ inject: ['throw', 'deny'] })).toContain('the move deny')
})

test('an agent that resumes from a store which the world does not know is told so', async () => {
  const agent = (world) => ({ send: chat(world), resume: chat(world) })
  expect(await gapsOf({ script: ['Done.'], agent, inject: ['crash'] })).toContain('a crash between writes')
})

test('a pass that hit its cap prints a note, which names this file', async () => {
  const note = await noteOf({ script, agent: sound, maxRuns: 3 })
  expect(note).toContain('"maxRuns"')
  expect(note).toContain('coverage.test.ts')
})

test('a pass without gaps prints nothing', async () => {
  expect(await noteOf({ script, agent: sound, inject: ['throw'] })).toBe('')
})
