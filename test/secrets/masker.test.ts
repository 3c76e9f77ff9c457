import { readFileSync } from 'node:fs'
import { afterEach, expect, test, vi } from 'vitest'
import { dummyKey, replacedNote, replaceOwnSecrets, withDummies } from '../../src/secrets/environment.ts'
import { Masker, masker } from '../../src/secrets/masker.ts'
import { maskedStream } from '../../src/secrets/stream.ts'
import { excerpt } from '../../src/text/words.ts'

const { secret, ordinary, urls } = JSON.parse(readFileSync('test/secrets/variables.json', 'utf8'))
const password = 'Tr0ub4dor & "horse"/é\\n%41+#'
const privateLines = ['MIIEvQIBADANBgkqhkiG9w0BAQEFAASC', 'BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj']

function maskerWith(env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  return masker()
}
afterEach(() => {
  vi.unstubAllEnvs()
  vi.useRealTimers()
})

test('secrets get a dummy unless they are passed on, and settings stay', () => {
  const { env, replaced } = withDummies({ ...secret, ...ordinary }, ['HF_TOKEN'])
  expect(replaced).toEqual(
    Object.keys(secret)
      .filter((name) => name !== 'HF_TOKEN')
      .sort(),
  )
  expect(env).toMatchObject({ ...ordinary, HF_TOKEN: secret.HF_TOKEN, PGPASSWORD: dummyKey })
  expect(env.ANTHROPIC_CUSTOM_HEADERS).toBeUndefined()
  expect(replacedNote(['A_KEY', 'B_KEY'])).toMatch(/A_KEY, B_KEY.*--env NAME/)
  expect(replacedNote([])).toBeUndefined()
})

test.each(Object.entries<string[]>(urls))(
  '%s keeps a password or key only if it is for this machine',
  (name, forms) => {
    const [given, dummy] = forms
    expect(withDummies({ [name]: given })).toEqual({ env: { [name]: dummy ?? given }, replaced: dummy ? [name] : [] })
    expect(withDummies({ [name]: given }, [name]).env[name]).toBe(given)
  },
)

test('this process can have dummies for a while, and its real values are still masked', () => {
  vi.stubEnv('SOME_TOKEN', 'a-real-one')
  const { replaced, restore } = replaceOwnSecrets()
  const during = [process.env.SOME_TOKEN, masker().text('a-real-one')]
  restore()
  expect(replaced).toContain('SOME_TOKEN')
  expect(during).toEqual([dummyKey, '[masked]'])
  expect(process.env.SOME_TOKEN).toBe('a-real-one')
})

const inJson = (text) => JSON.stringify(text).slice(1, -1)
test.each([
  ['as it is', password],
  ['in JSON', inJson(password)],
  ['in JSON twice', inJson(inJson(password))],
  ["in Python's and Go's JSON", inJson(password).replace('é', '\\u00e9').replace('&', '\\u0026').replace('/', '\\/')],
  ['in a URL', encodeURIComponent(password)],
  ['in a form', `${new URLSearchParams({ a: password })}`.slice(2)],
  ['in HTML', password.replace('&', '&amp;').replaceAll('"', '&quot;')],
  ['across lines', `${password.slice(0, 5)}\r\n  ${password.slice(5)}`],
])('a value is masked %s', (_, spelling) => {
  expect(maskerWith({ PGPASSWORD: password }).text(`a\\n%20\n${spelling}\nb`)).toBe('a\\n%20\n[masked]\nb')
})

test('so is a value that was cut short, a line of a long one, and a password from a URL', () => {
  const mask = maskerWith({
    A_KEY: 'abcdefghij-0123456789',
    SIGNING_KEY: privateLines.join('\n'),
    DATABASE_URL: 'postgres://app:p%40ss-w0rd@db/app',
    PIN_PASSWORD: 'hunter2',
    LOCAL_KEY: 'ollama',
    REMOTE: 'https://0123456789abcdefXYZ@git.example/app',
    SETTINGS: '{"region": "north-1", "apiKey": "inner-0123"}',
  })
  expect(mask.text('0123456789abcdefXYZ inner-0123 north-1')).toBe('[masked] [masked] north-1')
  expect(mask.text(excerpt('key abcdefghij-0123456789', 20))).toBe('key [masked]… (25 characters)')
  expect(mask.text(`2\t${privateLines[1]}`)).toBe('2\t[masked]')
  expect(mask.text('p@ss-w0rd hunter2 hunter22')).toBe('[masked] [masked] hunter22')
  expect(mask.text('LOCAL_KEY=ollama is for ollama')).toBe('LOCAL_KEY=[masked] is for ollama')
})

test.each([
  [`sk-proj-${'a1'.repeat(20)}`, '[masked]'],
  [`\\nghp_${'a1'.repeat(18)}.`, '\\n[masked].'],
  [`AKIA${'A1'.repeat(8)}`, '[masked]'],
  ['redis://:p@ss1@cache:6379/0', 'redis://:[masked]@cache:6379/0'],
  ['Bearer abcdefgh12345678', 'Bearer [masked]'],
  ['authorization: bearer abcdefgh12345678', 'authorization: bearer [masked]'],
  ['x-api-key: abcdefgh12345678', 'x-api-key: [masked]'],
  ['{\\"accessToken\\": \\"abcdefgh12345678\\"}', '{\\"accessToken\\": \\"[masked]\\"}'],
  ['/v1?api_key=abcdefgh12345678&v=2', '/v1?api_key=[masked]&v=2'],
  ["CLIENT_SECRET = 'ab-abcdefgh12345678'", "CLIENT_SECRET = '[masked]'"],
  ['export DB_PASSWORD="n0t-in-this-env"', 'export DB_PASSWORD="[masked]"'],
  [
    `-----BEGIN PRIVATE KEY-----\n${privateLines.join('\n')}\n-----END`,
    '-----BEGIN PRIVATE KEY-----\n[masked]\n-----END',
  ],
])('%j is known by its looks', (text, expected) => {
  expect(masker().text(text)).toBe(expected)
})

test('ordinary text is left alone', () => {
  const lines = Object.entries(ordinary).map(([name, value]) => `${name}=${value}`)
  const text = `${lines.join('\n')} postgres://user:password@db task-management-for-everybody API_KEY=env2["KEY"]`
  expect(maskerWith({ ...ordinary, PGPASSWORD: 'postgres' }).text(text)).toBe(text)
})

test.each([
  'http://localhost:3000?to=ann@shop.example',
  'npm_package_peerDependenciesMeta_react hf_hub_internationalization',
  'running in development mode',
  'api_key = settings.azureOpenAiApiKey2, {"nextPageToken": "abcdefgh12345678", "key": "abcdefgh12345678"}',
])('%j is left alone', (text) => {
  expect(maskerWith({ SECRET_KEY: 'development' }).text(text)).toBe(text)
})

test("the user's patterns apply, and a broken one is refused without being repeated", () => {
  expect(maskerWith({ TABLEREAD_MASK: 'ACME-\\d+\r\n\npin (?<secret>\\d+)\nz*' }).text('ACME-12, pin 34')).toBe(
    '[masked], pin [masked]',
  )
  expect(() => maskerWith({ TABLEREAD_MASK: 'hush(' })).toThrow(/^Line 1 of TABLEREAD_MASK(?!.*hush)/)
})

test('data and command lines are masked, and the original stays', () => {
  const data = { list: [{ 'key-0123456789': 'the key-0123456789' }], count: 1 }
  expect(new Masker(['key-0123456789']).data(data)).toEqual({ list: [{ '[masked]': 'the [masked]' }], count: 1 })
  expect(data.list[0]['key-0123456789']).toBe('the key-0123456789')
  expect(masker().words(['--api-key', 'abc', '--max-tokens', '9', 'A_TOKEN=abc']).join(' ')).toBe(
    '--api-key [masked] --max-tokens 9 A_TOKEN=[masked]',
  )
})

test.each(['sk-', '://a:', '\\', '%41', 'eyJ-', 'A', 'A_KEY=', 'api_key=', 'Bearer ', 'Tr0u', 'Tr0u…', ' \n'])(
  'a megabyte of %j is searched',
  (piece) => {
    const text = piece.repeat(2 ** 20 / piece.length)
    expect(maskerWith({ PGPASSWORD: password }).typed(text) === text).toBe(true)
  },
)

test.each([password, `sk-${'a1'.repeat(20)}`])('a stream hides %j at every split, however long the pause', (value) => {
  vi.useFakeTimers()
  const bytes = Buffer.from(`é ${value} b\n`)
  for (let split = 1; split < bytes.length; split++) {
    for (const pause of [0, 60_000]) {
      const chunks = []
      const stream = maskedStream((chunk) => chunks.push(chunk), maskerWith({ PGPASSWORD: password }))
      stream.write(bytes.subarray(0, split))
      vi.advanceTimersByTime(pause)
      stream.write(bytes.subarray(split))
      stream.end()
      expect(`${Buffer.concat(chunks)}`).toMatch(pause ? /^é .{0,3}\[masked\] b\n$/ : /^é \[masked\] b\n$/)
    }
  }
})

test('a stream passes on a prompt, and bytes that are not text', () => {
  vi.useFakeTimers()
  const chunks = []
  const stream = maskedStream((chunk) => chunks.push(chunk))
  const sent = [Buffer.alloc(200_000, 0xfe), Buffer.from('\nApprove? ')]
  for (const chunk of sent) stream.write(chunk)
  vi.runAllTimers()
  expect(Buffer.concat(chunks).equals(Buffer.concat(sent))).toBe(true)
})
