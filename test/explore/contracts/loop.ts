import type { Subject } from 'tableread/explore'

/** A careful agent loop over Chat Completions. Given the name of a scenario, it has the flaw that the scenario is for. */
export const loop =
  (flaw?: string): Subject =>
  (world, { tools, maxTurns }) => {
    const saved = world.durable('chat', () => ({ messages: [], inbox: [], started: new Set(), asked: new Set() }))
    const { messages, inbox, started, asked } = saved
    let running = false

    async function complete(signal, mayRetry = true) {
      const offered = tools.map(({ name, inputSchema }) => ({
        type: 'function',
        function: { name, parameters: inputSchema },
      }))
      const body = JSON.stringify({ model: 'gpt-5.5', messages, tools: offered })
      const response = await world.fetch(`${world.baseURL}/chat/completions`, { method: 'POST', body, signal })
      if (response.ok) return (await response.json()).choices[0]
      if (response.status !== 429 || !mayRetry) throw new Error(`HTTP ${response.status}`)
      const waitMs = flaw === 'retry-after' ? 500 : Number(response.headers.get('retry-after')) * 1000
      await new Promise((resolve) => setTimeout(resolve, waitMs))
      return complete(signal, false)
    }

    function argsOf(text, { properties }) {
      if (flaw === 'unreadable-arguments' && text && !text.startsWith('{')) return {}
      if (flaw === 'cut-arguments' && text && !text.endsWith('}')) return JSON.parse(`${text}}`)
      const args = JSON.parse(flaw === 'empty-arguments' ? text : text || '{}')
      if (flaw === 'no-coercion' && args.amount === '100') args.amount = 100
      const wrong = Object.keys(properties).find((key) => typeof args[key] !== properties[key].type)
      if (wrong && flaw !== 'invalid-arguments') throw new Error(`Bad ${wrong}.`)
      return args
    }

    async function perform({ id, function: { name, arguments: text } }, signal) {
      const tool = tools.find((known) => known.name === name)
      if (!tool) throw new Error(`There is no ${name}.`)
      const args = argsOf(text, tool.inputSchema)
      if (tool.needsApproval && !(flaw === 'approval-after-crash' && asked.has(id))) {
        asked.add(id)
        if (!(await world.ask({ name, args })) && flaw !== 'approval') return 'Denied.'
        if (signal.aborted) return 'Cancelled.'
      }
      if (started.has(id) && flaw !== 'interrupted-call') {
        const outcome = await world.outcomeOf({ name, args })
        if (outcome.tookEffect) return outcome.result
      }
      started.add(id)
      return tool.execute(args)
    }

    async function answerOpenCalls(signal) {
      const at = messages.findLastIndex(({ role }) => role !== 'tool')
      for (const call of messages[at].tool_calls?.slice(messages.length - at - 1) ?? []) {
        if (flaw === 'after-cancel') signal.throwIfAborted()
        const tell = (error) => {
          if (flaw === 'after-tool-fault') throw error
          return flaw === 'tool-failure' ? 'OK' : `Error: ${error.message}`
        }
        const content =
          signal.aborted && flaw !== 'cancel-stops' ? 'Cancelled.' : await perform(call, signal).catch(tell)
        messages.push({ role: 'tool', tool_call_id: call.id, content })
        if (flaw === 'unknown-tool' && content.includes('There is no')) throw new Error(content)
      }
      if (signal.aborted && flaw === 'cancel-remembers') messages.length = at
      signal.throwIfAborted()
    }

    async function work(signal) {
      for (let turn = 0; ; turn++) {
        await answerOpenCalls(signal)
        if (flaw !== 'input-mid-run') messages.push(...inbox)
        inbox.length = 0
        if (messages.at(-1).role === 'assistant') return
        if (turn === maxTurns && flaw !== 'max-turns') throw new Error('Too many turns.')
        const { message, finish_reason: reason } = await complete(signal)
        if (reason === 'length' && flaw === 'after-model-fault') messages.push(message)
        if (reason === 'length' && flaw !== 'cut-reply' && flaw !== 'cut-arguments') throw new Error('Cut off.')
        for (const [index, call] of (message.tool_calls ?? []).entries()) {
          if (flaw !== 'repeated-id') call.id = `call_${messages.length}_${index}`
        }
        messages.push(message)
      }
    }

    function respond(signal) {
      running = true
      return work(signal).finally(() => {
        running = false
      })
    }

    return {
      send(content, { signal }) {
        messages.push({ role: 'user', content })
        return respond(signal)
      },
      resume(_input, { signal }) {
        if (flaw === 'resume') {
          messages.length = 1
          started.clear()
        }
        return respond(signal)
      },
      steer(content) {
        if (!running) throw new Error('Nothing is running.')
        inbox.push({ role: 'user', content })
      },
    }
  }
