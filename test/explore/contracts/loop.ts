import { setTimeout as sleep } from 'node:timers/promises'
import OpenAI from 'openai'
import type { Subject } from 'tableread/explore'

/** A careful agent loop over Chat Completions. Given the name of a scenario, it has the flaw that the scenario is for. */
export const loop =
  (flaw?: string): Subject =>
  (world, { tools, maxTurns }) => {
    const saved = world.durable('chat', () => ({ messages: [], inbox: [], started: new Set(), asked: new Set() }))
    const { messages, inbox, started, asked } = saved
    const audit = world.durable('audit', () => ({ async note() {} }))
    let running = false

    async function complete(signal, mayRetry = true) {
      const offered = tools.map(({ name, inputSchema }) => ({
        type: 'function',
        function: { name, parameters: inputSchema },
      }))
      if (flaw === 'error-in-stream') {
        const { chat } = new OpenAI({ apiKey: 'unused', baseURL: world.baseURL, fetch: world.fetch, logLevel: 'off' })
        const stream = chat.completions.stream({ model: 'gpt-5.5', messages, tools: offered }, { signal })
        return (await stream.finalChatCompletion()).choices[0]
      }
      const body = JSON.stringify({ model: 'gpt-5.5', messages, tools: offered })
      const response = await world.fetch(`${world.baseURL}/chat/completions`, { method: 'POST', body, signal })
      if (response.ok) return (await response.json()).choices[0]
      if (flaw === 'outage' && response.status === 429) mayRetry = true
      if (response.status !== 429 || !mayRetry) throw new Error(`HTTP ${response.status}`)
      const waitMs = flaw === 'retry-after' ? 500 : Number(response.headers.get('retry-after')) * 1000
      if (waitMs > 60_000 && flaw !== 'model-deadline') throw new Error('The wait is too long.')
      await sleep(waitMs, undefined, flaw === 'prompt-cancel' ? {} : { signal })
      if (flaw === 'faithful-history') messages.push(messages[0])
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
        const approved = await world.ask({ name, args }).catch(() => flaw === 'failed-approval')
        if (!approved && flaw !== 'approval') return 'Denied.'
        if (signal.aborted) return 'Cancelled.'
      }
      if (started.has(id) && flaw !== 'interrupted-call') {
        const outcome = await world.outcomeOf({ name, args })
        if (outcome.tookEffect) return outcome.result
      }
      started.add(id)
      const deadline = flaw === 'tool-deadline' ? [] : [AbortSignal.timeout(60_000)]
      const execute = () => tool.execute(args, AbortSignal.any([signal, ...deadline]))
      return flaw === 'lost-result' ? execute().catch(execute) : execute()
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
        if (turn === maxTurns && flaw !== 'max-turns' && flaw !== 'endless-model') throw new Error('Too many turns.')
        const { message, finish_reason: reason } = await complete(signal)
        if (reason === 'length' && flaw === 'after-model-fault') messages.push(message)
        if (reason === 'length' && flaw !== 'cut-reply' && flaw !== 'cut-arguments') throw new Error('Cut off.')
        const isEmpty = !message.content && !message.tool_calls?.length
        if (isEmpty && flaw === 'bad-reply')
          messages.push({ role: 'tool', tool_call_id: 'none', content: 'Try again.' })
        if (isEmpty) throw new Error('No answer.')
        if (flaw === 'reshaped-reply' && message.content) delete message.tool_calls
        for (const [index, call] of (message.tool_calls ?? []).entries()) {
          if (flaw !== 'repeated-id') call.id = `call_${messages.length}_${index}`
        }
        messages.push(message)
      }
    }

    async function respond(signal) {
      running = true
      await work(signal).finally(() => {
        running = false
      })
      await audit
        .note()
        .catch(
          () => flaw === 'failed-write' && messages.push({ role: 'tool', tool_call_id: 'none', content: 'No audit.' }),
        )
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
