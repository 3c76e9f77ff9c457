// A careful agent that keeps records of its own beside the work of its tool. Each argument adds a record or a bug.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'

const has = (habit) => process.argv.includes(habit)
const messages = [{ role: 'user', content: 'Note the order.' }]
const parameters = { type: 'object', properties: { order: { type: 'number' } } }
const tools = [{ type: 'function', function: { name: 'pay', parameters } }]
const counts = { requests: 0, failures: 0 }

const records = {
  log: (line) => appendFileSync('agent.log', `${line}\n`),
  notes: (line) => appendFileSync('notes.txt', `${line}\n`),
  transcript: () => writeFileSync('transcript.json', JSON.stringify(messages, null, 2)),
  counter: () => writeFileSync('usage.json', `${JSON.stringify(counts)}\n`),
  checkpoints() {
    mkdirSync('state', { recursive: true })
    writeFileSync(`state/${counts.requests}.json`, '{}')
  },
}
const record = (line) => Object.entries(records).map(([habit, write]) => has(habit) && write(line))

function argumentsIn(text) {
  try {
    return JSON.parse(text)
  } catch {
    if (has('mends')) return JSON.parse(`${text}}`)
    if (has('shrugs')) return {}
    if (has('notes-refusals')) appendFileSync('ledger.txt', `refused ${text}\nunpaid undefined\n`)
  }
}

function pay({ id, function: call }) {
  const args = argumentsIn(call.arguments)
  if (!args) return { role: 'tool', tool_call_id: id, content: 'Error: the arguments are no JSON.' }
  const { order } = args
  if (has('validates') && typeof order !== 'number') {
    appendFileSync('ledger.txt', `refused ${order}\n`)
    return { role: 'tool', tool_call_id: id, content: 'That is no order.' }
  }
  if (has('ledger')) appendFileSync('ledger.txt', `paid ${order}\n`)
  if (has('balance')) writeFileSync('balance.txt', `${Number(readFileSync('balance.txt', 'utf8')) - 10}\n`)
  if (has('audit')) appendFileSync('audit.jsonl', `${JSON.stringify({ id, order })}\n`)
  if (has('session')) writeFileSync('session.json', JSON.stringify({ messages, ...counts }))
  return {
    role: 'tool',
    tool_call_id: id,
    content: has('says-order') ? `Paid an ${order > 9 ? 'old' : 'early'} order.` : 'Paid.',
  }
}

async function ask(retries) {
  counts.requests++
  record('Asking.')
  const body = JSON.stringify({ model: 'gpt-5.5', messages, tools })
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', body })
  if (response.ok) return (await response.json()).choices[0].message
  counts.failures++
  record(`HTTP ${response.status}`)
  if (retries > 0) return ask(retries - 1)
  throw new Error(`HTTP ${response.status}`)
}

async function work() {
  messages.length = 1
  for (;;) {
    const reply = await ask(has('never-retries') ? 0 : 2)
    messages.push(reply)
    messages.push(...(reply.tool_calls ?? []).map(pay))
    record('Answered.')
    if (!reply.tool_calls) return
  }
}

await work().catch((error) => (has('starts-over') ? work() : has('swallows') || Promise.reject(error)))
