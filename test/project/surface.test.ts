import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { tableread } from '../cli/cli.ts'
import { membersOf } from './members.ts'

// Programs depend on these three lists. A line goes only where users gain, with its upgrade step in CHANGELOG.md.

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'))

function namesIn(source: string) {
  expect(source).not.toMatch(/^export (\*|default)/m)
  const listed = [...source.matchAll(/^export (type )?\{([^}]*)\}/gm)].flatMap(([, allTypes = '', names]) =>
    [...names.matchAll(/(type )?(?:\w+ as )?(\w+)/g)].map(([, type = allTypes, name]) => type + name),
  )
  const declared = [...source.matchAll(/^export (?:declare )?(\w+) (\w+)/gm)].map(([, kind, name]) =>
    /^(type|interface)$/.test(kind) ? `type ${name}` : name,
  )
  return [...listed, ...declared].sort()
}

test('the package exports what is pinned', async () => {
  const lines = Object.entries(exports).flatMap(([subpath, { types }]) => {
    const names = types ? namesIn(readFileSync(types, 'utf8')) : []
    return [`tableread${subpath.slice(1)}`, ...names.map((name) => `  ${name}`)]
  })
  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('surface-exports.txt')
})

test('the options, methods and fields of what it exports are as pinned', async () => {
  const lines = membersOf(
    Object.values(exports).flatMap(({ types }) => types ?? []),
    'dist',
  )
  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('surface-members.txt')
})

/** The help of a command, and of each one under it. */
async function helpsUnder(path: string[]) {
  const { stdout: help, exitCode } = await tableread([...path, '--help'])
  expect(exitCode).toBe(0)
  const names = help.match(/^Commands:\n[\s\S]*?(?=\n\n|$(?![\s\S]))/m)?.[0].match(/(?<=^ {2})(?!help)[a-z-]+/gm) ?? []
  const helps = [{ command: ['tableread', ...path].join(' '), help }]
  for (const name of names) helps.push(...(await helpsUnder([...path, name])))
  return helps
}

test('the commands and their flags are as pinned, and each help has an example of its command', async () => {
  const helps = await helpsUnder([])
  const lacking = helps.filter(({ command, help }) => !help.split(/^Examples?:$/m)[1]?.includes(command))
  expect(lacking.map(({ command }) => command)).toEqual([])
  const lines = helps.flatMap(({ command, help }) => {
    const own = help.split(/^(?:Global Options|Commands|Examples?):$/m)[0]
    return [command, ...(own.match(/(?<=^ {2}(?:-\w, )?)--(?!help\b)[\w-]+/gm) ?? []).map((flag) => `  ${flag}`)]
  })
  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('surface-commands.txt')
}, 180_000)
