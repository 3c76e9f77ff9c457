import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { folderWith } from './helpers.ts'

const mebibyte = 2 ** 20
const [edit, nearMiss] = ['needle', 'nee dle'].map((oldText) => ({ path: 'f', oldText, newText: 'pin' }))

test.each([
  ['edit', 16, '1,2\r\n', edit, 'Edited f at line 3355443.'],
  ['edit', 16, 'a b\n', nearMiss, 'is not in it'],
  ['edit', 1, '\ufdfa', nearMiss, 'other white space'],
  ['edit', 1, '\u0301\u0323', nearMiss, 'other white space'],
  ['search', 16, 'a b\n', { pattern: 'needle' }, 'f:4194303:xxneedle'],
])('%s of %i MiB of %j fits in a heap of 96 MB', async (name, mebibytes, unit, args, words) => {
  const content = Buffer.alloc(mebibytes * mebibyte, 'x')
  const room = content.length - 'needle'.length
  content.fill(unit, 0, room - (room % Buffer.byteLength(unit))).write('needle', room)
  const node = ['--max-old-space-size=96', '--experimental-strip-types', join(import.meta.dirname, 'capped.ts')]
  const { stdout } = await execa(process.execPath, [...node, folderWith({ f: content }), name, JSON.stringify(args)], {
    extendEnv: false,
    timeout: 50_000,
  })
  expect(stdout).toContain(words)
})
