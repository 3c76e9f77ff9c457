// A small support agent on Chat Completions. It keeps an exchange only when all of it went well, so after a fault the
// model does not know that the customer has been paid. It also waits for a refund through a cancel.

export function supportAgent({ fetch, refund }) {
  const tools = [{ type: 'function', function: { name: 'refund' } }]
  let history = []

  async function ask(messages, signal) {
    signal.throwIfAborted()
    const response = await fetch('https://api.openai.com/v1/chat/completions', {
      method: 'POST',
      body: JSON.stringify({ model: 'gpt-5', messages, tools }),
      signal,
    })
    if (!response.ok) throw new Error(`The provider answered with ${response.status}.`)
    const [{ message, finish_reason }] = (await response.json()).choices
    if (finish_reason === 'length') throw new Error('The reply was cut.')
    return message
  }

  async function exchange(input, signal) {
    const messages = [...history, { role: 'user', content: input }]
    for (let turn = 0; turn < 10; turn++) {
      const reply = await ask(messages, signal)
      messages.push(reply)
      for (const { id, function: call } of reply.tool_calls ?? []) {
        const content = signal.aborted ? 'Cancelled.' : await refund(JSON.parse(call.arguments)).catch(String)
        messages.push({ role: 'tool', tool_call_id: id, content })
      }
      if (reply.tool_calls?.length) continue
      history = messages
      return reply.content
    }
    throw new Error('The model does not come to an end.')
  }

  return (input, { signal }) => exchange(input, signal)
}
