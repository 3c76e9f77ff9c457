import { execa } from 'execa'
import { expect, test } from 'vitest'

const source = new URL('../../src/retrieval/sqlite/index.ts', import.meta.url)

/** What these lines print in a process of their own, which the timeout can end however it hangs. */
async function printed(heapMB: number, lines: string) {
  const program = `import { sqliteRetriever } from '${source}'
    const embedding = { modelId: 'm', doEmbed: async ({ values }) => ({ embeddings: values.map(() => [1]) }) }
    const index = sqliteRetriever(':memory:', { embedding })
    const show = async (request) => console.log((await index.search(request)).passages.map(({ id }) => id).join())
    ${lines}`
  const flags = [`--max-old-space-size=${heapMB}`, '--input-type=module', '-e', program]
  return (await execa(process.execPath, flags, { extendEnv: false, timeout: 55_000, killSignal: 'SIGKILL' })).stdout
}

test.each([
  ['combining marks', `'\\u0301\\u0316'.repeat(499_997)`],
  ['letters that each become many', `'猫' + '㎉'.repeat(999_993)`],
])('a passage of the greatest length, made of %s, is indexed', async (_, text) => {
  const lines = `await index.add([{ id: 'long', text: 'first ' + ${text} }]); await show({ query: 'first', mode: 'sparse' })`
  expect(await printed(256, lines)).toBe('long')
})

test('a fusion holds the text of its hits, and not of all its candidates', async () => {
  const lines = `for (let at = 10; at < 60; at++) await index.add([{ id: 'p' + at, text: 'word。'.padEnd(500_000) }])
    await show({ query: 'word', mode: 'rrf', limit: 2 })`
  expect(await printed(48, lines)).toBe('p10,p11')
})
