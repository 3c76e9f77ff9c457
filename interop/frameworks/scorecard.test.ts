import { readFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { wordFor } from '../../src/explore/contracts/report.ts'
import { scenarios } from '../../src/explore/contracts/scenarios.ts'
import { tableread, workspace } from '../../test/cli/cli.ts'

const here = import.meta.dirname
const page = `${here}/scorecard.md`

/** Each subject's title and packages. */
const subjects = {
  'ai-sdk': ['AI SDK', 'ai', '@ai-sdk/openai'],
  'openai-agents': ['OpenAI Agents', '@openai/agents', 'openai'],
  langchain: ['LangChain', 'langchain', '@langchain/langgraph', '@langchain/openai'],
  pi: ['pi', '@earendil-works/pi-agent-core', '@earendil-works/pi-ai'],
  tableread: ['tableread', 'tableread', '@ai-sdk/openai'],
}

const row = (cells: string[]) => `| ${cells.join(' | ')} |`
const versionOf = (name: string) =>
  JSON.parse(readFileSync(`${here}/node_modules/${name}/package.json`, 'utf8')).version

test('scorecard.md is what the command prints', { timeout: 600_000 }, async () => {
  const columns = await Promise.all(
    Object.keys(subjects).map(async (name) => {
      const home = workspace()
      const args = ['contracts', `${here}/subjects/${name}.ts`, '--json']
      const { stdout, stderr, exitCode } = await tableread(args, home, { HOME: home })
      expect(exitCode, stderr).toBe(name === 'tableread' ? 0 : 1)
      return JSON.parse(stdout).scenarios.map((score) => wordFor(score).replace('broken', '**broken**'))
    }),
  )
  const titles = Object.values(subjects).map(([title]) => title)
  const scorecard = [
    row(['Scenario', 'Kind', ...titles]),
    `|${'---|'.repeat(titles.length + 2)}`,
    ...scenarios.map(({ name, kind }, at) => row([`\`${name}\``, kind, ...columns.map((column) => column[at])])),
    '',
    ...Object.entries(subjects).map(([name, [title, ...packages]]) => {
      const versions = packages.map((each) => `\`${each}\` ${versionOf(each)}`)
      return `- [${title}](subjects/${name}.ts): ${versions.join(', ')}`
    }),
  ]
  const [before, , after] = readFileSync(page, 'utf8').split('<!-- scorecard -->')
  const input = [before, `\n\n${scorecard.join('\n')}\n\n`, after].join('<!-- scorecard -->')
  // The page must also pass the linter, which aligns tables.
  const options = { input, cwd: `${here}/../..`, preferLocal: true, stripFinalNewline: false }
  const formatted = await execa('biome', ['format', '--stdin-file-path=scorecard.md'], options)
  await expect(formatted.stdout).toMatchFileSnapshot(page)
})
