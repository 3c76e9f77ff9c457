import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { bin, workspace } from '../../test/cli/cli.ts'
import { task } from '../../test/eval/tasks.ts'

/** Runs the lines beside `disk`, which holds 4 MB and which no other process sees. */
async function onSmallDisk(lines: string) {
  const cwd = workspace()
  const start = `mkdir disk && mount -t tmpfs -o size=4m small disk || exit 99
    evaluate() { "${process.execPath}" "${bin}" eval "${task()}" "$@"; }`
  const line = ['--map-root-user', '--mount', 'sh', '-c', `${start}\n${lines}`]
  return { cwd, ...(await execa('unshare', line, { cwd, reject: false })) }
}

test('a workspace on a full disk is an error, and no fail', async () => {
  const { cwd, exitCode, stderr } = await onSmallDisk(
    `TMPDIR=$PWD/disk evaluate --out out --sandbox never -- sh -c 'head -c 9000000 /dev/zero > big; echo 42 > answer.txt'`,
  )
  expect(exitCode, stderr).toBe(1)
  const { error } = JSON.parse(readFileSync(join(cwd, 'out/trials/answer/1/result.json'), 'utf8'))
  expect(error).toEqual({ cause: 'sandbox', message: expect.stringContaining('was full') })
})

test('results on a full disk are exit 2 with one line, stay whole, and resume once there is room', async () => {
  const { stdout, stderr } = await onSmallDisk(`
    trials() { evaluate --out disk/out --trials $1 -- sh -c 'echo 42 > answer.txt' > /dev/null; }
    trials 1 2> /dev/null; cp -r disk/out before
    cat /dev/zero > disk/filler 2> /dev/null
    trials 2; echo $?
    diff -r before disk/out
    rm disk/filler; trials 2 2> /dev/null; echo $?`)
  expect(stdout).toBe('2\n0')
  expect(stderr).toMatch(/^disk\/out: results cannot be written here: the disk is full\.[^\n]*$/)
})
