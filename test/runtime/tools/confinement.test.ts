import { execFileSync } from 'node:child_process'
import { lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { workspaceTools } from 'tableread/workspace'
import { describe, expect, test } from 'vitest'
import { failure, folderWith, resultOf } from './helpers.ts'

const argsOf = {
  read: {},
  write: { content: 'changed' },
  edit: { oldText: 'private', newText: 'changed' },
  search: { pattern: 'private' },
}

/** The workspace is `work`, beside a folder whose name begins the same way. */
function setUp() {
  const base = folderWith({ 'work/a.txt': 'mine\n', 'work/.git/config': 'private', 'work-other/b.txt': 'private' })
  const links = {
    'work/file-link': '../work-other/b.txt',
    'work/folder-link': join(base, 'work-other'),
    'work/dangling': '../work-other/new.txt',
    'work/dangling-folder': '../work-other/new',
    'work/chain': 'dangling',
    'work/loop': 'loop',
    'work/inner-link': 'a.txt',
    'work/inner-dangling': 'sub/new.txt',
    'work/git-link': '.git',
    'root-link': 'work',
  }
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(base, path))
  execFileSync('mkfifo', [join(base, 'work/pipe')])
  return { base, tools: workspaceTools(join(base, 'work')) }
}

describe.each(Object.entries(argsOf))('%s', (name, args) => {
  test.each([
    '..',
    '../work-other/b.txt',
    'sub/../../work-other/b.txt',
    'BASE/work-other/b.txt',
    'file-link',
    'file-link/under-a-file',
    'folder-link/b.txt',
    'folder-link/new/deep.txt',
    'dangling',
    'dangling-folder/deep.txt',
    'chain',
  ])('refuses %s', async (path) => {
    const { base, tools } = setUp()
    const result = await resultOf(tools, name, { ...args, path: path.replace('BASE', base) })
    expect(result).toMatchObject(failure('leads outside the workspace'))
    expect(readdirSync(join(base, 'work-other'))).toEqual(['b.txt'])
    expect(readFileSync(join(base, 'work-other/b.txt'), 'utf8')).toBe('private')
  })

  test.each([
    ['loop', 'loop of symbolic links'],
    ['a\0b', 'holds a NUL'],
    ['a.txt/b', 'has a file where a folder should be'],
    ['x'.repeat(300), 'too long'],
  ])('explains bad path %#', async (path, words) => {
    expect(await resultOf(setUp().tools, name, { ...args, path })).toMatchObject(failure(words))
  })

  test('neither waits on a pipe nor replaces it', async () => {
    const { base, tools } = setUp()
    expect((await resultOf(tools, name, { ...args, path: 'pipe' })).text).toMatch(/not a regular file|Skipped 1 file/)
    expect(lstatSync(join(base, 'work/pipe')).isFIFO()).toBe(true)
  })
})

test('a search of the whole folder follows no link', async () => {
  expect((await resultOf(setUp().tools, 'search', { pattern: 'private|mine' })).text).toBe('a.txt:1:mine')
})

test.each(['a.txt', './sub/../a.txt', 'inner-link', 'BASE/work/a.txt', 'BASE/root-link/a.txt'])(
  'a root that is a link reads %s',
  async (path) => {
    const { base } = setUp()
    const tools = workspaceTools(join(base, 'root-link'))
    expect((await resultOf(tools, 'read', { path: path.replace('BASE', base) })).text).toBe('mine\n')
  },
)

test.each([
  ['inner-link', 'a.txt'],
  ['inner-dangling', 'sub/new.txt'],
])('a write to %s goes through the link, and keeps it', async (path, target) => {
  const { base, tools } = setUp()
  await resultOf(tools, 'write', { path, content: 'new' })
  expect(readFileSync(join(base, 'work', target), 'utf8')).toBe('new')
  expect(lstatSync(join(base, 'work', path)).isSymbolicLink()).toBe(true)
})

test.each(['..notes', '.gitignore', '.github/ci.yml'])('%s is an ordinary name', async (path) => {
  expect((await resultOf(setUp().tools, 'write', { path, content: 'x' })).text).toBe(`Created ${path} (1 byte).`)
})

test.each(['.git/config', '.GIT/hooks/pre-commit', 'git-link/config', 'sub/.git'])(
  '%s is left to git',
  async (path) => {
    expect(await resultOf(setUp().tools, 'write', { path, content: 'x' })).toMatchObject(failure('belongs to git'))
  },
)

test('a wrong root or option is refused at once', () => {
  const root = folderWith({ file: '' })
  for (const wrong of [join(root, 'missing'), join(root, 'file'), '', undefined]) {
    expect(() => workspaceTools(wrong as string)).toThrow('needs the path of a folder that exists')
  }
  expect(() => workspaceTools(root, { maxOutputByte: 1 } as never)).toThrow('Did you mean "maxOutputBytes"?')
  expect(() => workspaceTools(root, { searchTimeoutMs: 0 })).toThrow('"searchTimeoutMs" must be')
})
