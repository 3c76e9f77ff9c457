import { spawnSync } from 'node:child_process'
import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { workspaceTools } from 'tableread/workspace'
import { describe, expect, test } from 'vitest'
import { closing, inputs, running, storeAt } from '../stores/support.ts'
import { failure, folderWith, resultOf } from './helpers.ts'

const eachUse = (path) => [
  ['read', { path }],
  ['write', { path, content: 'x' }],
  ['edit', { path, oldText: 'HUSH', newText: 'x' }],
]

describe('a database', () => {
  test('is opened by no tool, by any path, so it keeps its locks', async () => {
    const root = folderWith({ 'a.txt': 'TODO', notes: 'TODO', 'notes-journal': 'TODO' })
    const tools = workspaceTools(root)
    const store = storeAt(join(root, 'runs.db'))
    await store.append('run', 0, inputs('TODO'), running)
    await store.claim('run')
    // This one would not take its locks again.
    closing(new DatabaseSync(join(root, 'app.sqlite'))).exec('PRAGMA journal_mode = WAL; CREATE TABLE t (a)')
    const own = readdirSync(root).filter((name) => /^(runs|app)\./.test(name))
    const others = own.flatMap((name, index) => {
      symlinkSync(name, join(root, `soft${index}.txt`))
      if (name.endsWith('-writer')) return `soft${index}.txt`
      linkSync(join(root, name), join(root, `hard${index}.txt`))
      return [`soft${index}.txt`, `hard${index}.txt`]
    })
    for (const [name, args] of [...own, ...others].flatMap(eachUse)) {
      expect(await resultOf(tools, name, args), `${name} ${args.path}`).toMatchObject(failure('SQLite database'))
    }
    const { text } = await resultOf(tools, 'search', { pattern: 'TODO' })
    expect(text).toMatch(
      /^a.txt:1:TODO\nnotes:1:TODO\nnotes-journal:1:TODO\n\[Skipped 15 files \(part of a SQLite database\)/,
    )
    const visit =
      "const db = new (require('node:sqlite').DatabaseSync)('app.sqlite'); db.exec('SELECT * FROM t'); db.close()"
    expect(spawnSync(process.execPath, ['-e', visit], { cwd: root, env: {} }).status).toBe(0)
    expect(existsSync(join(root, 'app.sqlite-wal'))).toBe(true)
  })

  test.each(['runs.db', 'runs.db-wal', 'runs.db-journal', 'runs.db-shm/a.txt'])(
    'that is closed keeps %s from a write',
    async (path) => {
      const root = folderWith()
      const store = storeAt(join(root, 'runs.db'))
      await store.list({})
      await store.close()
      expect(await resultOf(workspaceTools(root), 'write', { path, content: 'x' })).toMatchObject(
        failure('SQLite database'),
      )
      expect(readdirSync(root)).toEqual(['runs.db'])
    },
  )
})

describe('secret files', () => {
  const key = '-----BEGIN PRIVATE KEY-----\nHUSH\n-----END PRIVATE KEY-----\n'
  const names =
    '.env .ENV api/.env.local .env.production.bak prod.env .envrc .npmrc .netrc .git-credentials .aws/credentials credentials.json secrets.yaml id_ed25519 tls.key prod.tfvars'
  const secrets = {
    ...Object.fromEntries(names.split(' ').map((name) => [name, 'A=HUSH\n'])),
    'server.pem': key,
    deploy: `\ufeff${key}`,
    'robot.json': JSON.stringify({ type: 'service_account', private_key: key }, null, 2),
  }

  test('are neither shown nor changed, under other names either', async () => {
    const root = folderWith({ ...secrets, 'api/vars': 'A=HUSH\n' })
    symlinkSync('.env', join(root, 'soft.txt'))
    linkSync(join(root, '.env'), join(root, 'api/hard.txt'))
    symlinkSync('vars', join(root, 'api/.env'))
    const tools = workspaceTools(root)
    for (const path of [...Object.keys(secrets), 'soft.txt', 'api/hard.txt', 'api/.env', 'api/vars']) {
      for (const [name, args] of eachUse(path)) {
        expect(await resultOf(tools, name, args), `${name} ${path}`).toMatchObject(failure('may hold secrets'))
      }
    }
    for (const path of ['.', 'api', '.npmrc']) {
      expect((await resultOf(tools, 'search', { pattern: 'HUSH', path })).text).toMatch(
        /^No matches.*\n\[Skipped \d+ files? \(may hold secrets\)/,
      )
    }
  })

  test('their lookalikes are shown, and a new one can be made', async () => {
    const plain =
      '.env.example .env.local.sample example.env id_rsa.pub cert.pem src/secrets.ts env.d.ts venv/.env/site.py'.split(
        ' ',
      )
    const files = { ...Object.fromEntries(plain.map((name) => [name, 'HUSH'])), 'keys.ts': `const key = \`\n${key}\`` }
    const tools = workspaceTools(folderWith(files))
    expect((await resultOf(tools, 'search', { pattern: 'HUSH' })).text.match(/:HUSH/g)).toHaveLength(plain.length + 1)
    expect((await resultOf(tools, 'write', { path: '.env', content: 'A=1' })).text).toBe('Created .env (3 bytes).')
  })

  test.each(['#.env#', '.env~', '.env copy', '.env 2', 'prod.env~', 'prod.env.local', '.envs/.production/.django'])(
    '%s is hidden too',
    async (path) => {
      const tools = workspaceTools(folderWith({ [path]: 'HUSH' }))
      expect((await resultOf(tools, 'read', { path })).text).toContain('may hold secrets')
    },
  )

  test('showSecrets opens those that it names', async () => {
    const root = folderWith(secrets)
    const found = async (showSecrets) =>
      (await resultOf(workspaceTools(root, { showSecrets }), 'search', { pattern: 'HUSH' })).text.match(
        /^[^:\n]+(?=:\d)/gm,
      )
    expect(await found(['.npmrc', 'api', './deploy'])).toEqual(['.npmrc', 'api/.env.local', 'deploy'])
    expect(await found(true)).toHaveLength(readdirSync(root).length)
  })
})

describe('the form of a file', () => {
  test('read and write keep a doubled CR', async () => {
    const root = folderWith({ file: 'a;1\r\r\nb\r\r\n' })
    const tools = workspaceTools(root)
    const { text } = await resultOf(tools, 'read', { path: 'file' })
    await resultOf(tools, 'write', { path: 'file', content: text.replace('1', '9') })
    expect(readFileSync(join(root, 'file'), 'utf8')).toBe('a;9\r\r\nb\r\r\n')
  })

  test.each([
    ['CRLF and a BOM', '\ufeffa;1\r\nb\r\n'],
    ['a BOM alone', '\ufeffa;1\nb\n'],
    ['CRLF with no last ending', 'a;1\r\n\r\nb'],
    ['mixed endings', 'x\nx\r\na;1\r\ny\r\n\nx\n\r\n'],
    ['a CRLF across two chunks', `a;1${'é'.repeat(32_766)}\r\n`],
  ])('read and write keep %s', async (_, before) => {
    const root = folderWith({ file: before })
    const tools = workspaceTools(root, { maxOutputBytes: 65_536 })
    const content =
      before.length > 999 ? before.replace('\r', '') : (await resultOf(tools, 'read', { path: 'file' })).text
    expect(content).not.toMatch(/[\r\ufeff]/)
    const { text } = await resultOf(tools, 'write', { path: 'file', content: content.replace('1', '9') })
    expect(text).toContain('and kept its')
    expect(readFileSync(join(root, 'file'), 'utf8')).toBe(before.replace('1', '9'))
  })

  test.each([
    ['Latin-1', Buffer.from('café', 'latin1')],
    ['Latin-1 far down', Buffer.from(`${'a\n'.repeat(99_999)}é\n`, 'latin1')],
    ['UTF-16', Buffer.from('abc', 'utf16le')],
  ])('write leaves %s as it is', async (_, bytes) => {
    const root = folderWith({ file: bytes })
    expect(await resultOf(workspaceTools(root), 'write', { path: 'file', content: 'x' })).toMatchObject(
      failure('not UTF-8'),
    )
    expect(readFileSync(join(root, 'file')).equals(bytes)).toBe(true)
  })

  test('search finds an accent in either Unicode form, and says where it could not look', async () => {
    const root = folderWith({ 'nfd.txt': 'cafe\u0301', 'old.txt': Buffer.from('café', 'latin1') })
    expect((await resultOf(workspaceTools(root), 'search', { pattern: 'café' })).text).toBe(
      'nfd.txt:1:cafe\u0301\n[Skipped part of 1 file (not UTF-8, so only the text in ASCII was searched): old.txt]',
    )
  })
})
