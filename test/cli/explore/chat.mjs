// A careful agent that keeps its conversations in files. HABITS plants bugs in it.
//   node chat.mjs CONVERSATION MESSAGE    handles one message
//   node chat.mjs                         serves { id, text } on PORT
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const has = (habit) => process.env.HABITS?.split(' ').includes(habit)
const tools = ['pay', 'refund', 'notify'].map((name) => ({ type: 'function', function: { name } }))

async function post(url, body, signal) {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body), signal })
  if (!response.ok) throw new Error(`HTTP ${response.status}`)
  return response.json()
}

/** `pay` is its own, and the others are the script's. */
async function run({ name, arguments: args }, signal) {
  if (name !== 'pay') {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: JSON.parse(args) } }
    return (await post(process.env.TABLEREAD_MCP_URL, call, signal)).result.content[0].text
  }
  // In a session of its own, as coding agents run their tools.
  const rest = has('leaves-tool') && existsSync(process.env.SLOW) ? 600 : 0.2
  const tool = spawn('sh', ['-c', `echo paid >> ledger.txt; exec sleep ${rest}`], { detached: true, stdio: 'ignore' })
  if (!has('leaves-tool')) signal.addEventListener('abort', () => tool.kill())
  await once(tool, 'exit', { signal })
  return 'Paid.'
}

async function handle(id, text, signal) {
  const file = `${id}.json`
  const messages = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : []
  const add = (message) => {
    messages.push(message)
    if (has('saves-at-the-end') && (message.role !== 'assistant' || message.tool_calls)) return
    writeFileSync(`${id}.new.json`, JSON.stringify(messages))
    renameSync(`${id}.new.json`, file)
  }
  const answer = (call, content) => add({ role: 'tool', tool_call_id: call.id, content })
  const calls = messages.findLast((message) => message.role === 'assistant')?.tool_calls ?? []
  for (const call of has('leaves-calls-open') ? [] : calls)
    if (!messages.some((message) => message.tool_call_id === call.id)) answer(call, 'Interrupted.')
  add({ role: 'user', content: text })
  // A router, which can do without an answer. Once a call has been lost, it asks with a result that belongs to none.
  if (has('routes') && existsSync('ledger.txt') && messages.length === 1) {
    const asked = [
      { role: 'user', content: 'complexity_score' },
      { role: 'tool', tool_call_id: 'lost', content: '' },
    ]
    await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, { model: 'gpt-5.5', messages: asked }).catch(() => {})
  }
  for (;;) {
    const request = { model: 'gpt-5.5', messages, tools }
    const [{ message }] = (await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, request, signal)).choices
    add(message)
    if (!message.tool_calls) return message.content
    await Promise.all(message.tool_calls.map(async (call) => answer(call, await run(call.function, signal))))
  }
}

const [id, text] = process.argv.slice(2)
if (id) {
  const stop = new AbortController()
  process.on('SIGINT', () => has('is-deaf') || stop.abort())
  // Its sockets stay open meanwhile, and it reads none of them.
  if (has('exits-slowly')) process.on('exit', (code) => code && spawnSync('sleep', ['1']))
  await handle(id, text, stop.signal).then(console.log)
} else {
  if (has('locks')) writeFileSync('server.lock', '', { flag: 'wx' })
  createServer(async (request, response) => {
    const stop = new AbortController()
    response.on('close', () => has('is-deaf') || stop.abort())
    const { id, text } = await json(request)
    const reply = await handle(id, text, stop.signal).then(
      (answer) => ({ answer }),
      (error) => (has('swallows') ? {} : { error: error.message }),
    )
    response.end(JSON.stringify(reply))
  }).listen(process.env.PORT, '127.0.0.1')
}
