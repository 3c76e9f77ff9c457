import { expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

/** It finds the mock by Ollama's own variable. With `swallows`, it hides a failure. */
const agent = `
import { appendFileSync } from 'node:fs'
import { Ollama } from '${import.meta.resolve('ollama')}'
if (!process.env.OLLAMA_HOST) process.exit(3)
const client = new Ollama({ host: process.env.OLLAMA_HOST })
const messages = [{ role: 'user', content: 'Go.' }]
const tools = [{ type: 'function', function: { name: 'append' } }]
for (;;) {
  const { message } = await client.chat({ model: 'qwen3:4b', messages, tools }).catch(() => {
    process.exit(process.argv[2] === 'swallows' ? 0 : 1)
  })
  if (!message.tool_calls) break
  const calls = message.tool_calls.map((call) => ({ function: call.function }))
  messages.push({ ...message, tool_calls: calls })
  for (const call of calls) {
    appendFileSync('orders.txt', call.function.arguments.text)
    messages.push({ role: 'tool', tool_name: 'append', content: 'Noted.' })
  }
}`
const script = `steps: [{ call: { id: pay, name: append, args: { text: paid } } }, Done.]
expect: { files: { orders.txt: paid }, results: { pay: { contains: Noted } } }`

const play = (words: string[], flaw = 'none') =>
  tableread([...words, '--', process.execPath, 'agent.mjs', flaw], workspace({ 's.yaml': script, 'agent.mjs': agent }))

test("run points Ollama's client at the mock, and finds a result by the id that the client dropped", async () => {
  const { stdout, exitCode } = await play(['run', 's.yaml'])
  expect(stdout).toContain('✓ Result [pay] contains "Noted"')
  expect(exitCode).toBe(0)
})

test('explore tells a careful program from one that hides a failure', async () => {
  const words = ['explore', 's.yaml', '--json', '--inject', 'fault', '--faults', 'server']
  expect(JSON.parse((await play(words)).stdout)).toMatchObject({ status: 'complete', failures: [] })
  expect(JSON.parse((await play(words, 'swallows')).stdout).failures).toMatchObject([{ law: 'honest-success' }])
})
