// The same plan in another form that needs no wire: its calls grouped in another way, or a result that is long.

import { blocksOf } from '../../bench/script/reply.ts'
import { isObject } from '../../model/fields.ts'
import { contentText } from '../../model/items.ts'
import { firstCallOf } from '../world/model.ts'
import { callsIn } from '../world/responder.ts'
import { type MoveDefinition, onRequest } from './move.ts'

export const oneCallAtATime: MoveDefinition = {
  kind: 'reshape',
  needs: [],
  on: onRequest((request, { calibration }) => {
    // The rest is asked for when the history shows that it is missing.
    if (request.slots.length < 2 || !request.slots.every(({ key }) => calibration?.shownAsCalls.has(key))) return []
    const note = { telling: 'and keeps its other calls for the next turn', addsTurns: true }
    return [{ label: 'the first call alone', make: () => request.answer({ revise: firstCallOf, note }) }]
  }),
}

/** The later calls may depend on the earlier, so only wrapped tools are joined, and they end in the script's order. */
export const twoTurnsAtOnce: MoveDefinition = {
  kind: 'reshape',
  needs: ['tools'],
  on: onRequest((request, { calibration, state, slotOf }) => {
    const { lane, position = NaN, exchange, request: asked } = request.entry
    const [now, next] = [position, position + 1].map((at) =>
      calibration?.steps.find((step) => step.lane === lane && step.position === at),
    )
    const body = asked.raw?.body
    const isSerial =
      isObject(body) &&
      /"parallel_tool_calls":false|"disable_parallel_tool_use":true/.test(
        JSON.stringify([{ parallel_tool_calls: body.parallel_tool_calls }, body.tool_choice]),
      )
    if (!now || next?.exchange !== exchange || next.tools !== now.tools || next.anchor !== position || isSerial)
      return []
    const later = next.reply.slots
    if (request.slots.length === 0 || later.length === 0 || !next.reply.whole) return []
    if (![...request.slots, ...later].every(({ name }) => state.wrapped.has(name))) return []
    // A wrapped tool is told no id, so equal calls of two steps could not be told apart.
    const own = callsIn(request.plan)
    if (callsIn(next.reply.plan).some(({ name, args }) => own.some((call) => call.name === name && call.args === args)))
      return []
    const make = (): void => {
      state.frozen ??= 'orders'
      const plan = { ...request.plan, body: [...blocksOf(request.plan), ...callsIn(next.reply.plan)] }
      const slots = [...request.slots, ...later.map(slotOf)]
      request.answer({
        revise: (turn) => ({ ...turn, plan, slots }),
        note: { telling: 'with the calls of its next turn too' },
      })
    }
    return [{ label: "the next turn's calls too", make }]
  }),
}

const scripts = 'Ελληνικά русский العربية हिन्दी 中文 한국어'
/** Longer than the limits at which agents cut a result short. Each emoji is two UTF-16 units. */
const emoji = '🙂'.repeat(30_000)

/** Whatever the limit, and from whichever end it is counted, one of the two forms has an emoji across it. */
export const longResult: MoveDefinition = {
  kind: 'reshape',
  needs: ['tools'],
  on(operation, { calibration, hasContextWindow }) {
    if (operation.type !== 'tool' || hasContextWindow) return []
    const key = operation.use.call?.slot.key ?? ''
    const [usual, shown] = [calibration?.returns.get(key), calibration?.results.get(key)]
    // Only text that goes to the model as it is. Anything else may have a form that the agent relies on.
    if (typeof usual !== 'string' || /^\s*[[{\d]/.test(usual) || !contentText(shown?.content ?? '').includes(usual))
      return []
    const padded = (label: string, shift: string) => ({
      label,
      make: (): void =>
        operation.decide({ type: 'run', change: (result) => `${result}\n${scripts} ${shift}${emoji}${shift}` }),
    })
    return [padded('long result', ''), padded('long result, shifted', '.')]
  },
}
