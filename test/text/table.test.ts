import { expect, test } from 'vitest'
import { tableLines } from '../../src/text/columns.ts'

test('a table lines up wide and combined characters by the columns that they take', () => {
  const rows = ['退款', 'e\u0301', 'abc'].map((name) => [name, 'passed'])
  expect(tableLines(rows)).toEqual(['退款  passed', 'e\u0301     passed', 'abc   passed'])
})
