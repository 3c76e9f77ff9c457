// A chat route on the AI SDK, which stores each conversation when its answer ends. With --cure, it leaves out of the
// history a call that was stored with no result. With --stateless, it takes the history from its client.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as delay } from 'node:timers/promises'
import { openai } from '@ai-sdk/openai'
import { convertToModelMessages, jsonSchema, stepCountIs, streamText, tool } from 'ai'

const refund = tool({
  inputSchema: jsonSchema({ type: 'object', properties: { order: { type: 'number' } } }),
  async execute({ order }, { abortSignal: signal }) {
    appendFileSync('refunds.txt', `${order}\n`)
    await delay(1500, undefined, { signal })
    return 'Refunded.'
  },
})

createServer(async (request, response) => {
  const { id, messages: sent } = await json(request)
  const stored = existsSync(`${id}.json`) ? JSON.parse(readFileSync(`${id}.json`, 'utf8')) : []
  const messages = process.argv.includes('--stateless') ? sent : [...stored, sent.at(-1)]
  const disconnect = new AbortController()
  response.on('close', () => disconnect.abort())
  streamText({
    model: openai.chat('gpt-5.5'),
    messages: await convertToModelMessages(messages, { ignoreIncompleteToolCalls: process.argv.includes('--cure') }),
    tools: { refund },
    stopWhen: stepCountIs(5),
    abortSignal: disconnect.signal,
  }).pipeUIMessageStreamToResponse(response, {
    originalMessages: messages,
    onError: (error) => error.message,
    onFinish: ({ messages }) => writeFileSync(`${id}.json`, JSON.stringify(messages)),
  })
}).listen(process.env.PORT, '127.0.0.1')
