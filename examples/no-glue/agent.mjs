// An ordinary program on the official client, which knows nothing of tableread. When a task fails, it tries it again.
import OpenAI from 'openai'

const openai = new OpenAI()
const parameters = { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] }
const tools = [{ type: 'function', function: { name: 'refund', parameters } }]
const refund = ({ order }) => `Order ${order} is paid back.`

async function handle(task) {
  const messages = [{ role: 'user', content: task }]
  for (let turn = 0; turn < 10; turn++) {
    const [{ message }] = (await openai.chat.completions.create({ model: 'gpt-5.5', messages, tools })).choices
    if (!message.tool_calls?.length) return message.content
    messages.push(message)
    for (const { id, function: called } of message.tool_calls)
      messages.push({ role: 'tool', tool_call_id: id, content: refund(JSON.parse(called.arguments)) })
  }
  throw new Error('Too many turns.')
}

const task = 'Refund order 42.'
console.log(await handle(task).catch(() => handle(task)))
