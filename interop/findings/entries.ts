// How docs/findings.md is made. entries.yaml has each entry's words. Its tests find it with the explorer, pin the versions
// and the story in stories/, confirm it with a written script, and run its cure. page.test.ts joins the words and the
// stories. So a release that behaves otherwise fails a test, and so does a page that is stale. To write it anew:
//
//   npm run interop -- findings/frameworks findings/programs --update
//   interop/python/run findings
//   npm run interop -- findings/page --update

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Law, Report } from 'tableread/explore'
import { expect } from 'vitest'
import { parse } from 'yaml'
import { storyOf } from '../../test/explore/manual.ts'

export interface Entry {
  title: string
  /** Our code around the framework, as a path from interop/. */
  agent?: string
  /** Their versions are shown. */
  packages: string[]
  law: Law
  /** The run that breaks the law. A program has its flags in programs.test.ts instead. */
  replay?: string[]
  harm: string
  /** A test shows that it works. A cure with no test goes in `untested`. */
  cure?: string
  untested?: string
  /** The cure, which the tests apply to the agent. Indentation counts from its first line. */
  diff?: string
  /** Whether the project documents it as its design. Cite only what you have read. */
  design: string
}

export const interop = join(import.meta.dirname, '..')
export const entries: Record<string, Entry> = parse(readFileSync(join(import.meta.dirname, 'entries.yaml'), 'utf8'))
export const storyPath = (id: string): string => join(import.meta.dirname, 'stories', `${id}.txt`)

/** The test file that must have a case for an entry. */
function testerOf({ agent = '' }: Entry): 'python' | 'frameworks' | 'programs' {
  if (agent.startsWith('python/')) return 'python'
  return agent.startsWith('frameworks/') ? 'frameworks' : 'programs'
}

export function idsFor(tester: ReturnType<typeof testerOf>): string[] {
  return Object.entries(entries).flatMap(([id, entry]) => (testerOf(entry) === tester ? id : []))
}

/** `folder` is where the entry's packages are installed. */
export async function pin(id: string, report: Report, folder: string): Promise<void> {
  const { packages, law } = entries[id] as Entry
  const versions = packages.map((name) => {
    const { version } = JSON.parse(readFileSync(join(folder, 'node_modules', name, 'package.json'), 'utf8'))
    return `\`${name}\` ${version}`
  })
  await expect(`${versions.join(', ')}\n\n${storyOf(report, law)}`).toMatchFileSnapshot(storyPath(id))
}
