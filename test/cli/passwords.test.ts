import { expect, test } from 'vitest'
import { tableread } from './cli.ts'

test.each([
  ['--store', 'dbname=app password=sesame'],
  ['--store', "dbname=app password = 'open sesame' user=app"],
  ['--status', 'postgres://app:sesame@localhost/app'],
])('the error for %s %j hides the password', async (...args) => {
  const { exitCode, stderr } = await tableread(['runs', 'list', ...args])
  expect(exitCode).toBe(2)
  expect(stderr).toMatch(/\[masked]|USER:PASSWORD@HOST/)
  expect(stderr).not.toContain('sesame')
})
