import { call } from 'tableread'
import { chat } from './chat.ts'

export const script = [call('refund', { order: 42 }), 'Done.']

/** An agent with the bugs that are named. It keeps nothing across a crash, unless it `checks`. */
export const shop =
  (...bugs: string[]) =>
  (world) => {
    const pay = world.tool('refund', () => 'Paid.')
    const refund = async (args) => {
      const { tookEffect, result } = bugs.includes('checks') ? await world.outcomeOf({ name: 'refund', args }) : {}
      if (tookEffect) return result
      if (bugs.includes('pays twice')) await pay(args)
      return pay(args)
    }
    const attempt = (input, options) => chat(world, { refund })(input, options)
    const send = async (input, options) => {
      const answer = await attempt(input, options).catch((error) => {
        if (bugs.includes('starts over') && /HTTP 500/.test(error.message)) return attempt(input, options)
        if (bugs.includes('hangs on a refused key') && /HTTP 401/.test(error.message)) return new Promise(() => {})
        throw error
      })
      return bugs.includes('hangs at the end') && /still there/.test(input) ? new Promise(() => {}) : answer
    }
    return { send, resume: send }
  }
