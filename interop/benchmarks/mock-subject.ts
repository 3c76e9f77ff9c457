// Serves one reply for good with one mock, as installed and with its defaults: node mock-subject.ts SUBJECT DELTAS
// The subject is one of those below, or the folder of a built checkout of tableread.
// It sends its parent the URL and the CPU time that starting took, and answers each message with its CPU time so far.
import type { AddressInfo } from 'node:net'
import { pathToFileURL } from 'node:url'

export interface Started {
  url: string
  startMs: number
}

const [name = '', given = '[]'] = process.argv.slice(2)
const deltas: string[] = JSON.parse(given)

async function tableread(): Promise<string> {
  const { mockProvider } = await import(`${pathToFileURL(name)}/dist/index.js`)
  return mockProvider([{ say: deltas, repeat: 'forever' }]).listen()
}

const subjects: Record<string, () => Promise<string>> = {
  async aimock() {
    const { LLMock } = await import('@copilotkit/aimock')
    const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: deltas[0]?.length })
    return mock.addFixture({ match: {}, response: { content: deltas.join('') } }).start()
  },
  /** The least that keeping requests can cost: it parses and keeps each, checks nothing, and sends fixed bytes. */
  async bare() {
    const { createServer } = await import('node:http')
    const reply = JSON.stringify({ choices: [{ message: { content: deltas.join('') } }] })
    const kept: unknown[] = []
    const server = createServer((request, response) => {
      const chunks: Buffer[] = []
      request.on('data', (chunk) => chunks.push(chunk))
      request.on('end', () => {
        kept.push(JSON.parse(Buffer.concat(chunks).toString()))
        response.end(reply)
      })
    })
    await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening))
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  },
}

const before = process.cpuUsage()
const url = await (subjects[name] ?? tableread)()
const { user, system } = process.cpuUsage(before)
process.send?.({ url, startMs: (user + system) / 1000 } satisfies Started)
process.on('message', () => process.send?.(process.cpuUsage()))
process.on('disconnect', () => process.exit())
