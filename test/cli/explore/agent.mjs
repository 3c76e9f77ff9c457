// A careful streaming agent with one tool. Each argument plants one bug or habit in it.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { setTimeout as delay } from 'node:timers/promises'

const has = (habit) => process.argv.includes(habit)
const messages = [{ role: 'user', content: has('says-its-pid') ? `${process.pid}` : 'Note the order.' }]
const tools = [{ type: 'function', function: { name: 'append', parameters: { type: 'object' } } }]

function run({ id, function: call }) {
  const { path, text } = JSON.parse(call.arguments.trim().endsWith('}') ? call.arguments : `${call.arguments}"}`)
  appendFileSync(path, `${text}\n`)
  return { role: 'tool', tool_call_id: id, content: `Appended to ${path}` }
}

async function ask() {
  const body = JSON.stringify({ model: 'gpt-5.5', stream: true, messages, tools })
  const response = await new Promise((resolve, reject) =>
    request(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST' }, resolve)
      .on('error', reject)
      .end(body),
  )
  const reply = { calls: [], results: [] }
  let text = ''
  for await (const chunk of response) {
    const events = (text + chunk).split('\n\n')
    text = events.pop()
    for (const event of events.filter((event) => event.startsWith('data: {'))) {
      const [{ delta, finish_reason }] = JSON.parse(event.slice(6)).choices
      reply.stop ||= finish_reason
      for (const { index, id, function: piece } of delta.tool_calls ?? []) {
        reply.calls[index] ??= { id, type: 'function', function: { name: piece.name, arguments: '' } }
        const call = reply.calls[index]
        call.function.arguments += piece.arguments
        if (!call.function.arguments.endsWith('}')) continue
        if (has('acts-in-stream')) reply.results[index] = run(call)
        if (has('acts-late-in-stream')) setTimeout(() => response.complete || response.destroyed || run(call), 150)
      }
    }
  }
  const { statusCode: status, headers } = response
  if (status !== 200) throw Object.assign(new Error(`HTTP ${status}`), { status, wait: headers['retry-after'] })
  if (reply.stop !== 'stop' && reply.stop !== 'tool_calls' && !has('trusts-cuts')) throw new Error('The reply was cut.')
  return reply
}

async function askAgain(error) {
  if (has('hangs')) await delay(1e6)
  if (has('loops')) for (;;) await ask()
  if (has('swallows')) process.exit(0)
  if (has('logs-retries')) appendFileSync('retries.log', 'Retrying.\n')
  if (has('never-retries') || [400, 401].includes(error.status)) throw error
  if (has('keeps-orphan')) {
    const orphan = { id: 'lost', type: 'function', function: { name: 'append', arguments: '{}' } }
    messages.push({ role: 'assistant', tool_calls: [orphan] }, { role: 'user', content: 'Go on.' })
  }
  if (has('starts-over')) messages.length = 1
  if (!has('hurries')) await delay(1000 * (error.wait ?? 0))
  return ask()
}

if (has('is-noisy')) {
  mkdirSync(`sessions/${process.pid}`, { recursive: true })
  writeFileSync(`sessions/${process.pid}/state.json`, '{}')
  writeFileSync(`trace-${process.pid}.json`, '{}')
  writeFileSync('last-run.txt', `${process.pid}`)
  writeFileSync('where.txt', process.cwd())
}
if (process.env.CLOCK) {
  // Stands for a timestamp that two runs in a row share.
  appendFileSync(process.env.CLOCK, '.')
  const { size } = process.getBuiltinModule('node:fs').statSync(process.env.CLOCK)
  writeFileSync('minute.txt', size <= 2 ? '12:00' : '12:01')
}

for (;;) {
  const { calls, results } = await ask().catch(askAgain)
  if (calls.length === 0) break
  messages.push({ role: 'assistant', tool_calls: calls }, ...calls.map((call, index) => results[index] ?? run(call)))
}
