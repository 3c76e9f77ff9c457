// What docs/laws.md and docs/findings.md quote: a story as the explorer prints it, and a fix as a diff that is run.

import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import type { Report } from '../../src/explore/report.ts'
import { describeReport } from '../../src/explore/views/terminal.ts'

/** The harm and the steps of a law's first finding. */
export function storyOf(report: Report, law: string): string {
  const failures = report.failures.filter((failure) => failure.law === law).slice(0, 1)
  expect(failures, `${law} is not broken. ${describeReport(report)}`).toHaveLength(1)
  const [, harm, steps] = describeReport({ ...report, failures }).split('\n\n')
  return `${harm}\n\n${steps}\n`
}

const unindented = (code: string): string => code.replace(/^ +/gm, '')

/** The lines that a diff begins and ends with. Indentation does not count. */
export function sidesOf(diff: string): { before: string; after: string } {
  const without = (lines: RegExp): string => `\n${unindented(diff.replace(lines, '').replace(/^./gm, ''))}`
  return { before: without(/^\+.*\n/gm), after: without(/^-.*\n/gm) }
}

/** Imports the first of some modules from a copy in which `from`, which must occur once, has become `to`. */
export async function importChanged(paths: [string, ...string[]], from: string, to: string, nodeModules: string) {
  const files = paths.map((path) => ({
    name: basename(path),
    parts: unindented(readFileSync(path, 'utf8')).split(from),
  }))
  const places = files.flatMap(({ parts }) => parts.slice(1)).length
  expect(places, `places in ${paths.join(' and ')} that read:${from}`).toBe(1)

  const copy = mkdtempSync(join(tmpdir(), 'changed-'))
  onTestFinished(() => rmSync(copy, { recursive: true }))
  symlinkSync(nodeModules, join(copy, 'node_modules'), 'junction')
  for (const { name, parts } of files) writeFileSync(join(copy, name), parts.join(to))
  return import(join(copy, basename(paths[0])))
}
