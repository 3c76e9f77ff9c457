// The mock provider beside aimock. Each serves in a process of its own, whose CPU time is counted with that of the
// threads that compile and collect garbage. The client's is not. It needs "npm run build" first.
import { deepStrictEqual, strictEqual } from 'node:assert'
import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import type { Started } from './mock-subject.ts'
import { type Workload, workloads } from './mock-workload.ts'
import { median, type Row } from './row.ts'

const root = resolve(import.meta.dirname, '../..')
const headers = { 'content-type': 'application/json', authorization: 'Bearer sk-benchmark-0123456789abcdef' }

async function withSubject<T>(
  name: string,
  deltas: string[],
  use: (started: Started, child: ChildProcess) => Promise<T>,
): Promise<T> {
  const child = fork(join(import.meta.dirname, 'mock-subject.ts'), [name, JSON.stringify(deltas)], { env: {} })
  const exited = once(child, 'exit')
  try {
    const [started] = await Promise.race([once(child, 'message'), exited])
    if (!started?.url) throw new Error(`${name} did not start. Run "npm run build", and "npm ci" in this folder.`)
    return await use(started, child)
  } finally {
    child.kill()
    await exited
  }
}

async function cpuUsOf(child: ChildProcess): Promise<number> {
  child.send('cpu')
  const [{ user, system }] = await once(child, 'message')
  return user + system
}

async function post(url: string, body: Buffer, agent: Agent): Promise<string> {
  const [response] = await once(request(url, { method: 'POST', headers, agent }).end(body), 'response')
  strictEqual(response.statusCode, 200)
  return text(response)
}

function deltasIn(reply: string): string[] {
  if (!reply.startsWith('data: ')) return [JSON.parse(reply).choices[0].message.content]
  return [...reply.matchAll(/^data: (\{.*)$/gm)].flatMap(
    ([, data]) => JSON.parse(`${data}`).choices[0]?.delta.content || [],
  )
}

function cpuUsEach(name: string, { deltas, body, warmUps, requests }: Workload): Promise<number> {
  return withSubject(name, deltas, async ({ url }, child) => {
    const [bytes, agent] = [Buffer.from(JSON.stringify(body())), new Agent({ keepAlive: true })]
    const ask = (): Promise<string> => post(`${url}/v1/chat/completions`, bytes, agent)
    for (let done = 0; done < warmUps; done++) await ask()
    const before = await cpuUsOf(child)
    for (let done = 0; done < requests; done++) await ask()
    const spent = (await cpuUsOf(child)) - before
    // A subject that did less work is caught here.
    deepStrictEqual(deltasIn(await ask()), deltas)
    return spent / requests
  })
}

/** Medians of processes that take turns, so that a busy spell hits all alike. */
async function sideBySide(
  { target, ...row }: Pick<Row, 'work' | 'unit' | 'target'>,
  others: Record<string, string | undefined>,
  rounds: number,
  sample: (name: string) => Promise<number>,
): Promise<Row[]> {
  const samples = new Map([root, ...Object.values(others)].flatMap((name) => (name ? [[name, [] as number[]]] : [])))
  for (let round = 0; round < rounds; round++) for (const [name, own] of samples) own.push(await sample(name))
  const figureOf = (name: string): number => median(samples.get(name) ?? [])
  return Object.entries(others).flatMap(([beside, name]) =>
    name ? { ...row, ours: figureOf(root), beside, theirs: figureOf(name), ...(name === 'aimock' && { target }) } : [],
  )
}

export async function measureMock(release?: string): Promise<Row[]> {
  const others = { aimock: 'aimock', 'the release': release }
  const rows: Row[] = []
  for (const workload of Object.values(workloads)) {
    const row = { work: workload.work, unit: 'µs a request', target: { atMost: workload.atMost } }
    const floor = workload === workloads.large && { 'a server that only parses and keeps': 'bare' }
    rows.push(...(await sideBySide(row, { ...others, ...floor }, 5, (name) => cpuUsEach(name, workload))))
  }
  const row = { work: 'mock, import and start', unit: 'ms of CPU', target: { atMost: 0.5 } }
  const startMsOf = (name: string): Promise<number> => withSubject(name, ['Done.'], async ({ startMs }) => startMs)
  return [...rows, ...(await sideBySide(row, others, 9, startMsOf))]
}
