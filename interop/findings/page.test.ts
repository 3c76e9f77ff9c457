// Writes docs/findings.md from the entries and their pinned stories. See entries.ts.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { type Entry, entries, interop, storyPath } from './entries.ts'

const opening = `# Findings

[The explorer](exploring.md) finds these in released frameworks and coding agents. Some are trade-offs that the project
documents. Each belongs to the version and the agent named, and other code around a framework can change it.

The tests in \`interop/findings\` write this page. They confirm each entry with a written script and no explorer, and try
each cure against its story, unless it is marked as untested. A cure may leave other findings, so search again.
[The scorecards](contracts.md#the-scorecard) have more results.`

const fenced = (language: string, code: string) => `\`\`\`${language}\n${code}\`\`\``

function sectionOf([id, { title, agent, law, harm, cure, untested, diff, design }]: [string, Entry]): string {
  const [versions, , steps] = readFileSync(storyPath(id), 'utf8').split('\n\n')
  const language = agent?.endsWith('.py') ? 'Python ' : ''
  const subject = agent ? `On ${versions}, [our ${language}agent](../interop/${agent})` : versions
  const blocks = [
    `## ${title}`,
    `${subject} breaks [${law}](laws.md#${law}).\n${harm}`,
    fenced('text', steps),
    cure ? `**Cure:** ${cure}` : `**Untested cure:** ${untested}`,
    diff && fenced('diff', diff),
    `**By design?** ${design}`,
  ]
  return blocks.filter(Boolean).join('\n\n')
}

test('docs/findings.md has the words of entries.yaml and the pinned stories', async () => {
  const page = [opening, ...Object.entries(entries).map(sectionOf)].join('\n\n')
  await expect(`${page}\n`).toMatchFileSnapshot(join(interop, '../docs/findings.md'))
})

test('each story has its entry, and each entry one cure', () => {
  const stories = readdirSync(join(import.meta.dirname, 'stories')).map((name) => name.replace('.txt', ''))
  expect(stories.sort()).toEqual(Object.keys(entries).sort())
  expect(Object.values(entries).filter(({ cure, untested }) => !cure === !untested)).toEqual([])
})
